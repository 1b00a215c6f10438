from tests.support.exports import cast_vote, export_entries
from tests.support.factories import NOVEL_EVIDENCE, add_labelled_posts, make_posts, update_rankings


def export_origins():
    return {entry["term"]: (entry["origin"], entry["origin_by"]) for entry in export_entries()}


def test_ranking_suggests_origin_of_queued_loan_only(database):
    posts = [*make_posts("ابلكيشن", 4), *make_posts("زغبوط", 4)]
    add_labelled_posts(posts, evidence={"ابلكيشن": NOVEL_EVIDENCE, "زغبوط": NOVEL_EVIDENCE})
    assert export_origins() == {"ابلكيشن": ("English: application", "model"), "زغبوط": (None, None)}


def test_accepting_unqueued_loan_suggests_its_origin(reviewer):
    add_labelled_posts(make_posts("اوردر", 1))
    cast_vote(reviewer, "اوردر", "novel")
    update_rankings()
    assert export_origins() == {"اوردر": ("English: order", "model")}
