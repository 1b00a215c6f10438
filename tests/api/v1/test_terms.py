"""The endpoints for terms, decisions and entries."""

import pytest

from tests.support.factories import NOVEL_EVIDENCE, add_labelled_posts, get_term_id, make_posts, make_slip_evidence
from tests.support.senses import add_sense

WORD = "زغبوطش"
OTHER_WORD = "قرمشعل"
MISSPELLED_WORD = "مشتروع"


@pytest.fixture
def term_path(call_api):
    posts = (
        make_posts(OTHER_WORD, 4) + make_posts(MISSPELLED_WORD, 4) + make_posts(WORD, 6) + make_posts(f"ال{WORD}", 2)
    )
    add_labelled_posts(
        posts, evidence={WORD: NOVEL_EVIDENCE, OTHER_WORD: NOVEL_EVIDENCE, MISSPELLED_WORD: make_slip_evidence("مشروع")}
    )
    return f"/terms/{get_term_id(WORD)}"


def list_term_texts(call, query):
    """Return the text of each term that GET /terms lists for `query`."""
    return [term["term"] for term in call("GET", f"/terms?{query}").json["terms"]]


def test_queue_lists_highest_score_first(call_api, term_path):
    (top_term,) = call_api("GET", "/terms?queue=novel&limit=1").json["terms"]
    assert (top_term["variants"], top_term["uses"], top_term["authors"]) == ([WORD, f"ال{WORD}"], 8, 8)
    assert top_term["score"] > 0 and top_term["reason"] and "{" not in top_term["reason"]


def test_queue_is_paginated_with_exact_total(call_api, term_path):
    page = call_api("GET", "/terms?queue=novel&limit=1").json
    assert page["total"] == 2 and page["total_is_exact"] is True
    assert list_term_texts(call_api, "queue=novel&offset=1") == [OTHER_WORD]


def test_queue_has_note_when_corpus_is_small(call_api, term_path):
    assert call_api("GET", "/terms?queue=novel").json["note"]


def test_queue_is_filtered_by_source_and_date(call_api, term_path):
    assert (
        list_term_texts(call_api, "queue=novel&source=x")
        == list_term_texts(call_api, "queue=novel&until=2001-01-01")
        == []
    )


def test_misspelled_term_has_suggested_correction(call_api, term_path):
    assert [term["correction"] for term in call_api("GET", "/terms?queue=misspelled").json["terms"]] == ["مشروع"]


@pytest.fixture
def decision_response(call_api, term_path):
    """The response to a reviewer's vote that `WORD` is a name."""
    return call_api("POST", f"{term_path}/decisions", {"verdict": "name"}, role="reviewer")


def test_decided_term_leaves_queue(call_api, decision_response):
    assert (decision_response.status_code, decision_response.json["term"]["verdict"]) == (201, "name")
    assert list_term_texts(call_api, "queue=novel") == [OTHER_WORD]


def test_decided_term_is_listed_on_request(call_api, decision_response):
    assert list_term_texts(call_api, "queue=novel&include_decided=true") == [WORD, OTHER_WORD]
    assert list_term_texts(call_api, "q=زَغبوطش") == list_term_texts(call_api, "verdict=name") == [WORD]


def test_undo_returns_term_to_queue_once(call_api, decision_response):
    change_path = f"/decisions/{decision_response.json['change_id']}"
    assert call_api("DELETE", change_path, role="reviewer").json == {"term_ids": [get_term_id(WORD)]}
    assert call_api("DELETE", change_path, role="reviewer").status_code == 404
    assert list_term_texts(call_api, "queue=novel") == [WORD, OTHER_WORD]


def test_history_records_vote_and_undo(call_api, term_path, decision_response):
    call_api("DELETE", f"/decisions/{decision_response.json['change_id']}", role="reviewer")
    history = call_api("GET", f"{term_path}/history").json["history"]
    assert [(event["kind"], event["by"], event["undone"]) for event in history] == [
        ("undone", "reviewer", False),
        ("decided", "reviewer", True),
    ]


def test_disagreement_is_listed_until_admin_settles(call_api, term_path):
    call_api("POST", f"{term_path}/decisions", {"verdict": "novel", "note": "سمعتها"}, role="reviewer")
    call_api(
        "POST",
        "/decisions",
        {"decisions": [{"term_id": get_term_id(word), "verdict": "noise"} for word in (WORD, OTHER_WORD)]},
    )
    (disagreement,) = call_api("GET", "/disagreements").json["disagreements"]
    assert [(vote["reviewer"], vote["note"]) for vote in disagreement["votes"]] == [
        ("reviewer", "سمعتها"),
        ("admin", None),
    ]
    assert call_api("GET", "/agreement").json == {"items": 1, "reviewers": 2, "percent": 0, "alpha": 0}
    settle_request = ("POST", f"{term_path}/decisions", {"verdict": "noise", "settle": True})
    assert call_api(*settle_request, role="reviewer").status_code == 403
    assert call_api(*settle_request).json["term"]["verdict"] == "noise"
    assert call_api("GET", "/disagreements").json == {"disagreements": []}


@pytest.fixture
def use(call_api, term_path):
    """The first of the two uses of `WORD` with the article."""
    first_use, _ = call_api("GET", f"{term_path}/uses?variant=ال{WORD}").json["uses"]
    return first_use


def test_use_offsets_locate_variant(use):
    assert use["text"][use["start"] : use["end"]] == f"ال{WORD}"


def test_example_can_be_picked_and_unpicked(call_api, term_path, use):
    example_path = f"{term_path}/examples/{use['post_id']}/{use['position']}"
    assert call_api("PUT", example_path).status_code == 204
    assert call_api("GET", term_path).json["picked_examples"] == [use]
    call_api("DELETE", example_path)
    assert call_api("GET", term_path).json["picked_examples"] == []


def test_term_details_include_entry_and_examples(call_api, term_path):
    call_api("PATCH", f"{term_path}/entry", {"gloss": "a muddle"})
    details = call_api("GET", term_path).json
    assert (details["entry"]["gloss"], len(details["examples"])) == ("a muddle", 5)


def test_vote_on_use_does_not_decide_term(call_api, term_path, use):
    target = {"post_id": use["post_id"], "position": use["position"]}
    call_api("POST", f"{term_path}/decisions", {"verdict": "noise"} | target)
    details = call_api("GET", term_path).json
    assert details["term"]["verdict"] is None and details["votes"][0].items() >= target.items()


def test_sense_has_own_verdict_entry_and_examples(call_api, term_path):
    uses = call_api("GET", f"{term_path}/uses?variant=ال{WORD}").json["uses"]
    sense_fields = {"sense_id": add_sense(get_term_id(WORD), [use["post_id"] for use in uses])}
    call_api("POST", f"{term_path}/decisions", {"verdict": "new_meaning"} | sense_fields)
    call_api("PATCH", f"{term_path}/entry", {"gloss": "the one"} | sense_fields)
    details = call_api("GET", term_path).json
    assert [(sense["verdict"], sense["entry"]["gloss"], sense["examples"]) for sense in details["senses"]] == [
        ("new_meaning", "the one", uses)
    ]
    assert (details["term"]["verdict"], details["entry"]["gloss"]) == (None, None)


def test_term_id_survives_merge_and_split(call_api, term_path):
    other_id = get_term_id(OTHER_WORD)
    assert call_api("POST", f"/terms/{other_id}/merge", {"into": get_term_id(WORD)}).json["term"]["uses"] == 12
    assert call_api("GET", f"/terms/{other_id}").json["term"]["id"] == get_term_id(WORD)
    assert call_api("POST", f"/terms/{other_id}/merge", {"into": get_term_id(WORD)}).status_code == 409
    assert (
        call_api("POST", f"{term_path}/split", {"variants": [OTHER_WORD]}).json["term"].items()
        >= {"id": other_id, "uses": 4}.items()
    )
