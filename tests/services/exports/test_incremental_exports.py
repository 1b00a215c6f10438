"""Any sequence of incremental exports, applied in order, equals a full export."""

import contextlib
import json
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st
from sqlalchemy import select

from kelma.db.engine import transaction
from kelma.db.posts.labelling_queue import Priority, claim_posts
from kelma.db.reviews.targets import Target
from kelma.db.reviews.votes import Vote
from kelma.db.senses.storage import store_senses
from kelma.db.system.model_state import switch_model
from kelma.db.system.stored_settings import write_thresholds
from kelma.db.tables.posts import posts
from kelma.db.tables.senses import senses
from kelma.db.tables.terms import uses, words
from kelma.db.terms.grouping import move_words_to_keys
from kelma.db.terms.queries import TermFilter
from kelma.errors import KelmaError
from kelma.formats.posts import ReadOptions
from kelma.records import Evidence, Thresholds
from kelma.services.accounts.management import ensure_command_line_account
from kelma.services.exports.streaming import ExportSelection, export_terms, export_tokens
from kelma.services.posts.editing import delete_post, edit_post
from kelma.services.posts.imports import import_files, list_imports, move_import, remove_import
from kelma.services.reviews.decisions import cast_votes, undo_change
from kelma.services.reviews.entries import pick_example, update_entry
from kelma.services.reviews.variants import merge_terms, split_term
from tests.support.factories import (
    NOVEL_EVIDENCE,
    add_labelled_posts,
    get_fake_headword,
    get_term_id,
    label_claim,
    label_queued_posts,
    make_posts,
    make_slip_evidence,
    update_rankings,
)
from tests.support.post_files import make_memory_file
from tests.support.senses import TARGET_POSITION

pytestmark = pytest.mark.slow

WORDS = ["زغبوط", "مشتروع", "قرمشل", "سحلة"]
EVIDENCE = {"زغبوط": NOVEL_EVIDENCE, "مشتروع": make_slip_evidence("مشروع"), "قرمشل": NOVEL_EVIDENCE}
EXPORTS = [
    (export_tokens, ExportSelection()),
    (export_tokens, ExportSelection(every_post=True)),
    (export_tokens, ExportSelection(accepted=True)),
    (export_tokens, ExportSelection(TermFilter("novel", undecided=True))),
    (export_tokens, ExportSelection(TermFilter(min_score=1))),
    (export_terms, ExportSelection()),
    (export_terms, ExportSelection(accepted=True)),
    (export_terms, ExportSelection(TermFilter(search="قرمشل"))),
]


def select_row(query, option_index):
    with transaction() as db:
        rows = db.execute(query).all()
    if not rows:
        raise KelmaError("The operation has no row to apply to.")
    return rows[option_index % len(rows)]


def select_post(word, option_index):
    query = select(posts).join(uses, uses.c.post_id == posts.c.id).join(words, words.c.id == uses.c.word_id)
    return select_row(query.where(words.c.word == word, ~posts.c.baseline).order_by(posts.c.id), option_index)


def add_word_posts(word, option_index):
    add_labelled_posts(
        make_posts(f"ال{word}" if option_index % 2 else word, 1 + option_index), evidence=EVIDENCE, ranked=False
    )


def edit_text(word, option_index):
    post = select_post(word, option_index)
    edit_post(post.source, post.external_id, {"text": make_posts(WORDS[option_index], 1)[0].text})


def edit_date_and_link(word, option_index):
    post = select_post(word, option_index)
    changes = (
        {"url": f"https://example.org/{option_index}"}
        if option_index % 2
        else {"created_at": f"2024-01-0{option_index + 1}"}
    )
    edit_post(post.source, post.external_id, {"text": post.text, "author": post.author} | changes)


def delete_one_post(word, option_index):
    post = select_post(word, option_index)
    delete_post(post.source, post.external_id)


def import_post(word, option_index):
    row = {"id": "shared-id-of-every-import", "text": make_posts(word, 1)[0].text}
    import_files("p", [make_memory_file("p.jsonl", json.dumps(row))], ReadOptions())


def move_imports(word, option_index):
    for record in list_imports():
        move_import(record.id, not record.baseline)


def remove_imports(word, option_index):
    for record in list_imports():
        remove_import(record.id)


def label_posts(word, option_index):
    label_queued_posts(EVIDENCE)


def rank_terms(word, option_index):
    update_rankings()


def rescore_posts(word, option_index):
    evidence = EVIDENCE | {
        word: [Evidence(), NOVEL_EVIDENCE, make_slip_evidence("كلام"), Evidence(relevance=0.01)][option_index]
    }
    with transaction() as db:
        queued = posts.update().filter_by(state="done", baseline=False).values(priority=Priority.IMPORT)
        label_claim(db, claim_posts(db, db.scalars(queued.returning(posts.c.id)).all()), evidence)


def regroup_word(word, option_index):
    row = select_row(select(words).filter_by(word=word, pinned=False), 0)
    with transaction() as db:
        move_words_to_keys(db, [(row, get_fake_headword(WORDS[option_index]))])


def replace_senses(word, option_index):
    use = SimpleNamespace(
        post_id=select_post(word, option_index).id, position=TARGET_POSITION, sense_id=None, in_window=True
    )
    with transaction() as db:
        store_senses(db, get_term_id(word), [SimpleNamespace(id=None, is_new=True, uses=[use])] if option_index else [])


def change_model(word, option_index):
    with transaction() as db:
        switch_model(db, f"model-{option_index}")


def cast_vote(target, option_index):
    cast_votes(
        ensure_command_line_account(), [Vote(target, ["novel", "new_meaning", "misspelled", "normal"][option_index])]
    )


def decide_term(word, option_index):
    cast_vote(Target(get_term_id(word)), option_index)


def decide_sense(word, option_index):
    sense = select_row(select(senses).order_by(senses.c.id), WORDS.index(word))
    cast_vote(Target(sense.term_id, sense.id), option_index)


def update_sense_entry(word, option_index):
    sense = select_row(select(senses).order_by(senses.c.id), WORDS.index(word))
    update_entry(
        ensure_command_line_account(), sense.term_id, {"gloss": str(option_index) if option_index else None}, sense.id
    )


def decide_use(word, option_index):
    cast_vote(Target(get_term_id(word), None, select_post(word, option_index).id, TARGET_POSITION), option_index)


def pick_post(word, option_index):
    pick_example(ensure_command_line_account(), get_term_id(word), select_post(word, option_index).id, TARGET_POSITION)


def undo_decision(word, option_index):
    undo_change(ensure_command_line_account())


def merge_word_terms(word, option_index):
    merge_terms(ensure_command_line_account(), get_term_id(word), get_term_id(WORDS[option_index]))


def split_word(word, option_index):
    split_term(ensure_command_line_account(), get_term_id(word), [word])


def set_thresholds(word, option_index):
    with transaction() as db:
        write_thresholds(db, Thresholds(novel=option_index / 3))


OPERATIONS = [
    *(add_word_posts, edit_text, edit_date_and_link, delete_one_post, import_post, move_imports, remove_imports),
    *(label_posts, rank_terms, rescore_posts, regroup_word, replace_senses, change_model, decide_term, decide_sense),
    *(update_sense_entry, decide_use, pick_post, undo_decision, merge_word_terms, split_word, set_thresholds),
]


@pytest.fixture(scope="module", autouse=True)
def empty_backlog():
    """Skip the status queries, which take a third of a small export's time and do not affect its rows."""
    with patch(
        "kelma.services.exports.streaming.get_status", lambda: SimpleNamespace(queued=0, rescoring=0, untagged=0)
    ):
        yield


class Replica:
    """A client's copy of one export, which it updates incrementally."""

    def __init__(self, export_function, selection):
        self.export_function, self.selection = export_function, selection
        self.rows, self.as_of = self.read_rows(None)

    def read_rows(self, since):
        export = self.export_function(
            "jsonl", replace(self.selection, terms=replace(self.selection.terms, changed_since=since))
        )
        rows = map(json.loads, b"".join(export.chunks).splitlines())
        return {(row.get("source"), row["id"]): row for row in rows}, export.as_of

    def apply_changes(self):
        changes, self.as_of = self.read_rows(self.as_of)
        self.rows = {key: row for key, row in (self.rows | changes).items() if not row["removed"]}


def assert_replicas_match(batches):
    """Run each batch of operations, and compare every replica with a full export after it."""
    add_labelled_posts([post for word in WORDS for post in make_posts(word, 3)], evidence=EVIDENCE)
    replicas = [Replica(*export) for export in EXPORTS]
    for batch in batches:
        for operation, word_index, option_index in batch:
            with contextlib.suppress(KelmaError):  # such as a merge of a term with itself
                operation(WORDS[word_index], option_index)
        for replica in replicas:
            replica.apply_changes()
            assert replica.rows == replica.read_rows(None)[0], (batch, replica.selection)


LABEL_STEP = (label_posts, 0, 0)
RANK_STEP = (rank_terms, 0, 0)
SCENARIOS = {
    "rescoring": [[(rescore_posts, 0, 0)], [RANK_STEP]],
    "date_or_link_edit": [[(edit_date_and_link, 0, 0), (edit_date_and_link, 1, 1)]],
    "text_edit": [[(edit_text, 0, 3)], [LABEL_STEP], [RANK_STEP]],
    "reimport": [[(import_post, 0, 0), LABEL_STEP], [(remove_imports, 0, 0), (import_post, 3, 0), LABEL_STEP]],
    "import_move": [[(import_post, 0, 0), LABEL_STEP], [(move_imports, 0, 0), (move_imports, 0, 0)], [LABEL_STEP]],
    "regrouping": [[(decide_term, 0, 3)], [(regroup_word, 2, 0)]],
    "queue_exit": [[(delete_one_post, 0, 0)], [RANK_STEP]],
    "new_score": [[(set_thresholds, 0, 3)], [RANK_STEP]],
    "sense_removal": [[(replace_senses, 3, 1)], [(replace_senses, 3, 0)]],
    "model_change": [[(replace_senses, 3, 1)], [(change_model, 0, 0)]],
    "sense_move": [[(replace_senses, 3, 1), (decide_sense, 0, 1), (merge_word_terms, 3, 0)], [(split_word, 3, 0)]],
    "merged_misspelling": [
        [(decide_term, 1, 2), (merge_word_terms, 1, 3)],
        [(add_word_posts, 1, 1), RANK_STEP],
        [(split_word, 1, 0)],
        [(merge_word_terms, 1, 2)],
        [(undo_decision, 0, 0)],
    ],
    "searched_term_deletion": [[(delete_one_post, 2, 0)] * 3],
}


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_incremental_export_follows_change(database, scenario):
    assert_replicas_match(SCENARIOS[scenario])


operations = st.tuples(st.sampled_from(OPERATIONS), st.integers(0, 3), st.integers(0, 3))


@settings(max_examples=2, phases=[Phase.explicit, Phase.generate])
@given(st.lists(st.lists(operations, min_size=2, max_size=5), min_size=3, max_size=4))
@example([[(operation, 3, 1)] for operation in OPERATIONS])
def test_incremental_exports_equal_full_export(reset_services, batches):
    reset_services()
    assert_replicas_match(batches)
