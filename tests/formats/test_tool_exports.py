"""Files as particular tools, locales and older versions write them."""

import io
import json
from datetime import UTC, datetime

import pyarrow
import pytest
from pyarrow import parquet

from kelma.formats.dates import parse_date
from tests.support.post_files import get_notes, make_csv, make_json_lines, parse_posts, parse_texts

TEXTS = ["الدنيا حر موت النهارده يا جماعة", "حد يعرف مطعم حلو في المعادي"]
TIMESTAMP = datetime(2024, 1, 31, 18, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    "value",
    [
        "6:30 PM - 31 Jan 2024",
        "2024-01-31 18:30:00 +0000 UTC",
        "2024-01-31T20:30:00+02:00[Africa/Cairo]",
        "2024-01-31 20:30:00 توقيت مصر الرسمي",
        "2024-01-31 20:30:00 Eastern European Time",
        "2024/01/31 8:30:00 م غرينتش+2",
        "الأربعاء، 31 كانون الثاني 2024 18:30",
        "2024-01-31_18-30-00_UTC",
        "202401311830",
        {"$date": "2024-01-31T18:30:00Z"},
    ],
)
def test_date_spelling_gives_same_timestamp(value):
    assert parse_date(value) == TIMESTAMP


@pytest.mark.parametrize(
    "start",
    [
        "31/01/2024, 18:30:00: ",
        "Jan 31, 2024, 6:30 PM - ",
        "31/1/24, 6:30 in the evening - ",
        "31/1/2024 م 6:30 - ",
        "31 يناير 2024، 6:30 م - ",
    ],
)
def test_whatsapp_timestamp_and_sender_are_not_text(start):
    posts = parse_posts("chat.txt", "".join(f"{start}اسم أول: {text}\n" for text in TEXTS))
    assert [(post.text, post.author, post.created_at) for post in posts] == [
        (text, "اسم أول", TIMESTAMP) for text in TEXTS
    ]


@pytest.mark.parametrize("event", ["اسم أول changed the group name to", "قام اسم أول بتغيير اسم المجموعة إلى"])
def test_whatsapp_event_with_colon_is_left_out(event):
    lines = [f"اسم أول: {TEXTS[0]}", f"{event} العيلة: الكبيرة"]
    assert parse_texts("chat.txt", "".join(f"31/01/2024, 18:30 - {line}\n" for line in lines)) == TEXTS[:1]


def test_stray_quotes_do_not_join_two_numbered_rows():
    content = f'id;text;label\n1;"{TEXTS[0]};pos\n2;{TEXTS[1]}";neg\n'
    assert parse_texts("p.csv", content) == [f'"{TEXTS[0]}', f'{TEXTS[1]}"']


@pytest.mark.parametrize("encoding", ["iso8859-6", "cp1256"])
def test_single_byte_arabic_encodings_are_distinguished(encoding):
    assert parse_texts("p.txt", "\n".join(TEXTS).encode(encoding)) == TEXTS


def test_takeout_comment_segments_are_joined():
    cells = [f'{{"text":"{TEXTS[0][:3]}"}},{{"text":"{TEXTS[0][3:]}"}}', f'{{"text":"{TEXTS[1]}"}}']
    assert parse_texts("p.csv", make_csv([["Comment text"], *([cell] for cell in cells)])) == TEXTS


def test_reddit_table_without_subreddit_falls_back_to_title():
    content = make_csv([["title", "body", "num_comments"], [TEXTS[0], "", 1], ["سؤال", TEXTS[1], 2]])
    assert parse_texts("p.csv", content) == TEXTS


def test_unnamed_text_beside_empty_comments_is_read():
    assert parse_texts("p.jsonl", make_json_lines({"said": text, "comments": []} for text in TEXTS)) == TEXTS


def test_facebook_comment_without_text_is_skipped():
    records = [{"timestamp": 1706725800, "data": [{"comment": {"timestamp": 1, "comment": text}}]} for text in TEXTS]
    assert parse_texts("p.json", json.dumps({"comments_v2": [*records, {"timestamp": 1, "title": "x"}]})) == TEXTS


def test_annotation_date_is_not_date_of_post():
    record = {"text": TEXTS[0], "annotator": 1, "annotation_id": 1, "lead_time": 2.5, "created_at": "2024-01-31"}
    assert parse_posts("p.json", json.dumps([record]))[0].created_at is None


def test_telethon_author_is_user_id():
    record = {"_": "Message", "message": TEXTS[0], "from_id": {"_": "PeerUser", "user_id": 7}}
    assert parse_posts("p.jsonl", make_json_lines([record]))[0].author == "7"


def test_parquet_bytes_are_decoded_and_blank_rows_skipped():
    output = io.BytesIO()
    parquet.write_table(pyarrow.table({"text": [text.encode() for text in [*TEXTS, " "]]}), output)
    assert parse_texts("p.parquet", output.getvalue()) == TEXTS


def test_scweet_text_is_tweet_in_every_version():
    cells = [
        ["اسم أول\n@first\n·\nJan 31", f"{TEXTS[0]}\n3\n1.2K"],
        ["اسم أول\n@first\n·\nJan 31", f"Replying to \n@a\n and \n@b\n{TEXTS[1]}"],
        ["Replying to \n@a", TEXTS[0]],
        [f"{TEXTS[1]}\n2024", "كلام التغريدة المقتبسة"],
    ]
    content = make_csv([["UserName", "Text", "Embedded_text"], *(["@first", *pair] for pair in cells)])
    assert parse_texts("p.csv", content) == [*TEXTS, TEXTS[0], f"{TEXTS[1]}\n2024"]


@pytest.mark.parametrize(
    ("text_key", "comment"),
    [("text", "التصنيف ده مش واضح"), ("data", "راجع ده"), ("text", {"id": 1, "comment": "راجع"})],
)
def test_doccano_comments_are_reported_and_not_read(text_key, comment):
    records = [{"id": 1, text_key: TEXTS[0], "label": ["a"], "Comments": [comment]}]
    content = make_json_lines([*records, {"id": 2, text_key: TEXTS[1], "label": [], "Comments": []}])
    assert parse_texts("p.jsonl", content) == TEXTS
    assert "annotators' notes: 1." in get_notes("p.jsonl", content)


def test_replies_under_labelled_post_are_read():
    record = {"id": 1, "text": TEXTS[0], "label": "a", "comments": [{"text": TEXTS[1], "author": "b"}]}
    assert parse_texts("p.jsonl", make_json_lines([record])) == TEXTS


def test_serial_date_is_found_under_unlisted_name():
    (post,) = parse_posts("p.csv", make_csv([["text", "posted"], [TEXTS[0], 45322]]))
    assert post.created_at == datetime(2024, 1, 31, tzinfo=UTC)
