"""Stalled export downloads hold a bounded number of connections and threads, for a bounded time."""

import contextlib
import socket

import pytest

from kelma.api.app import create_app
from kelma.db.engine import get_engine
from kelma.services.accounts.management import create_token

URL = "/api/v1/exports/tokens?all=true"


@pytest.fixture
def client(database):
    client = create_app().test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {create_token('admin', 'admin')}"
    return client


@pytest.fixture
def unread_responses(client):
    with contextlib.ExitStack() as stack:
        responses = []
        while len(responses) < 40 and get_engine().pool.checkedout() < 14:  # a full pool blocks for 30 seconds
            responses.append(stack.enter_context(client.get(URL)))
        yield responses


def test_unread_exports_leave_connections_for_posts(client, unread_responses):
    assert get_engine().pool.checkedout() <= 4
    assert client.post("/api/v1/posts", json={"posts": [{"text": "كلام"}]}).status_code == 202


def test_export_over_the_limit_is_refused_with_retry_after(unread_responses):
    assert (unread_responses[-1].status_code, unread_responses[-1].headers["Retry-After"]) == (429, "30")


def test_closed_export_frees_its_slot(client, unread_responses):
    unread_responses[0].close()
    assert client.get(URL, buffered=True).status_code == 200


def test_export_sets_a_send_timeout_on_the_client_socket(client):
    with socket.socket() as client_socket:
        client.get(URL, buffered=True, environ_overrides={"gunicorn.socket": client_socket})
        assert client_socket.gettimeout() == 60
