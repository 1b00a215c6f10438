import pytest

from kelma.db.engine import transaction
from kelma.db.system.stored_settings import write_thresholds
from kelma.records import Evidence, Thresholds
from tests.support.factories import NOVEL_EVIDENCE, add_labelled_posts, make_posts, make_slip_evidence, update_rankings
from tests.support.queries import list_term_names

EVIDENCE = {"مشتروع": make_slip_evidence("مشروع"), "طبيق": make_slip_evidence("تطبيق"), "زغبوطش": NOVEL_EVIDENCE}
DEFAULT_QUEUES = (["طبيق", "مشتروع"], ["زغبوطش"])


def set_novel_threshold(value):
    with transaction() as db:
        write_thresholds(db, Thresholds(novel=value))
    update_rankings()


def add_posts():
    add_labelled_posts(make_posts("مشتروع", 1) + make_posts("طبيق", 4) + make_posts("زغبوطش", 4), evidence=EVIDENCE)


def get_queues():
    return list_term_names("misspelled"), list_term_names("novel")


@pytest.mark.parametrize("extreme_threshold", [0, 1])
def test_queues_return_when_the_threshold_is_reset(database, extreme_threshold):
    add_posts()
    set_novel_threshold(extreme_threshold)
    set_novel_threshold(0.5)
    assert get_queues() == DEFAULT_QUEUES


@pytest.mark.parametrize("extreme_threshold", [0, 1])
def test_queues_do_not_depend_on_the_threshold_at_ingestion(database, extreme_threshold):
    set_novel_threshold(extreme_threshold)
    add_posts()
    set_novel_threshold(0.5)
    assert get_queues() == DEFAULT_QUEUES


def test_lower_threshold_queues_a_term_that_was_never_queued(database):
    add_labelled_posts(["قرمشعل"], evidence={"قرمشعل": Evidence("unknown", 0.9, 0.4, "قرمشل")})
    set_novel_threshold(0.3)
    assert list_term_names("misspelled") == ["قرمشعل"]
