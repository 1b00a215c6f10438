import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from kelma.db.engine import transaction
from kelma.db.terms.pagination import list_terms
from kelma.db.terms.queries import TermFilter, get_term
from kelma.errors import Forbidden, KelmaError, NotFound
from kelma.records import Post
from kelma.services.accounts.management import add_user, ensure_command_line_account, revoke_account
from kelma.services.posts.editing import delete_post
from kelma.services.reviews.decisions import (
    Target,
    Vote,
    cast_votes,
    compute_reviewer_agreement,
    list_current_votes,
    list_disagreements,
    undo_change,
)
from kelma.services.reviews.entries import Entry, get_term_entries, pick_example, update_entry
from kelma.services.reviews.history import list_term_history
from tests.support.factories import NOVEL_EVIDENCE, add_labelled_posts, get_term_id, make_posts
from tests.support.senses import add_sense

WORD = "زغبوطش"
OTHER_WORD = "قرمشعل"


@pytest.fixture
def post_ids(database):
    return add_labelled_posts(
        make_posts(WORD, 4) + make_posts(OTHER_WORD, 3), evidence={WORD: NOVEL_EVIDENCE, OTHER_WORD: NOVEL_EVIDENCE}
    )[:4]


@pytest.fixture
def term_id(post_ids):
    return get_term_id(WORD)


def cast_vote(account, term_id, verdict, settle=False, **target):
    return cast_votes(account, [Vote(Target(term_id, **target), verdict)], settle)


def get_stored_term(term_id):
    with transaction() as db:
        return get_term(db, term_id)


def test_decision_relabels_existing_posts(first_reviewer, term_id, post_ids, labels):
    cast_votes(first_reviewer, [Vote(Target(term_id), "misspelled", " زغروطه ")])
    assert (labels(post_ids), get_stored_term(term_id).correction) == (["misspelled"] * 4, "زغروطه")


def test_new_vote_replaces_reviewers_previous_vote(first_reviewer, term_id, post_ids, labels):
    cast_votes(first_reviewer, [Vote(Target(term_id), "misspelled", "زغروطه")])
    cast_vote(first_reviewer, term_id, "name")
    assert labels(post_ids) == ["normal"] * 4
    assert (get_stored_term(term_id).correction, len(list_current_votes(term_id))) == (None, 1)


def test_undo_retracts_votes_in_reverse_order(first_reviewer, term_id, post_ids, labels):
    cast_vote(first_reviewer, term_id, "misspelled")
    cast_vote(first_reviewer, term_id, "name")
    undo_change(first_reviewer)
    assert labels(post_ids) == ["misspelled"] * 4
    undo_change(first_reviewer)
    assert (labels(post_ids), get_stored_term(term_id).decided_at) == (["novel"] * 4, None)
    with pytest.raises(NotFound):
        undo_change(first_reviewer)
    assert [event.kind for event in list_term_history(term_id)] == ["undone", "undone", "decided", "decided"]


def test_decision_precedence_is_use_then_sense_then_term(first_reviewer, term_id, post_ids, labels):
    sense_id = add_sense(term_id, post_ids[:2])
    cast_vote(first_reviewer, term_id, "misspelled", post_id=post_ids[0], position=2)
    cast_vote(first_reviewer, term_id, "new_meaning", sense_id=sense_id)
    cast_vote(first_reviewer, term_id, "normal")
    assert labels(post_ids) == ["misspelled", "new_meaning", "normal", "normal"]
    for _ in range(3):
        undo_change(first_reviewer)
    assert labels(post_ids) == ["novel"] * 4


@pytest.fixture
def conflicting_votes(first_reviewer, second_reviewer, term_id):
    cast_vote(first_reviewer, term_id, "novel")
    cast_vote(second_reviewer, term_id, "noise")


def test_conflicting_votes_are_listed_as_disagreement(conflicting_votes):
    (disagreement,) = list_disagreements()
    assert (disagreement.term, disagreement.verdict, len(disagreement.votes)) == (WORD, "novel", 2)


def test_settlement_resolves_disagreement_until_undone(conflicting_votes, admin, term_id):
    cast_vote(admin, term_id, "name", settle=True)
    assert (get_stored_term(term_id).verdict, list_disagreements()) == ("name", [])
    undo_change(admin)
    assert len(list_disagreements()) == 1


def test_agreement_excludes_settlements(conflicting_votes, admin, term_id):
    cast_vote(admin, term_id, "name", settle=True)
    agreement = compute_reviewer_agreement()
    assert (agreement.reviewers, agreement.percent) == (2, 0)


def test_changed_vote_resolves_disagreement_after_account_is_revoked(conflicting_votes, second_reviewer, term_id):
    cast_vote(second_reviewer, term_id, "novel")
    revoke_account("user", second_reviewer.name)
    assert (list_disagreements(), compute_reviewer_agreement().percent) == ([], 100)


def test_concurrent_votes_are_all_counted(term_id):
    reviewers = [add_user(f"r{index}", "reviewer", None) for index in range(7)]
    with ThreadPoolExecutor(7) as pool:
        verdicts = ["noise"] * 3 + ["novel"] * 4
        list(pool.map(lambda account, verdict: cast_vote(account, term_id, verdict), reviewers, verdicts))
    assert (get_stored_term(term_id).verdict, len(list_current_votes(term_id))) == ("novel", 7)


def test_undo_restores_each_earlier_state(first_reviewer, second_reviewer, admin, term_id, post_ids, labels):
    targets = [{}, {"sense_id": add_sense(term_id, post_ids[:2])}, {"post_id": post_ids[0], "position": 2}]
    rng, snapshots = random.Random(0), []

    def get_state():
        return (
            labels(post_ids),
            get_stored_term(term_id).verdict,
            get_stored_term(term_id).decided_at,
            list_disagreements(),
        )

    for _ in range(20):
        account, previous_state = rng.choice([first_reviewer, second_reviewer, admin]), get_state()
        verdict = rng.choice(["novel", "normal", "misspelled"])
        settle = account is admin and rng.random() < 0.5
        snapshots.append((previous_state, cast_vote(account, term_id, verdict, settle, **rng.choice(targets))))
    for previous_state, change_id in reversed(snapshots):
        undo_change(admin, change_id)
        assert get_state() == previous_state


def test_bulk_decision_is_atomic(first_reviewer, term_id):
    with pytest.raises(NotFound):
        cast_votes(first_reviewer, [Vote(Target(term_id), "noise"), Vote(Target(10**12), "noise")])
    assert get_stored_term(term_id).verdict is None


def test_bulk_decision_is_undone_as_one_change(term_id):
    account, term_ids = ensure_command_line_account(), [term_id, get_term_id(OTHER_WORD)]
    cast_votes(account, [Vote(Target(voted_id), "noise") for voted_id in term_ids])
    assert get_stored_term(term_ids[1]).verdict == "noise"
    assert undo_change(account) == sorted(term_ids)


def test_review_operations_require_permission(first_reviewer, second_reviewer, term_id):
    viewer, change_id = add_user("guest", "viewer", None), cast_vote(first_reviewer, term_id, "novel")
    for operation in (
        lambda: cast_vote(viewer, term_id, "noise"),
        lambda: update_entry(viewer, term_id, {"gloss": "x"}),
        lambda: cast_vote(second_reviewer, term_id, "noise", settle=True),
        lambda: undo_change(second_reviewer, change_id),
    ):
        with pytest.raises(Forbidden):
            operation()
    assert get_stored_term(term_id).verdict == "novel"


def test_vote_on_missing_sense_or_use_is_not_found(first_reviewer, term_id, post_ids):
    for target in (
        {"sense_id": add_sense(get_term_id(OTHER_WORD), [])},
        {"post_id": post_ids[0], "position": 0},
        {"position": 2},
    ):
        with pytest.raises(NotFound):
            cast_vote(first_reviewer, term_id, "noise", **target)


def test_correction_requires_misspelled_verdict(first_reviewer, term_id):
    with pytest.raises(KelmaError, match="only with the verdict misspelled"):
        cast_votes(first_reviewer, [Vote(Target(term_id), "novel", "كلمة")])


def test_post_deletion_removes_votes_and_keeps_history(first_reviewer, second_reviewer, term_id):
    (post_id,) = add_labelled_posts([Post(f"هو ده {WORD} بجد", "mine")])
    cast_vote(first_reviewer, term_id, "noise", post_id=post_id, position=2)
    cast_vote(second_reviewer, term_id, "novel", post_id=post_id, position=2)
    pick_example(first_reviewer, term_id, post_id, 2)
    delete_post("api", "mine")
    assert (list_current_votes(term_id), list_disagreements(), len(list_term_history(term_id))) == ([], [], 3)


def test_entry_update_writes_and_records_only_changed_fields(first_reviewer, second_reviewer, term_id, post_ids):
    sense_id = add_sense(term_id, post_ids)
    update_entry(first_reviewer, term_id, {"gloss": "a mess", "definition": "سطر\r\nوسطر"})
    update_entry(second_reviewer, term_id, {"gloss": " ", "headword": WORD, "definition": "سطر\nوسطر"})
    update_entry(second_reviewer, term_id, {"headword": WORD})
    update_entry(second_reviewer, term_id, {"gloss": "great"}, sense_id)
    assert get_term_entries(term_id) == {None: Entry(WORD, definition="سطر\nوسطر"), sense_id: Entry(gloss="great")}
    _, edit, _ = list_term_history(term_id)
    assert (edit.by, edit.details["before"]) == ("omar", {"gloss": "a mess", "headword": None})


def test_every_change_updates_term_changed_at(first_reviewer, term_id, post_ids):
    for change in (
        lambda: cast_vote(first_reviewer, term_id, "noise", post_id=post_ids[0], position=2),
        lambda: undo_change(first_reviewer),
        lambda: update_entry(first_reviewer, term_id, {"gloss": "a mess"}),
        lambda: pick_example(first_reviewer, term_id, post_ids[0], 2),
    ):
        changed_filter = TermFilter(changed_since=datetime.now(UTC))
        change()
        with transaction() as db:
            assert [changed_term.id for changed_term in list_terms(db, changed_filter)] == [term_id]
