from hypothesis import given
from hypothesis import strategies as st

from kelma.sources.events import group_changes


def apply_changes(changes):
    """Return the stored posts by id, after applying `changes` sequentially."""
    stored_posts, deleted_ids = {}, set()
    for kind, subject in changes:
        if kind == "delete":
            deleted_ids |= stored_posts.keys() & {subject}
        elif kind == "delete_author":
            deleted_ids |= {post_id for post_id, post in stored_posts.items() if post["author"] == subject["id"]}
        elif kind == "edit" or subject["id"] not in stored_posts:
            stored_posts[subject["id"]] = subject
    return {post_id: post for post_id, post in stored_posts.items() if post_id not in deleted_ids}


IDS = st.sampled_from(["a1", "a2", "b1"])
POSTS = st.builds(lambda post_id, text: {"id": post_id, "author": post_id[0], "text": text}, IDS, st.integers(0, 3))
CHANGES = (
    st.tuples(st.sampled_from(["post", "edit"]), POSTS)
    | st.tuples(st.just("delete"), IDS)
    | st.tuples(st.just("delete_author"), st.sampled_from([{"id": name, "until": "2025"} for name in "ab"]))
)


@given(st.lists(CHANGES, max_size=12))
def test_batches_are_equivalent_to_sequential_changes(changes):
    regrouped = []
    for batch in group_changes(changes):
        closed_accounts = [{"id": name} for name in batch.deleted_authors]
        subjects_by_kind = {
            "post": batch.posts,
            "edit": batch.edits,
            "delete": batch.deleted_ids,
            "delete_author": closed_accounts,
        }
        regrouped += [(kind, subject) for kind, subjects in subjects_by_kind.items() for subject in subjects]
    assert apply_changes(regrouped) == apply_changes(changes)
