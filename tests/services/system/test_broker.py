"""Celery reaches the Redis server and database that REDIS_URL names, whatever options the URL has."""

import os
import ssl

import pytest

from kelma.errors import KelmaError
from kelma.services.system.broker import get_celery_app, get_redis, wake_workers


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("redis://127.0.0.1:6380?db=3", ("127.0.0.1", 6380, "3", None)),
        ("redis://127.0.0.1/1?db=3&socket_timeout=9&health_check_interval=5", ("127.0.0.1", 6379, "3", None)),
        ("redis://127.0.0.1/2?password=a%3Bb%40&protocol=3", ("127.0.0.1", 6379, "2", "a;b@")),
        ("redis://:a;b@[::1]:6380/2?client_name=kelma", ("::1", 6380, "2", "a;b")),
    ],
)
def test_broker_and_backend_use_address_parsed_by_redis_py(monkeypatch, url, expected):
    monkeypatch.setenv("REDIS_URL", url)
    broker = get_celery_app().connection_for_write()
    assert (broker.hostname, broker.port, broker.virtual_host, broker.password) == expected
    backend = get_celery_app().backend.connparams
    assert (backend["host"], backend["port"], str(backend["db"]), backend["password"]) == expected


def test_tls_options_are_forwarded_with_certificate_verification(monkeypatch):
    monkeypatch.setenv("REDIS_URL", "rediss://127.0.0.1:6380/0?ssl_ca_certs=/etc/ca.pem")
    expected = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_ca_certs": "/etc/ca.pem"}
    assert get_celery_app().connection_for_write().ssl == expected
    assert get_celery_app().backend.connparams.items() >= expected.items()


def test_message_and_result_use_database_from_db_option(database, monkeypatch):
    monkeypatch.setenv("REDIS_URL", f"{os.environ['REDIS_URL']}?db=3&socket_timeout=9")
    wake_workers()
    get_celery_app().backend.mark_as_done("result", 1)
    assert (get_redis().llen("labelling"), get_redis().exists("celery-task-meta-result")) == (2, 1)


def test_unknown_option_error_names_option(monkeypatch):
    monkeypatch.setenv("REDIS_URL", "redis://127.0.0.1/0?colour=red")
    with pytest.raises(KelmaError, match="colour"):
        get_celery_app()
