"""Which imports, and whether the live stream, supplied each post.

`posts.import_id` is the post's owner, and `post_references` has a row for each other supplier. In both, null stands
for the live stream.
"""

from collections.abc import Collection, Sequence

from sqlalchemy import ColumnElement, Connection, Subquery, exists, func, select, union_all
from sqlalchemy.dialects.postgresql import distinct_on

from kelma.db.bulk import build_any_condition, build_bulk_insert
from kelma.db.tables.imports import imports
from kelma.db.tables.posts import post_references, posts


def lock_posts(db: Connection, post_ids: Collection[int], shared: bool) -> set[int]:
    """Lock `post_ids` until the transaction ends, and return those that still exist.

    Adding a reference takes the `shared` lock and removing an import the exclusive one, so no reference is overlooked.
    """
    if not post_ids:
        return set()
    query = select(posts.c.id).where(build_any_condition(posts.c.id, post_ids)).order_by(posts.c.id)
    return set(db.scalars(query.with_for_update(read=shared, key_share=shared)))


def insert_references(db: Connection, post_ids: Collection[int], import_id: int | None) -> None:
    """Record that `import_id` also supplied `post_ids`. The caller holds their shared locks."""
    if rows := [{"post_id": post_id, "import_id": import_id} for post_id in post_ids]:
        db.execute(build_bulk_insert(post_references, rows).on_conflict_do_nothing())


def select_import_posts(import_id: int) -> Subquery:
    """Select each post that `import_id` owns or references, once."""
    referenced_posts = select(posts).join(post_references).where(post_references.c.import_id == import_id)
    owned_posts = select(posts).where(posts.c.import_id == import_id)
    return union_all(owned_posts, referenced_posts.where(posts.c.import_id.is_distinct_from(import_id))).subquery(
        "import_posts"
    )


def find_import_post_ids(db: Connection, import_id: int, limit: int | None = None, **filters: object) -> Sequence[int]:
    """Return up to `limit` ids of the posts of `import_id` whose columns have the values in `filters`."""
    return db.scalars(select(select_import_posts(import_id).c.id).filter_by(**filters).limit(limit)).all()


def find_exclusive_posts(db: Connection, post_ids: Sequence[int], import_id: int) -> Sequence[int]:
    """Return those of `post_ids` that only `import_id` supplied."""
    exclusive = (posts.c.import_id == import_id) & ~exists().where(_is_other_reference(import_id))
    return db.scalars(select(posts.c.id).where(build_any_condition(posts.c.id, post_ids), exclusive)).all()


def find_movable_posts(db: Connection, post_ids: Sequence[int], import_id: int, to_baseline: bool) -> Sequence[int]:
    """Return those of `post_ids` that are not at the destination, and that no other supplier keeps where they are."""

    def is_at_origin(supplier_id: ColumnElement[int]) -> ColumnElement[bool]:
        in_baseline = select(imports.c.baseline).where(imports.c.id == supplier_id).correlate_except(imports)
        return func.coalesce(in_baseline.scalar_subquery(), False) != to_baseline

    kept_by_owner = posts.c.import_id.is_(None) | ((posts.c.import_id != import_id) & is_at_origin(posts.c.import_id))
    kept_by_reference = exists().where(_is_other_reference(import_id), is_at_origin(post_references.c.import_id))
    query = select(posts.c.id).where(build_any_condition(posts.c.id, post_ids), posts.c.baseline != to_baseline)
    return db.scalars(query.where(~kept_by_owner, ~kept_by_reference)).all()


def _is_other_reference(import_id: int) -> ColumnElement[bool]:
    """Build the condition that a reference to a post belongs to a supplier other than `import_id`."""
    return (post_references.c.post_id == posts.c.id) & post_references.c.import_id.is_distinct_from(import_id)


def detach_posts(db: Connection, post_ids: Sequence[int], import_id: int) -> None:
    """Detach the shared `post_ids` from `import_id`. Each one that it owns passes to another supplier."""
    references = post_references.c
    in_batch = build_any_condition(references.post_id, post_ids)
    db.execute(post_references.delete().where(in_batch, references.import_id == import_id))
    candidates = select(post_references).where(in_batch).ext(distinct_on(references.post_id))
    new_owner = candidates.order_by(references.post_id, references.import_id.nulls_first()).subquery()
    owned = (posts.c.id == new_owner.c.post_id, posts.c.import_id == import_id)
    db.execute(posts.update().where(*owned).values(import_id=new_owner.c.import_id))
    is_owner_reference = (
        references.post_id == posts.c.id,
        references.import_id.is_not_distinct_from(posts.c.import_id),
    )
    db.execute(post_references.delete().where(in_batch, *is_owner_reference))
