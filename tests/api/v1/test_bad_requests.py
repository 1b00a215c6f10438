"""Invalid requests get a 4xx whose message names the cause."""

from urllib.parse import quote

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from kelma.api.app import MAX_BODY_BYTES
from tests.support.factories import NOVEL_EVIDENCE, add_labelled_posts, get_term_id, make_posts

WORD = "زغبوطش"
INVALID_BODIES = [
    (b'{"posts": [', 400, "not valid JSON"),
    ('{"posts": [{"text": "كلام"}]}'.encode("cp1256"), 400, "UTF-8"),
    (b'{"posts": ' + b"[" * 50_000 + b"]" * 50_000 + b"}", 400, "nested too deeply"),
    (b'{"posts": [{"id": ' + b"9" * 50_000 + b"}]}", 400, "too many digits"),
    (b"[]", 422, "JSON object"),
    (b"", 400, "not valid JSON"),
    (b"{}", 422, "posts: Missing"),
    (b'{"posts": 7}', 422, "posts: Not a valid list"),
    (b'{"posts": [], "\\ud800": 1}', 422, "Unknown field"),
    ({"posts": [{"text": "كلام"}] * 1001}, 422, "the limit is 1,000"),
    (b" " * (MAX_BODY_BYTES + 1), 413, "32 MB"),
]
INVALID_URLS = [
    ("/terms?queue=best", 422, "queue: Must be one of"),
    ("/terms?queu=novel", 422, "queu: Unknown field"),
    ("/terms?queue=novel&queue=rising", 422, "more than once"),
    ("/terms?q=%DF%E1%C7%E3", 400, "not UTF-8"),
    ("/terms?limit=1001", 422, "limit"),
    (f"/terms?offset={'9' * 30}", 422, "offset"),
    ("/terms?min_score=nan", 422, "min_score"),
    ("/terms?changed_since=0001-01-01T00:00:00%2B14:00", 422, "changed_since"),
    ("/terms?q=a%00", 400, "NUL"),
    ("/posts/api/a%00", 400, "NUL"),
    ("/posts/api/%ED%A0%80", 404, "no post"),
    (f"/terms/{2**31}", 404, "no term"),
    (f"/terms/{'9' * 5000}", 404, "not found"),
]
EDGE_CASE_VALUES = st.sampled_from(
    [
        *("", " ", "\0", "\ud83d", "a/b", "%", "{0}", "x" * 30_000, WORD, "novel", "misspelled"),
        *("0001-01-01", "9999-12-31", "9999-12-31T23:59:59-14:00", "0001-01-01T00:00:00+14:00"),
        *(None, True, -1, 0, 1, 3, 0.5, 2**15, 2**31, 2**63 - 1, 2**63, 10**400, 1e308, float("nan"), [], {}),
    ]
)
VOTE_FIELDS = ["verdict", "correction", "note", "sense_id", "post_id", "position"]
POST_FIELDS = ["text", "id", "source", "author", "url", "created_at"]
# For each operation, a function that builds its body and the fields to fuzz.
FUZZED_OPERATIONS = {
    "POST /posts": (lambda values: {"posts": [{"text": "كلام"} | values]}, POST_FIELDS),
    "PUT /posts/api/mine": (lambda values: {"text": "كلام"} | values, POST_FIELDS),
    "POST /terms/ID/decisions": (lambda values: {"verdict": "misspelled"} | values, [*VOTE_FIELDS, "settle"]),
    "POST /decisions": (
        lambda values: {"decisions": [{"term_id": 1, "verdict": "name"} | values]},
        [*VOTE_FIELDS, "term_id"],
    ),
    "PATCH /terms/ID/entry": (dict, ["headword", "gloss", "sense_id"]),
    "POST /terms/ID/merge": (dict, ["into"]),
    "POST /terms/ID/split": (lambda values: {"variants": list(values.values())}, ["variant"]),
    "PATCH /settings": (dict, ["novel_threshold", "window_start", "window_end", "reference_end"]),
    "GET /terms": (None, ["q", "since", "until", "source", "min_score", "min_egyptian", "changed_since", "offset"]),
    "GET /terms/ID/uses": (None, ["variant", "sense_id", "offset"]),
    "POST /posts/retry": (None, ["post_id"]),
}


def test_invalid_body_or_url_gets_4xx_with_cause(call_api):
    responses = [(call_api("POST", "/posts", body), *expected) for body, *expected in INVALID_BODIES]
    for response, status, cause in responses + [(call_api("GET", path), *expected) for path, *expected in INVALID_URLS]:
        assert response.status_code == status and cause in response.json["message"], response.json


def test_oversized_chunked_body_gets_413(call_api):
    chunked_environ = {"wsgi.input_terminated": True, "HTTP_TRANSFER_ENCODING": "chunked"}
    response = call_api("POST", "/posts", b'{"posts": []}' + b" " * MAX_BODY_BYTES, environ_overrides=chunked_environ)
    assert response.status_code == 413 and "32 MB" in response.json["message"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"texts": "كلام"}, "texts: Not a valid list"),
        ({"texts": ["كلام", 7]}, "texts.1: Not a valid string"),
        ({"texts": ["كلام"] * 21}, "the limit is 20"),
        ({"texts": ["كلام " * 1001]}, "1,000 words"),
        ({"texts": [], "meaning_threshold": "0.5"}, "meaning_threshold: Not a valid number"),
    ],
)
def test_invalid_analysis_request_gets_422(call_api, body, cause):
    response = call_api("POST", "/analyze", body)
    assert response.status_code == 422 and cause in response.json["message"]


@pytest.mark.slow
def test_fuzzed_fields_never_cause_500(call_api):
    add_labelled_posts(make_posts(WORD, 3), evidence={WORD: NOVEL_EVIDENCE})
    call_api("POST", "/posts", {"posts": [{"id": "mine", "text": "كلام"}]})

    @settings(max_examples=300, suppress_health_check=list(HealthCheck))
    @given(st.sampled_from(list(FUZZED_OPERATIONS)), st.data())
    def send_fuzzed_request(operation, data):
        method, path = operation.replace("ID", str(get_term_id(WORD))).split()
        build_body, fields = FUZZED_OPERATIONS[operation]
        values = data.draw(st.dictionaries(st.sampled_from(fields), EDGE_CASE_VALUES, min_size=1, max_size=2))
        query = "&".join(f"{field}={quote(str(value), errors='surrogatepass')}" for field, value in values.items())
        response = call_api(method, path, build_body(values)) if build_body else call_api(method, f"{path}?{query}")
        assert response.status_code < 400 or (response.status_code < 500 and response.json["message"])

    send_fuzzed_request()
