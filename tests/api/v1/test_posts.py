"""The endpoints for posts."""

from urllib.parse import quote

from sqlalchemy import update

from kelma.db.engine import transaction
from kelma.db.tables.posts import posts
from tests.support.factories import label_queued_posts, make_slip_evidence


def send_posts(call, *batch):
    """Post `batch` with an ingest token, and return the response body."""
    response = call("POST", "/posts", {"posts": batch}, role="ingest")
    assert response.status_code == 202
    return response.json


def test_invalid_post_is_rejected_with_index_and_reason(call_api):
    receipt = send_posts(
        call_api, {"id": 7, "text": "صباح الفل"}, {"text": None}, None, {"id": "half", "text": "حلو\0 \ud83d"}
    )
    assert (receipt["accepted"], receipt["ids"]) == (2, ["7", "half"])
    assert [(rejection["index"], "text" in rejection["message"]) for rejection in receipt["rejected"]] == [
        (1, True),
        (2, True),
    ]


def test_resent_id_is_duplicate_only_with_same_text(call_api):
    send_posts(call_api, {"id": 7, "text": "صباح الفل"}, {"id": "half", "text": "حلو"})
    receipt = send_posts(call_api, {"id": "7", "text": "صباح الفل"}, {"id": "half", "text": "غيره"})
    assert (receipt["accepted"], receipt["duplicates"], receipt["rejected"][0]["index"]) == (
        0,
        1,
        1,
    )
    assert call_api("GET", "/status").json.items() >= {"queued": 2, "done": 0, "idle": False}.items()


def test_json_with_bom_is_parsed_for_any_content_type(call_api):
    body = '{"posts": [{"text": "صباح الفل"}]}'.encode("utf-8-sig")
    assert call_api("POST", "/posts", body, content_type="application/x-www-form-urlencoded").json["accepted"] == 1


def test_post_tokens_have_code_point_offsets(call_api):
    send_posts(call_api, {"id": "1", "text": "😀 خلصنا المشتروع"})
    assert call_api("GET", "/posts/api/1").json.items() >= {"state": "queued", "tokens": []}.items()
    label_queued_posts({"المشتروع": make_slip_evidence("المشروع")})
    post = call_api("GET", "/posts/api/1").json
    assert [(token["start"], token["end"], token["label"], token["correction"]) for token in post["tokens"]] == [
        (2, 7, "normal", None),
        (8, 16, "misspelled", "المشروع"),
    ]
    assert post["state"] == "done" and all(token["reason"] for token in post["tokens"])


def test_ids_with_special_characters_are_routable(call_api):
    for external_id in ["at://did:plc:x/post/3k", "/lead", "trail/", "a b?c#d%20", "رقم ١", "failed", "a/../b"]:
        path = f"/posts/api/{quote(external_id, safe='')}"
        send_posts(call_api, {"id": external_id, "text": "قبل"})
        assert call_api("PUT", path, {"text": "بعد"}, role="ingest").status_code == 204
        assert call_api("GET", path).json.items() >= {"id": external_id, "text": "بعد"}.items()
        assert call_api("DELETE", path, role="ingest").status_code == 204
        assert call_api("GET", path).status_code == call_api("PUT", path, {"text": "بعد"}).status_code == 404


def test_post_deleted_before_ingest_is_not_stored(call_api):
    assert call_api("DELETE", "/posts/x/1").status_code == 204
    assert send_posts(call_api, {"source": "x", "id": 1, "text": "كلام"})["duplicates"] == 1


def test_delete_author_removes_all_their_posts(call_api):
    send_posts(
        call_api, *({"id": index, "text": "كلام", "author": author} for index, author in enumerate(["a/b", "a/b", "c"]))
    )
    assert call_api("DELETE", "/authors/a/b?source=x").json == {"posts": 0}
    assert call_api("DELETE", "/authors/a/b").json == {"posts": 2}
    assert call_api("GET", "/status").json["queued"] == 1


def test_failed_posts_are_listed_and_retried(call_api):
    send_posts(call_api, {"id": 1, "text": "كلام"}, {"id": 2, "text": "كلام"})
    with transaction() as db:
        db.execute(update(posts).values(state="failed", priority=None, error="Labelling failed."))
    newest, _ = call_api("GET", "/posts/failed").json["posts"]
    assert (newest["id"], newest["error"]) == ("2", "Labelling failed.")
    assert call_api("POST", f"/posts/retry?post_id={newest['post_id']}").json == {"posts": 1}
    assert call_api("GET", "/posts/api/2").json["state"] == "queued"
    assert call_api("POST", "/posts/retry").json == {"posts": 1}


def test_threshold_change_relabels_stored_posts(call_api):
    send_posts(call_api, {"id": 1, "text": "المشتروع"})
    label_queued_posts({"المشتروع": make_slip_evidence("المشروع")})
    call_api("PATCH", "/settings", {"novel_threshold": 1})
    assert call_api("GET", "/posts/api/1").json["tokens"][0]["label"] == "novel"
