import socket

from kelma.runtime.address import Address


def test_connection_accepted_before_server_start_has_tcp_nodelay():
    with Address("127.0.0.1", 0).open_listener() as listener, socket.create_connection(listener.getsockname()):
        accepted, _ = listener.accept()
        with accepted:
            assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
