"""Apply the deletions that listeners forward."""

import contextlib
from collections.abc import Sequence
from datetime import datetime

from kelma.db.engine import transaction
from kelma.db.posts.listeners import find_stored_values
from kelma.errors import Forbidden
from kelma.services.posts.editing import delete_author_posts, delete_post


def apply_deletions(
    source: str,
    ids: Sequence[str],
    authors: Sequence[str],
    until: datetime | None = None,
    include_baseline: bool = True,
) -> int:
    """Delete the stored posts of `source` that have one of `ids` or `authors`, and return their count.

    Most of a source's deletions concern posts that were never stored. Those take no lock and leave no tombstone.
    Without `include_baseline`, the only baseline posts deleted are those that YouTube's listener supplied.
    """
    with transaction() as db:
        ids = find_stored_values(db, source, "external_id", ids, include_baseline)
        authors = find_stored_values(db, source, "author", authors, include_baseline)
    deleted_count = 0
    for external_id in ids:
        # The post may have moved to the baseline since the lookup. A listener would retry a 403 indefinitely.
        with contextlib.suppress(Forbidden):
            delete_post(source, external_id, include_baseline or source == "youtube")
            deleted_count += 1
    return deleted_count + sum(delete_author_posts(author, source, until, include_baseline) for author in authors)
