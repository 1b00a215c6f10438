"""Temporary storage for uploaded files between their preview and their import."""

import time
import uuid
from pathlib import Path

from werkzeug.datastructures import FileStorage

from kelma.settings import read_settings

UPLOAD_RETENTION_SECONDS = 24 * 3600


def store_upload(file: FileStorage) -> uuid.UUID:
    """Save `file` under a new id and return that id. Uploads older than `UPLOAD_RETENTION_SECONDS` are deleted."""
    for path in _get_upload_directory().iterdir():
        if path.stat().st_mtime < time.time() - UPLOAD_RETENTION_SECONDS:
            path.unlink(missing_ok=True)
    upload_id = uuid.uuid4()
    file.save(get_upload_path(upload_id))
    return upload_id


def get_upload_path(upload_id: uuid.UUID) -> Path:
    """Return the path of the upload `upload_id`, which may not exist."""
    return _get_upload_directory() / str(upload_id)


def delete_upload(upload_id: uuid.UUID) -> None:
    """Delete the file of the upload `upload_id`, if it exists."""
    get_upload_path(upload_id).unlink(missing_ok=True)


def _get_upload_directory() -> Path:
    """Return the upload directory, creating it if needed."""
    directory = read_settings().home / "uploads"
    directory.mkdir(mode=0o700, exist_ok=True)
    return directory
