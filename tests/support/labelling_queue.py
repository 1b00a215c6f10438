"""Create imports and claim posts without running a worker."""

from kelma.db.engine import transaction
from kelma.db.posts import labelling_queue
from kelma.db.posts.labelling_queue import Priority
from kelma.db.tables.imports import imports
from kelma.records import Post

POISON_POST = Post("سم قاتل", "poison")


def claim_live_posts(max_bytes=200):
    """Claim a batch of live posts of up to `max_bytes`. Return None if no post is claimable."""
    with transaction() as db:
        batch = labelling_queue.lock_next_batch(db, [Priority.LIVE], 0, {Priority.LIVE: max_bytes})
        return batch and labelling_queue.claim_posts(db, batch.post_ids)


def create_empty_import():
    """Insert an import with no posts, and return its id."""
    with transaction() as db:
        return db.scalar(imports.insert().values(name="posts.csv").returning(imports.c.id))
