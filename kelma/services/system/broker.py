"""The Celery app and its queues. A message only signals that a queue may have work, which is stored in Postgres."""

import contextlib
import functools
import os
import ssl
from typing import Any, Literal
from urllib.parse import quote

from celery import Celery
from kombu.exceptions import OperationalError
from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry

from kelma.errors import KelmaError
from kelma.settings import read_settings

TaskQueue = Literal["labelling", "analysis", "model", "alerts", "ranking", "senses", "tagging", "webhooks"]
TASK_NAMES: dict[TaskQueue, str] = {
    "labelling": "kelma.label_posts",
    "analysis": "kelma.analyze_texts",
    "model": "kelma.sync_model",
    "alerts": "kelma.detect_alerts",
    "ranking": "kelma.rank_terms",
    "senses": "kelma.detect_senses",
    "tagging": "kelma.tag_posts",
    "webhooks": "kelma.deliver_webhooks",
}
# A worker loads the masked language model only if it serves one of these.
MODEL_QUEUES: frozenset[TaskQueue] = frozenset({"labelling", "analysis", "model", "alerts", "senses"})
# One message covers any amount of work, so few are needed. The second one wakes an idle worker.
MAX_QUEUED_MESSAGES = 2
RESULT_TTL_SECONDS = 120
SOCKET_TIMEOUT_SECONDS = 5
REDIS_ERRORS = (RedisError, OperationalError)


def _get_redis_url() -> str:
    """Return REDIS_URL, or raise KelmaError if it is not set."""
    url = read_settings().redis_url
    if not url:
        raise KelmaError("REDIS_URL is not set. Set it, or start kelma with `kelma up`.")
    return url


def get_redis() -> Redis:
    """Return the Redis client for REDIS_URL."""
    return _create_redis_client(_get_redis_url())


@functools.cache
def _create_redis_client(url: str) -> Redis:
    """Create a client for `url` that retries once immediately, in case a Redis restart closed its connection."""
    try:
        client = Redis.from_url(
            url, socket_connect_timeout=1, socket_timeout=SOCKET_TIMEOUT_SECONDS, retry=Retry(NoBackoff(), 1)
        )
        client.connection_pool.make_connection()  # validates the URL's options without connecting
    except (TypeError, ValueError) as error:
        raise KelmaError(f"REDIS_URL has an option that Redis' client doesn't take ({error}). Remove it.") from error
    return client


def get_celery_app() -> Celery:
    """Return this process's Celery app for REDIS_URL."""
    get_redis()  # rejects an invalid option
    return _create_celery_app(_get_redis_url(), os.getpid())


@functools.cache
def _create_celery_app(url: str, pid: int) -> Celery:
    """Create the Celery app for `url`. `pid` is part of the cache key, so that a forked process gets its own app."""
    options = parse_url(url)
    broker_url = _build_broker_url(url.partition("://")[0], options)
    tls_options = {name: value for name, value in options.items() if name.startswith("ssl_")}
    # By default, Celery would send the password to a server with any certificate.
    use_ssl = url.startswith("rediss:") and {"ssl_cert_reqs": ssl.CERT_REQUIRED} | tls_options
    app = Celery("kelma", broker=broker_url, backend=broker_url, set_as_current=False)
    app.conf.update(
        task_queues={queue: {"exchange": queue, "routing_key": queue} for queue in TASK_NAMES},
        task_routes={name: {"queue": queue} for queue, name in TASK_NAMES.items()},
        task_default_queue="labelling",
        task_ignore_result=True,
        task_publish_retry=False,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_transport_options={"socket_connect_timeout": 1},
        broker_use_ssl=use_ssl,
        redis_backend_use_ssl=use_ssl,
        redis_socket_connect_timeout=1,
        redis_socket_timeout=SOCKET_TIMEOUT_SECONDS,
        result_backend_transport_options={"retry_policy": {"max_retries": 1}},
        result_expires=RESULT_TTL_SECONDS,
    )
    return app


def _build_broker_url(scheme: str, options: dict[str, Any]) -> str:
    """Build a kombu URL from `scheme` and the address, credentials and database in redis-py's parsed `options`.

    kombu raises TypeError on redis-py's query options, so none is passed on.
    """
    username, password = (quote(options.get(name, ""), safe="") for name in ("username", "password"))
    credentials, database = f"{username}:{password}@" if username or password else "", options.get("db", 0)
    if scheme == "unix":
        return f"redis+socket://{credentials}{quote(options.get('path', ''))}?virtual_host={database}"
    host = options.get("host", "localhost")
    return f"{scheme}://{credentials}{f'[{host}]' if ':' in host else host}:{options.get('port', 6379)}/{database}"


def wake_workers(queue: TaskQueue = "labelling", is_sweep: bool = False) -> None:
    """Fill `queue` with messages. The worker that takes one looks for work on all of its queues.

    A lost message, as when Redis is down, loses no work: the scheduler sweeps each queue every few seconds.
    A sweep, which a worker may skip, is sent only to an empty queue, so it never displaces all other messages.
    """
    with contextlib.suppress(KelmaError, *REDIS_ERRORS):
        for _ in range((1 if is_sweep else MAX_QUEUED_MESSAGES) - get_redis().llen(queue)):
            get_celery_app().send_task(TASK_NAMES[queue], kwargs={"is_sweep": is_sweep}, ignore_result=True)
