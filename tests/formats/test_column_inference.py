"""Columns are found by their content, and the notes say what was understood."""

from datetime import UTC, datetime, time

import pytest

from tests.support.post_files import (
    get_notes,
    make_csv,
    make_workbook,
    parse_file,
    parse_posts,
    parse_texts,
)

TEXTS = ["الدنيا حر موت النهارده يا جماعة", "حد يعرف مطعم حلو في المعادي", "الماتش كان ممل من أوله لآخره"]
NAMES = ["اسم أول", "اسم تاني", "اسم تالت"]
TIMESTAMP = datetime(2024, 1, 31, 18, 30, tzinfo=UTC)
TWEET_ID = "1860000000000000001"


def build_table(header, *columns, delimiter=","):
    rows = zip(*([column] * 3 if isinstance(column, str) else column for column in columns), strict=True)
    return make_csv([*([header.split(",")] if header else []), *rows], delimiter)


TABLES = {
    "label last.txt": build_table("", TEXTS, ["POS", "NEG", "OBJ"], delimiter="\t"),
    "arabic labels.txt": build_table("", ["سلبي", "ايجابي", "محايد"], TEXTS, delimiter="\t"),
    "commas.txt": build_table("", TEXTS, [1, 0, 1]),
    "numbered.csv": build_table("", [1, 2, 3], TEXTS, NAMES, delimiter=";"),
    "label is a column name.csv": build_table("", ["post", "comment", "post"], TEXTS),
    "pandas.csv": build_table(",0,1", [0, 1, 2], "pos", TEXTS),
    "unknown names.txt": build_table("k,utterance,town", [1, 2, 3], TEXTS, "القاهرة", delimiter="\t"),
    "arabic names.csv": build_table("رأي العميل,التقييم", TEXTS, [5, 1, 3]),
    "only arabic.csv": build_table("الكلام,اللهجة", TEXTS, "مصري"),
    "titled.csv": "آراء الناس في شهر يناير\n\n" + build_table("n,opinion", [1, 2, 3], TEXTS),
    "repeated title.csv": build_table("video,said", "أحلى أغاني الصيف كلها في فيديو واحد طويل جدا", TEXTS),
    "count of tweets.csv": build_table("tweets,status", [10, 20, 30], TEXTS),
    "parent.csv": build_table("post_text,comment", "ايه رأيكم في الجو", TEXTS),
    "repeated parent.csv": build_table("text,reply_text", "ايه رأيكم في الجو", TEXTS),
    "parent beside message.csv": build_table("post_text,message", "ايه رأيكم في الجو النهارده", TEXTS),
    "annotated.csv": build_table("text,comment", TEXTS, ["", "الجملة دي فيها سخرية واضحة", ""]),
    "cover.xlsx": make_workbook(about=[["عن الملف"]], posts=[["n", "opinion"], *enumerate(TEXTS)]),
    "stray cell.xlsx": make_workbook(posts=[["text"], [TEXTS[0], None, "x"], [None, 1], [TEXTS[1]], [TEXTS[2]]]),
    "unknown.xml": f"<r>{''.join(f'<s><n>1</n><said>{text}</said></s>' for text in TEXTS)}</r>",
}


@pytest.mark.parametrize("name", TABLES)
def test_text_column_is_found(name):
    assert parse_texts(name, TABLES[name]) == TEXTS


@pytest.mark.parametrize("name", ["p.txt", "p.csv"])
def test_commas_in_prose_make_no_columns(name):
    texts = ["اه, طبعا جاي", "مش عارف والله", "لا, مش هينفع", "خلاص ماشي"]
    assert parse_texts(name, "\n".join(texts)) == texts


def test_two_prose_columns_are_both_named():
    posts, (problem,) = parse_file("p.csv", build_table("question,answer", TEXTS, TEXTS[::-1]))
    assert posts == [] and "'question' and 'answer'" in problem and "--text-column" in problem


def test_comment_does_not_take_fields_of_parent_post():
    header = "post_id,post_text,post_date,author,comment_text,comment_author"
    post, *_ = parse_posts("p.csv", build_table(header, "1" * 16, "ايه رأيكم", "2020-01-01", "page", TEXTS, NAMES))
    assert (post.author, post.created_at, "1" * 16 in post.id) == (NAMES[0], None, False)


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("at", ["2024-01-31 18:30:00"]),
        ("when it was written", ["Jan 31, 2024 6:30 PM"]),
        ("createTime", ["1706725800"]),
        ("scraped_at,Sent", ["2025-05-05 10:00", "2024-01-31T18:30Z"]),
        ("date,time_parsed", ["2 days ago", "1706725800.0"]),
        ("date,time", ["31/01/2024", "6:30 PM"]),
        ("date,time,timezone", ["2024-01-31", "20:30:00", "200"]),
        ("created_at,date,time,timezone", ["2024-01-31 21:30 XYZ", "2024-01-31", "21:30", "+0300"]),
        ("date,time", ["45322", "18:30"]),
        ("created_date,created_time", ["2024-01-31", "18:30"]),
        ("التاريخ,الوقت,المنطقة الزمنية", ["2024-01-31", "20:30", "Africa/Cairo"]),
        ("created_at,timezone", ["2024-01-31 18:30", "Cairo"]),
        ("date", ["2024-01-31 21:30:00 Arab Standard Time"]),
        ("date", ["1/31/2024 8:30 PM Egypt Standard Time"]),
    ],
)
def test_date_is_found(header, values):
    assert parse_posts("p.csv", build_table(f"text,{header}", TEXTS, *values))[0].created_at == TIMESTAMP


def test_date_and_time_cells_of_workbook_are_joined():
    content = make_workbook(posts=[["text", "Date", "Time"], [TEXTS[0], datetime(2024, 1, 31), time(18, 30)]])
    assert parse_posts("p.xlsx", content)[0].created_at == TIMESTAMP


@pytest.mark.parametrize("header", ["Name", "profileName", "author/userName", "from.name", "Top Commenter", "الاسم"])
def test_author_is_found(header):
    content = build_table(f"{header},text", NAMES, TEXTS)
    assert [post.author for post in parse_posts("p.csv", content)] == NAMES


def test_constant_name_is_not_author():
    content = make_csv([["name", "review"], *(["تطبيق الدفع", f"{TEXTS[0]} {index}"] for index in range(9))])
    assert parse_posts("p.csv", content)[0].author is None
    assert "like an author: 'name'" in get_notes("p.csv", content)


def test_author_is_taken_from_serialized_user():
    user = "{'id': 7, 'created': datetime.datetime(2020, 1, 1), 'screen_name': 'user_a'}"
    assert parse_posts("p.csv", build_table("user,text", user, TEXTS))[0].author == "user_a"


@pytest.mark.parametrize("pattern", ["x{}", "'{}'", '="{}"', "ID:{}", '"{}"'])
def test_guarded_id_is_restored(pattern):
    for header in ("tweet_id,text", "id_str,text"):
        post, *_ = parse_posts("p.csv", build_table(header, pattern.format(TWEET_ID), TEXTS))
        assert (post.source, post.id) == ("x", TWEET_ID)


@pytest.mark.parametrize("pattern", ["/a/status/{}#m", "twitter.com/a/status/{}", "https://nitter.example/a/status/{}"])
def test_partial_tweet_link_is_completed(pattern):
    (post,) = parse_posts("p.csv", build_table("link,text", [pattern.format(TWEET_ID)], TEXTS[:1]))
    assert (post.source, post.id, post.url) == ("x", TWEET_ID, f"https://x.com/a/status/{TWEET_ID}")


def test_shared_link_is_not_own_link():
    own_links = ["https://example.org/1", "", "https://example.org/3"]
    posts = parse_posts("p.csv", build_table("link,post_url,text", "https://example.com/news", own_links, TEXTS))
    assert [post.url or "" for post in posts] == own_links


def test_unreadable_optional_fields_cost_only_themselves():
    content = build_table("text,date,author", TEXTS, ["من ساعة", "2024-01-31", "3h"], ["a" * 301, "b", "c"])
    posts = parse_posts("p.csv", content)
    assert [(bool(post.created_at), post.author) for post in posts] == [(False, None), (True, "b"), (False, "c")]
    assert "unreadable date: 2. The first is at line 2" in get_notes("p.csv", content)


def test_ambiguous_date_in_inferred_column_does_not_end_file():
    content = build_table("text,when", TEXTS, "01/02/2024")
    assert parse_texts("p.csv", content) == TEXTS and "--date-order" in get_notes("p.csv", content)


def test_notes_name_used_and_unused_columns():
    notes = get_notes("p.csv", build_table("said,user,updated", TEXTS, "a", "2024-01-31"))
    assert "text from 'said', author from 'user'" in notes and "like a date: 'updated'" in notes


@pytest.mark.parametrize(("content", "expected"), [("id,text\n", "no posts"), ("text\n你好\n", "None of its posts")])
def test_file_without_posts_is_problem(content, expected):
    assert expected in parse_file("p.csv", content)[1][0]


TWEET_IDS = [str(int(TWEET_ID) + index) for index in range(3)]
HANDLES = ["user_a", "user_b", "user_c"]
PARENT_TEXT = "ايه رأيكم في الجو اليومين دول"


@pytest.mark.parametrize("header", ["text,user.name,user.screen_name", "text,author_name,author_username"])
def test_handle_precedes_display_name(header):
    assert [post.author for post in parse_posts("p.csv", build_table(header, TEXTS, NAMES, HANDLES))] == HANDLES


def test_garbled_header_names_its_columns():
    content = build_table("النص,الكاتب", TEXTS, NAMES).encode().decode("cp1256")
    assert [post.author for post in parse_posts("p.csv", content)] == NAMES


@pytest.mark.parametrize(
    "content",
    [
        build_table("", TEXTS, ["very good", "very bad", "very good"]),
        build_table("", TEXTS, ["سلبي", "محايد", "سلبي"], delimiter=";"),
        "".join(f"__label__pos {text}\n" for text in TEXTS),
    ],
)
def test_label_is_not_part_of_text(content):
    assert parse_texts("p.txt", content) == TEXTS


def test_arabizi_column_is_found_beside_arabic_labels():
    texts = ["ana 3ayez aroo7 el beet", "enta fen ya 3am mesh bayen", "el match kan 7elw awy"]
    assert parse_texts("p.csv", build_table("kind,utterance", ["سلبي", "محايد", "ايجابي"], texts)) == texts


@pytest.mark.parametrize("pattern", ["{}", "https://x.com/user_a/status/{}"])
def test_tweet_ids_are_found_without_header(pattern):
    content = build_table("", [pattern.format(tweet_id) for tweet_id in TWEET_IDS], TEXTS)
    assert [post.id for post in parse_posts("p.tsv", content)] == TWEET_IDS


@pytest.mark.parametrize("separator", [",", ".", "\xa0"])
def test_thousands_separators_are_not_part_of_id(separator):
    ids = [f"{int(tweet_id):,}".replace(",", separator) for tweet_id in TWEET_IDS]
    assert [post.id for post in parse_posts("p.csv", build_table("id,text", ids, TEXTS))] == TWEET_IDS


def test_table_of_tweets_ignores_letter_case():
    header, columns = "id,conversation_id,author_id,text", (TWEET_IDS, TWEET_ID, [1, 2, 3], TEXTS)
    expected = parse_posts("p.csv", build_table(header, *columns))
    assert parse_posts("p.csv", build_table(header.upper(), *columns)) == expected


@pytest.mark.parametrize(
    "header",
    [
        "message,created_time,comments.message,comments.created_time,kind",
        "caption,date,comment_text,comment_timestamp,kind",
        "selftext,created_utc,comment_body,comment_created_utc,subreddit",
    ],
)
def test_comment_has_its_own_text_and_date(header):
    posts = parse_posts("p.csv", build_table(header, PARENT_TEXT, "2020-01-01", TEXTS, TIMESTAMP.isoformat(), "a"))
    assert [(post.text, post.created_at) for post in posts] == [(text, TIMESTAMP) for text in TEXTS]


def test_comment_does_not_get_repeated_fields_of_parent():
    content = build_table("id,text,author,date,comment", TWEET_ID, PARENT_TEXT, "page", "2020-01-01", TEXTS)
    posts = parse_posts("p.csv", content)
    assert {(post.author, post.created_at, TWEET_ID in post.id) for post in posts} == {(None, None, False)}


def test_comment_does_not_get_date_of_reply():
    content = build_table("comment,date,reply_date", TEXTS, TIMESTAMP.isoformat(), "2024-05-01")
    assert {post.created_at for post in parse_posts("p.csv", content)} == {TIMESTAMP}


@pytest.mark.parametrize(("header", "day"), [("date,timestamp", "2024-01-31"), ("date,time", "1/31/2024 0:00")])
def test_time_of_day_completes_date(header, day):
    posts = parse_posts("p.csv", build_table(f"text,{header}", TEXTS, day, "18:30"))
    assert {post.created_at for post in posts} == {TIMESTAMP}
