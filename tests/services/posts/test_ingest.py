from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kelma.db.engine import transaction
from kelma.db.locks import lock_counts
from kelma.records import Post
from kelma.services.posts.editing import delete_post
from kelma.services.posts.ingest import ingest_posts, validate_posts
from kelma.services.posts.validation import MAX_FIELD_LENGTHS, MAX_TEXT_LENGTH, InvalidPost, parse_post, validate_post
from kelma.services.system.broker import MAX_QUEUED_MESSAGES, get_redis
from kelma.services.system.status import get_status
from tests.support.factories import label_queued_posts
from tests.support.processes import wait_until
from tests.support.queries import find_stored_post, read_post_tokens

JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()) | st.datetimes().map(str),
    lambda inner: st.lists(inner, max_size=2),
    max_leaves=3,
)


@pytest.mark.parametrize(
    ("post_json", "expected_message"),
    [
        ("كلام", "must be an object"),
        ({}, "text is required"),
        ({"text": 7}, "must be a string"),
        ({"text": " \n"}, "text is empty"),
        ({"text": "ا" * (MAX_TEXT_LENGTH + 1)}, "text is longer than 25,000"),
        ({"text": "كلام", "id": 1.5}, "id must be a string or an integer"),
        ({"text": "كلام", "id": True}, "id must be a string or an integer"),
        ({"text": "كلام", "id": "a\0b"}, "control character"),
        ({"text": "كلام", "source": "a/b"}, "no slash"),
        ({"text": "كلام", "created_at": "yesterday"}, "ISO 8601"),
        ({"text": "كلام", "created_at": 1700000000}, "ISO 8601"),
        ({"text": "كلام", "created_at": "0001-01-01T00:00:00+05:00"}, "before the year"),
    ],
)
def test_invalid_post_error_names_cause(post_json, expected_message):
    with pytest.raises(InvalidPost, match=expected_message):
        validate_post(parse_post(post_json))


@given(
    st.dictionaries(st.sampled_from(["id", "author", "created_at", "source", "url"]), JSON_VALUES),
    st.text(st.characters()),
)
def test_any_json_is_sanitized_or_rejected(fields, text):
    valid_posts, rejected = validate_posts([fields | {"text": text}])
    assert len(valid_posts) + len(rejected) == 1
    for post in valid_posts.values():
        assert len(post.text) == len(text)
        assert b"\0" not in f"{post.text}{post.id}{post.author}{post.source}{post.url}".encode()


def validate_created_at(value):
    return validate_post(parse_post({"text": "كلام", "created_at": value})).created_at


@pytest.mark.parametrize("value", ["2020-03-01T10:00", "2020-03-01T12:00+02:00"])
def test_date_is_converted_to_utc(value):
    assert validate_created_at(value) == datetime(2020, 3, 1, 10, tzinfo=UTC)


def test_far_future_date_is_dropped():
    assert validate_created_at((datetime.now(UTC) + timedelta(days=2)).isoformat()) is None
    assert validate_created_at("9999-12-31T23:59:59-10:00") is None


def test_invalid_post_does_not_reject_its_batch(database):
    result = ingest_posts([{"id": 1860000000000000001, "text": "صباح الفل"}, {"text": None}, {"text": "من غير رقم"}])
    assert (result.accepted, result.ids[0]) == (2, "1860000000000000001")
    assert [rejection.index for rejection in result.rejected] == [1]


def test_repeated_id_is_duplicate_only_with_same_text(database):
    post_without_id, new_post = {"text": "من غير رقم"}, {"id": "new", "text": "جديد"}
    first_result = ingest_posts([{"id": 1860000000000000001, "text": "صباح الفل"}, post_without_id])
    conflicting_post = {"id": "1860000000000000001", "text": "غيره"}
    result = ingest_posts([conflicting_post, post_without_id, new_post, new_post, new_post | {"text": "لا"}])
    assert (result.accepted, result.duplicates, [rejection.index for rejection in result.rejected]) == (1, 2, [0, 4])
    assert result.ids == [first_result.ids[1], "new", "new"]
    assert find_stored_post("1860000000000000001").text == "صباح الفل"


def test_post_deleted_before_arrival_is_not_stored(database):
    delete_post("api", "early")
    result = ingest_posts([{"id": "early", "text": "كلام"}, {"id": "early", "text": "كلام", "source": "x"}])
    assert (result.accepted, result.duplicates, find_stored_post("early")) == (1, 1, None)


def test_nul_and_lone_surrogate_are_replaced_without_shifting_offsets(database):
    ingest_posts([{"text": "حلو\0 \ud83d جميل 😀 قوي", "author": "a\0\ud83d"}])
    (post_id,) = label_queued_posts()
    assert [(token.text, token.start) for token in read_post_tokens(post_id)] == [("حلو", 0), ("جميل", 7), ("قوي", 14)]


def test_maximum_size_posts_are_stored_and_labelled(database):
    def build_incompressible_text(length):
        return "".join(chr(0x20000 + index * index % 40_000) for index in range(length))

    word = "".join("بتجحدرسصطعفقكلمنه"[index * index * index % 10007 % 17] for index in range(MAX_TEXT_LENGTH - 1))
    max_length_fields = {field: build_incompressible_text(limit) for field, limit in MAX_FIELD_LENGTHS.items()}
    assert (
        ingest_posts([max_length_fields | {"text": f"#{word}"}, {"text": "و " * (MAX_TEXT_LENGTH // 2)}]).accepted == 2
    )
    long_word, many_words = map(read_post_tokens, label_queued_posts())
    assert long_word[0].text == word
    assert len(long_word[0].word) > MAX_TEXT_LENGTH // 2
    assert len(many_words) == MAX_TEXT_LENGTH // 2


def test_missing_date_defaults_to_receipt_time_only_for_live_post(database):
    ingest_posts([Post("كلام", "row")], baseline=True)
    ingest_posts([Post("كلام", "live")])
    assert (find_stored_post("row").dated, find_stored_post("live").dated) == (False, True)
    assert find_stored_post("live").created_at == find_stored_post("live").received_at


def test_concurrent_duplicate_batches_are_accepted_once(database):
    batch = [{"id": index, "text": "كلام"} for index in range(200)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(ingest_posts, [batch, batch[::-1]] * 2))
    assert (sum(result.accepted for result in results), sum(result.duplicates for result in results)) == (200, 600)
    assert 0 < get_redis().llen("labelling") <= 4 * MAX_QUEUED_MESSAGES


def test_posts_are_accepted_while_redis_is_down(database, monkeypatch, tmp_path):
    monkeypatch.setenv("REDIS_URL", f"unix://{tmp_path}/stopped")
    assert ingest_posts([{"text": "كلام"}]).accepted == 1
    assert get_status().queued == 1


def test_posts_are_accepted_while_deletion_waits_for_counts_lock(database):
    ingest_posts([Post("قديم", "old")])
    with ThreadPoolExecutor(2) as pool, transaction() as db:
        lock_counts(db)
        deletion = pool.submit(delete_post, "api", "old")
        wait_until(lambda: db.exec_driver_sql("SELECT count(*) FROM pg_locks WHERE NOT granted").scalar())
        assert pool.submit(ingest_posts, [Post("جديد", "new")]).result(60).accepted == 1
    deletion.result()
    assert (find_stored_post("old"), ingest_posts([Post("قديم", "old")]).duplicates) == (None, 1)


def test_copy_metacharacters_are_stored_unchanged(database):
    texts = ["كلام\n\\.\nبعده", "\\.", 'قال "لا", و\r\nمشي\t', "\\N", "سطر\rوسطر", " كلام "]
    ingest_posts([Post(text, str(index), author=text, source="\\.") for index, text in enumerate(texts)])
    stored_posts = [find_stored_post(str(index), "\\.") for index in range(len(texts))]
    assert [(post.text, post.author, post.url) for post in stored_posts] == [(text, text, None) for text in texts]
