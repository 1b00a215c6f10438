"""Read stored posts with their tokens and tags."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, Row

from kelma.db.engine import snapshot, transaction
from kelma.db.posts import recent_posts
from kelma.db.posts.tokens import StoredToken, read_tokens
from kelma.db.reviews.votes import StoredVote
from kelma.db.taggers.tags import get_post_tags
from kelma.records import PostTag
from kelma.services.posts.editing import resolve_post
from kelma.services.reviews.reviewer_votes import get_own_votes


@dataclass(frozen=True)
class AnnotatedPost:
    post: Row
    stored_tokens: list[StoredToken]
    tags: list[PostTag]


@dataclass(frozen=True)
class RecentActivity:
    labelled_posts: Sequence[Row]
    failed_posts: Sequence[Row]
    tokens_by_post: Mapping[int, list[StoredToken]]
    tags_by_post: Mapping[int, list[PostTag]]
    posts_per_minute: int


def find_annotated_post(source: str, external_id: str) -> AnnotatedPost | None:
    """Return the post `external_id` of `source` with its tokens and tags, or None."""
    with snapshot() as db:
        post = resolve_post(db, source, external_id)
        return _load_annotations(db, post) if post else None


def find_post_with_own_votes(
    post_id: int, reviewer_id: int
) -> tuple[AnnotatedPost, dict[int | None, StoredVote]] | None:
    """Return the post `post_id` and the votes of `reviewer_id` on its uses by position, or None if it is missing."""
    with transaction() as db:
        post = recent_posts.find_post_by_id(db, post_id)
        if not post:
            return None
        annotated_post = _load_annotations(db, post)
        own_votes = get_own_votes(db, reviewer_id, {token.term_id for token in annotated_post.stored_tokens})
    return annotated_post, {target.position: vote for target, vote in own_votes.items() if target.post_id == post_id}


def get_failed_posts(limit: int) -> Sequence[Row]:
    """Return the newest `limit` posts that could not be labelled."""
    with transaction() as db:
        return recent_posts.list_failed_posts(db, limit)


def get_recent_activity(max_labelled_posts: int, max_failed_posts: int) -> RecentActivity:
    """Return the newest `max_labelled_posts` and `max_failed_posts`, and the labelling rate."""
    with transaction() as db:
        labelled_posts = recent_posts.list_labelled_posts(db, max_labelled_posts)
        post_ids = [post.id for post in labelled_posts]
        return RecentActivity(
            labelled_posts=labelled_posts,
            failed_posts=recent_posts.list_failed_posts(db, max_failed_posts),
            tokens_by_post=read_tokens(db, post_ids),
            tags_by_post=get_post_tags(db, post_ids),
            posts_per_minute=recent_posts.count_labelled_in_last_minute(db),
        )


def _load_annotations(db: Connection, post: Row) -> AnnotatedPost:
    """Return `post` with its tokens and tags."""
    return AnnotatedPost(post, read_tokens(db, [post.id])[post.id], get_post_tags(db, [post.id])[post.id])
