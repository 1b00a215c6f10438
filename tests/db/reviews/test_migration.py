"""Data that revision 0004 could leave wrong is repaired by revision 0005."""

import importlib

from alembic.migration import MigrationContext
from alembic.operations import Operations

from kelma.db.engine import transaction
from kelma.db.system.stored_settings import write_setting
from kelma.db.tables.reviews import votes
from kelma.db.tables.terms import rankings, terms
from kelma.services.reviews.decisions import Target, Vote, cast_votes, list_disagreements
from kelma.services.reviews.variants import merge_terms
from tests.support.factories import (
    NOVEL_EVIDENCE,
    add_labelled_posts,
    get_term_id,
    make_posts,
    make_slip_evidence,
    update_rankings,
)
from tests.support.queries import get_stored_term, list_term_names, read_post_tokens

migration = importlib.import_module("kelma.migrations.versions.0005_reviews")


def rename_votes_column(db, old_name, new_name):
    db.exec_driver_sql(f"ALTER TABLE votes RENAME {old_name} TO {new_name}")


def run_repair(repair, *statements):
    """Execute `statements`, which produce the old state, and then the migration's `repair`."""
    with transaction() as db, Operations.context(MigrationContext.configure(db)):
        for statement in statements:
            db.execute(statement)
        rename_votes_column(db, "original_term_id", "cast_on")  # its name at revision 0005
        repair()
        rename_votes_column(db, "cast_on", "original_term_id")


def test_stored_reason_is_reworded(database):
    add_labelled_posts(make_posts("زغبوطش", 4), evidence={"زغبوطش": NOVEL_EVIDENCE})
    old_values = {"reason": migration.REWORDED_REASONS[0][0], "reason_values": {"authors": 9, "contexts": 8}}
    run_repair(migration.reword_reasons, rankings.update().values(old_values))
    assert get_stored_term("زغبوطش").explanation == migration.REWORDED_REASONS[0][1].format(posts=9, contexts=8)


def test_term_missing_from_misspelled_queue_is_reranked(database):
    add_labelled_posts(
        ["طبيق", *make_posts("مشتروع", 4)],
        evidence={"طبيق": make_slip_evidence("تطبيق"), "مشتروع": make_slip_evidence("مشروع")},
    )
    with transaction() as db:
        write_setting(db, "thresholds", {"novel": 0.5})
    run_repair(migration.schedule_rerank, rankings.delete())
    update_rankings()
    assert list_term_names("misspelled") == ["مشتروع", "طبيق"]


def test_displaced_settlement_is_restored(first_reviewer, admin):
    add_labelled_posts(["زغبوطش"])
    for account, verdict, settle in ((first_reviewer, "noise", False), (admin, "name", True), (admin, "name", False)):
        cast_votes(account, [Vote(Target(get_term_id("زغبوطش")), verdict)], settle)
    old_state = terms.update().values(verdict="noise"), votes.update().values(disputed=True)
    run_repair(migration.restore_settlements, *old_state)
    assert (get_stored_term("زغبوطش").verdict, list_disagreements()) == ("name", [])


def test_merge_target_loses_inherited_misspelled_verdict(first_reviewer):
    (post_id,) = add_labelled_posts(["طبيق تطبيق"])
    misspelled_id, correct_id = get_term_id("طبيق"), get_term_id("تطبيق")
    merge_terms(first_reviewer, misspelled_id, correct_id)
    cast_votes(first_reviewer, [Vote(Target(correct_id), "misspelled", "تطبيق")])
    run_repair(migration.separate_merged_misspellings, votes.update().values(original_term_id=misspelled_id))
    assert get_stored_term("تطبيق").verdict is None
    assert [token.correction for token in read_post_tokens(post_id)] == ["تطبيق", None]
