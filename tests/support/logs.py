"""Helpers that read and check log files."""

import json
import re


def read_log_records(log_file):
    return [json.loads(line) for line in log_file.read_text().splitlines()]


def assert_clean_logs(home, *secrets, extra_log=None):
    """Assert that no log has Arabic, plain or escaped, or any of `secrets`, and that kelma's own logs are JSON."""
    for log_file in filter(None, [*(home / "logs").iterdir(), extra_log]):
        text = log_file.read_text()
        assert not re.search(r"[ء-ي]|\\u06[2-4]|%D[89]%", text), log_file
        assert not [secret for secret in secrets if secret in text], log_file
        if log_file.stem not in ("postgres", "redis"):
            assert all({"time", "level", "message"} <= record.keys() for record in read_log_records(log_file)), log_file
