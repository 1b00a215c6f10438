"""The dashboard's pages and forms, without a browser."""

import re
from datetime import UTC, datetime

import pytest

from kelma.db.engine import transaction
from kelma.db.posts.recent_posts import find_post_by_id
from kelma.db.posts.tokens import read_tokens
from kelma.db.terms.examples import list_term_senses
from kelma.records import Post
from kelma.services.reviews.decisions import list_current_votes
from kelma.services.reviews.entries import get_term_entries
from tests.support.dashboard_corpus import add_senses
from tests.support.factories import NOVEL_EVIDENCE, add_labelled_posts, get_term_id, make_posts, make_slip_evidence

FIRST_WORD = "أنتخة"
SECOND_WORD = "زغبوطش"


@pytest.fixture
def post_ids(database):
    def build_posts(source, year, word, count):
        """Build `count` posts that contain `word`, from `source` and dated in `year`."""
        created_at = datetime(year, 5, 1, tzinfo=UTC)
        return [Post(post.text, post.id, post.author, created_at, source) for post in make_posts(word, count)]

    add_labelled_posts(make_posts("جامد", 3), baseline=True)
    stream = [
        *build_posts("x", 2020, FIRST_WORD, 4),
        *build_posts("forum", 2021, SECOND_WORD, 6),
        *build_posts("x", 2021, "جامد", 3),
    ]
    return add_labelled_posts(stream, evidence={FIRST_WORD: NOVEL_EVIDENCE, SECOND_WORD: NOVEL_EVIDENCE})


def extract_listed_words(response):
    """Return the words of the term list in `response`."""
    return re.findall(r'<a class="word"[^>]*><bdi[^>]*>([^<]+)', response.text)


def get_token_labels(post_id):
    """Return the label of each token of the post `post_id`."""
    with transaction() as db:
        return [stored_token.token.label for stored_token in read_tokens(db, [post_id])[post_id]]


def test_empty_pages_show_next_step(make_client):
    admin = make_client()
    for path in ("/", "/queues", "/queues?queue=rising", "/live"):
        assert "Upload a file" in admin.get(path).text, path
    assert "lack your vote" in admin.get("/disagreements").text
    assert "another spelling" in admin.get("/terms", q="غائب").text


def test_queue_and_export_apply_url_filters(make_client, post_ids):
    viewer = make_client("viewer")
    for filters, expected_words in [
        ({"sort": "uses", "since": "", "source": ""}, [SECOND_WORD, FIRST_WORD]),
        ({"sort": "term"}, [FIRST_WORD, SECOND_WORD]),
        ({"source": "x"}, [FIRST_WORD]),
        ({"since": "2021-01-01"}, [SECOND_WORD]),
        ({"until": "2020-12-31"}, [FIRST_WORD]),
        ({"q": "اَنْتـخه"}, [FIRST_WORD]),
        ({"min_score": "1000"}, []),
        ({"min_egyptian": "1"}, []),
        ({"verdict": "noise"}, []),
    ]:
        assert extract_listed_words(viewer.get("/queues", **filters)) == expected_words, filters
        exported = viewer.get("/export/terms.csv", queue="novel", **filters).text
        assert {word for word in (FIRST_WORD, SECOND_WORD) if word in exported} == set(expected_words), filters


def test_lookup_normalizes_query(make_client, post_ids):
    viewer = make_client("viewer")
    for query in ("جامد", "جَامِد", "جاااامد", " جـامد ", "ﺟﺎﻣﺪ"):
        assert viewer.get("/terms", q=query).location == f"/terms/{get_term_id('جامد')}", query


def test_unranked_term_page_says_it_is_in_no_queue(make_client, post_ids):
    assert "in no queue" in make_client("viewer").get(f"/terms/{get_term_id('جامد')}").text


def test_invalid_argument_gets_error_page_with_cause(make_client, post_ids):
    admin, term = make_client(), get_term_id(FIRST_WORD)
    for response, cause in [
        (admin.get("/queues", since="yesterday"), "since"),
        (admin.get("/queues", queue="old"), "queue"),
        (admin.get("/queues", min_score="nan"), "min_score"),
        (admin.get("/queues", offset="9" * 30), "offset"),
        (admin.get(f"/terms/{term}", line="-1"), "line"),
        (admin.post("/decisions", term=term, verdict="fine"), "verdict"),
        (admin.post("/decisions", term="x", verdict="noise"), "term"),
        (admin.post("/decisions", verdict="noise"), "at least one"),
        (admin.post("/decisions", term=term, verdict="misspelled", correction="a\0"), "control character"),
        (admin.post("/decisions", term=term, verdict="noise", post=10**18, position=10**18), "no use"),
        (admin.post("/undo"), "no decision left"),
        (admin.post(f"/terms/{term}/merge", word="غائب"), "No post has"),
        (admin.post(f"/terms/{term}/split"), "at least one"),
        (admin.post("/analyse/labels", evidence="x", novel=0, meaning=0), "expired"),
        (admin.post("/analyse", text="كلمة " * 1001), "1,000 words"),
        (admin.post("/settings/thresholds", novel=2, meaning=0), "novel"),
        (admin.post("/settings/periods", window_start="2021-02-01", window_end="2021-01-01"), "Swap its dates"),
        (admin.get(f"/terms/{10**17}"), "no such term"),
        (admin.get(f"/posts/{10**17}"), "no such post"),
    ]:
        assert 400 <= response.status_code < 500 and cause in re.search('id="cause".*', response.text)[0], cause


def test_sense_and_use_votes_do_not_decide_term(make_client, post_ids):
    reviewer, term = make_client("reviewer"), get_term_id("جامد")
    add_senses(term)
    with transaction() as db:
        new_sense_id = list_term_senses(db, term)[-1].id
    reviewer.post("/decisions", term=term, sense=new_sense_id, verdict="new_meaning")
    reviewer.post("/decisions", term=term, post=post_ids[-1], position=2, verdict="normal")
    assert [get_token_labels(post)[2] for post in post_ids[-2:]] == ["new_meaning", "normal"]
    assert all(vote.target.sense_id or vote.target.post_id for vote in list_current_votes(term))
    page = reviewer.get(f"/terms/{term}").text
    assert "one sense" in page and "one use" in page


def test_bulk_vote_saves_correction_per_term(make_client):
    correction_by_slip = {"مبروم": "مبروك", "بصراخة": "بصراحة"}
    for slip, correction in correction_by_slip.items():
        add_labelled_posts(make_posts(slip, 4), evidence={slip: make_slip_evidence(correction)})
    correction_fields = {
        f"correction-{get_term_id(slip)}": correction for slip, correction in correction_by_slip.items()
    }
    make_client().post(
        "/decisions",
        term=list(map(get_term_id, correction_by_slip)),
        verdict="misspelled",
        correction="س",
        **correction_fields,
    )
    assert {
        slip: list_current_votes(get_term_id(slip))[0].correction for slip in correction_by_slip
    } == correction_by_slip


def test_stale_form_does_not_overwrite_other_entry_fields(make_client, post_ids):
    path = f"/terms/{get_term_id(FIRST_WORD)}/entry"
    make_client("reviewer").post(path, definition="كسل", old_definition="", gloss="", old_gloss="")
    make_client().post(path, definition="", old_definition="", gloss="lazing", old_gloss="")
    entry = get_term_entries(get_term_id(FIRST_WORD))[None]
    assert (entry.definition, entry.gloss) == ("كسل", "lazing")


def test_opening_post_queues_full_scoring(make_client, post_ids):
    assert "scoring every word" in make_client("viewer").get(f"/posts/{post_ids[0]}").text
    with transaction() as db:
        assert find_post_by_id(db, post_ids[0]).priority == 0
