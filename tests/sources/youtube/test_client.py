from dataclasses import replace

import pytest

from kelma.errors import KelmaError
from kelma.sources.retry_policy import PausedError, TransientError
from kelma.sources.youtube.client import ResourceError
from tests.support.fake_youtube import VIDEO_ID, YOUTUBE_KEY, ApiError
from tests.support.processes import find_free_port

SUSPENSION_MESSAGE = f"Permission denied: Consumer 'api_key:{YOUTUBE_KEY}' has been suspended."
ERROR_TYPES_BY_FAULT = [
    (ApiError(403, "quotaExceeded"), PausedError),
    (ApiError(403, "rateLimitExceeded"), TransientError),
    (ApiError(429, "rateLimitExceeded"), TransientError),
    (ApiError(503, "backendError"), TransientError),
    ((200, {"items": []}), TransientError),
    ((404, "<h1>A proxy</h1>"), TransientError),
    (ApiError(400, "badRequest", detail_reason="API_KEY_INVALID"), KelmaError),
    (ApiError(403, "accessNotConfigured"), KelmaError),
    (ApiError(403, "forbidden", detail_reason="API_KEY_IP_ADDRESS_BLOCKED"), KelmaError),
    (ApiError(403, "forbidden", SUSPENSION_MESSAGE, "CONSUMER_SUSPENDED"), KelmaError),
    (ApiError(403, "forbidden"), ResourceError),
    (ApiError(403, "commentsDisabled"), ResourceError),
    (ApiError(400, "processingFailure"), ResourceError),
    (ApiError(404, "videoNotFound"), ResourceError),
]


@pytest.fixture
def errors(youtube_client, youtube_server):
    """The exception that each fault of `ERROR_TYPES_BY_FAULT` causes."""
    youtube_server.faults = [fault for fault, _ in ERROR_TYPES_BY_FAULT]
    exceptions = []
    while youtube_server.faults:
        with pytest.raises(KelmaError) as failure:
            youtube_client.list_threads(videoId=VIDEO_ID)
        exceptions.append(failure.value)
    return exceptions


def test_errors_are_classified_and_cost_quota(errors, youtube_client):
    assert list(map(type, errors)) == [error_type for _, error_type in ERROR_TYPES_BY_FAULT]
    assert youtube_client.quota.get_count() == len(errors)


def test_key_is_in_no_error_or_url(errors, youtube_client, youtube_server):
    with pytest.raises(TransientError, match="Can't reach YouTube") as failure:
        replace(youtube_client, url=f"http://127.0.0.1:{find_free_port()}").list_threads(videoId=VIDEO_ID)
    assert YOUTUBE_KEY not in repr((errors, failure.value, youtube_client, youtube_server.requests))
