"""The endpoints for the stored settings."""


def test_patch_keeps_omitted_settings(call_api):
    call_api("PATCH", "/settings", {"window_start": "2024-03-01", "meaning_threshold": 0.2})
    settings = call_api("PATCH", "/settings", {"novel_threshold": 1}).json
    assert settings.items() >= {"novel_threshold": 1, "meaning_threshold": 0.2, "window_start": "2024-03-01"}.items()


def test_overlapping_periods_get_409_and_change_nothing(call_api):
    settings = call_api("PATCH", "/settings", {"window_start": "2024-03-01"}).json
    response = call_api("PATCH", "/settings", {"reference_end": "2024-06-01", "novel_threshold": 0})
    assert (response.status_code, call_api("GET", "/settings").json) == (409, settings)


def test_null_clears_date(call_api):
    call_api("PATCH", "/settings", {"window_start": "2024-03-01"})
    assert call_api("PATCH", "/settings", {"window_start": None}).json["window_start"] is None
