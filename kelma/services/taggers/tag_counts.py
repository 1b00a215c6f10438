"""The distribution of tags in the stream."""

from collections.abc import Sequence

from sqlalchemy import Row

from kelma.db.engine import snapshot
from kelma.db.taggers.tags import get_stream_tag_shares
from kelma.db.taggers.versions import list_enabled_taggers
from kelma.records import TagShare


def get_taggers_and_tag_counts() -> tuple[Sequence[Row], list[TagShare]]:
    """Return the enabled taggers, and the number of stream posts that have each of their labels."""
    with snapshot() as db:
        return list_enabled_taggers(db), get_stream_tag_shares(db)
