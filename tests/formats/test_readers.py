import gzip
import io
import json
import tracemalloc
from xml.sax.saxutils import escape, quoteattr

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kelma.formats.posts import ReadOptions, read_posts
from tests.support.post_files import (
    IDS,
    TEXTS,
    make_csv,
    make_json_lines,
    make_memory_file,
    make_workbook,
    make_zip,
    parse_file,
    parse_posts,
    parse_texts,
)

ROWS = [list(pair) for pair in zip(IDS, TEXTS, strict=True)]
ROWS_WITH_HEADER = [["id", "text"], *ROWS]
RECORDS = [{"id": post_id, "text": text} for post_id, text in ROWS]
XML_POSTS = "".join(f"<post><id>{post_id}</id><text>{escape(text)}</text></post>" for post_id, text in ROWS)
XML_ATTRIBUTE_ROWS = "".join(f"<row id={quoteattr(post_id)} text={quoteattr(text)}/>" for post_id, text in ROWS)
XML_TEXT_ROWS = "".join(f"<tweet id={quoteattr(post_id)}>{escape(text)}</tweet>" for post_id, text in ROWS)
CONTENT_BY_FILE_NAME = {
    "clean.jsonl": make_json_lines(RECORDS),
    "numbers.jsonl": make_json_lines({"id": int(post_id), "text": text} for post_id, text in ROWS),
    "lines.json": make_json_lines(RECORDS),
    "array.jsonl": json.dumps(RECORDS, indent=1),
    "one-line.json": json.dumps({"meta": {"of": 3}, "posts": RECORDS}),
    "one-after-another.json": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "fenced.json": f"```json\n{json.dumps(RECORDS, indent=2)}\n```\n",
    "powershell.json": json.dumps(RECORDS, ensure_ascii=False).encode("utf-16"),
    "standard input": make_json_lines(RECORDS),
    "bom.csv": make_csv(ROWS_WITH_HEADER).encode("utf-8-sig"),
    "arabic-excel.csv": make_csv(ROWS_WITH_HEADER, ";").encode("cp1256"),
    "unicode-text.txt": make_csv(ROWS_WITH_HEADER, "\t").encode("utf-16"),
    "old-mac.csv": make_csv(ROWS_WITH_HEADER).replace("\r\n", "\r"),
    "separator.CSV": "sep=|\n" + make_csv(ROWS_WITH_HEADER, "|"),
    "titled.csv": make_csv([["تغريدات ديسمبر"], [], ["ID", " Tweet Text "], ROWS[0], ["", ""], *ROWS[1:]]),
    "joined.csv": make_csv([*ROWS_WITH_HEADER[:2], ROWS_WITH_HEADER[0], *ROWS_WITH_HEADER[2:]]),
    "arabic-header.csv": make_csv([["المعرّف", "نص التغريده"], *ROWS]),
    "book.xlsx": make_workbook(about=[["Collected in May"]], posts=[[], *([None, *row] for row in ROWS_WITH_HEADER)]),
    "two-sheets.xlsx": make_workbook(may=ROWS_WITH_HEADER[:2], june=[ROWS_WITH_HEADER[0], *ROWS_WITH_HEADER[2:]]),
    "elements.xml": f'<posts xmlns="urn:x"><title>May</title><all>{XML_POSTS}</all></posts>',
    "windows.xml": f'<?xml version="1.0" encoding="windows-1256"?><posts>{XML_POSTS}</posts>'.encode("cp1256"),
    "attributes.xml": f"<r>{XML_ATTRIBUTE_ROWS}</r>",
    "own-text.xml": f"<r>{XML_TEXT_ROWS}</r>",
    "packed.jsonl.gz": gzip.compress(make_json_lines(RECORDS).encode()),
    "book.xlsx.gz": gzip.compress(make_workbook(posts=ROWS_WITH_HEADER)),
    "mac.zip": make_zip(
        {"a/p.csv": make_csv(ROWS_WITH_HEADER), "__MACOSX/a/._p.csv": b"\0\5", "a/photo.jpg": b"\xff\xd8"}
    ),
}


@pytest.mark.parametrize("name", CONTENT_BY_FILE_NAME)
def test_every_file_format_gives_same_posts(name):
    assert [[post.id, post.text] for post in parse_posts(name, CONTENT_BY_FILE_NAME[name])] == ROWS


POST_TEXTS = st.lists(
    st.text("ابهد \n\t\"',;|<>&\\{}[]=@1a😂\u2028", max_size=20).map(lambda text: f"كلام{text}.".strip()),
    min_size=1,
    max_size=5,
)


@given(POST_TEXTS, st.sampled_from(",;\t|"), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_any_text_round_trips_through_csv(texts, delimiter, encoding):
    assert parse_texts("p.csv", make_csv([["id", "text"], *enumerate(texts)], delimiter).encode(encoding)) == texts


@given(POST_TEXTS, st.sampled_from([None, 1]), st.booleans())
def test_any_text_round_trips_through_json_and_xml(texts, indent, ensure_ascii):
    records = [{"text": text} for text in texts]
    assert parse_texts("p.json", json.dumps(records, indent=indent, ensure_ascii=ensure_ascii)) == texts
    assert parse_texts("p.jsonl", make_json_lines(records)) == texts
    assert parse_texts("p.xml", f"<r>{''.join(f'<p><text>{escape(text)}</text></p>' for text in texts)}</r>") == texts


@given(st.sampled_from(sorted(CONTENT_BY_FILE_NAME)), st.data())
def test_corrupt_file_raises_no_exception(name, data):
    content = CONTENT_BY_FILE_NAME[name]
    content = content if isinstance(content, bytes) else content.encode()
    offset = data.draw(st.integers(0, len(content)))
    corrupted = (
        content[:offset] + data.draw(st.binary(max_size=3)) + data.draw(st.sampled_from([b"", content[offset + 1 :]]))
    )
    posts, problems = parse_file(name, corrupted)
    assert all(post.id for post in posts) and all(problem.startswith(name) for problem in problems)


def test_plain_text_gives_one_post_per_line():
    texts = ['"نص, كلام', *TEXTS]
    assert parse_texts("p.txt", "\r\n\r\n".join(texts)) == texts


def test_single_column_needs_no_header_or_quotes():
    assert parse_texts("p.csv", "text\nاه, طبعا\nلا") == ["اه, طبعا", "لا"]
    assert parse_texts("p.xlsx", make_workbook(s=[[text] for text in TEXTS])) == TEXTS


def test_unclosed_quote_does_not_consume_next_rows():
    assert parse_texts("p.tsv", 'id\ttext\n1\t"قال كده\n2\tومشي\n3\t"اه" قالها\n') == ['"قال كده', "ومشي", '"اه" قالها']


def test_invalid_source_url_and_id_are_ignored():
    (post,) = parse_posts(
        "p.jsonl", make_json_lines([{"_id": {"$oid": "1"}, "text": "كلام", "source": "http://a/b", "url": "n/a"}])
    )
    assert (post.source, post.url) == ("file", None)


def test_explicit_encoding_is_used():
    for name, content in (("p.txt", TEXTS[0]), ("p.xml", f"<r><text>{TEXTS[0]}</text></r>")):
        assert parse_texts(name, content.encode("iso-8859-6"), encoding="iso8859-6") == TEXTS[:1]


def test_windows_1256_is_detected_among_latin_columns():
    rows = [[post_id, "هبد", "Twitter for iPhone", "https://example.org/a/long/path " * 5] for post_id in IDS]
    assert parse_texts("p.csv", make_csv([["id", "text", "app", "media"], *rows]).encode("cp1256")) == ["هبد"] * 3


def test_missing_text_column_error_lists_columns():
    content = make_csv([["mood", "words"], ["pos", "nice"]])
    assert "It has 'mood', 'words'" in parse_file("p.csv", content)[1][0]


def test_text_column_is_overridden_by_name_or_number():
    content = make_csv([["mood", "words"], ["pos", "حلو"]])
    assert parse_texts("p.csv", content, columns={"text": "Words"}) == ["حلو"]
    assert parse_texts("p.tsv", "pos\tحلو\nneg\tوحش", columns={"text": "2"}) == ["حلو", "وحش"]


def test_unknown_column_override_is_reported():
    _, problems = parse_file("p.csv", make_csv(ROWS_WITH_HEADER), columns={"author": "who"})
    assert "No column is called 'who'" in problems[0]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("p.jsonl", '{"text": "واحد"}\n{"text": "مقط\n{"text": "تلاتة"}', "line 2: It is not valid JSON"),
        ("p.jsonl", '{"text": "واحد"}\n' + "[" * 50_000 + '\n{"text": "تلاتة"}', "line 2: It is not valid JSON"),
        ("p.jsonl", '{"text": "واحد"}\n{"text": ["ا"]}\n{"text": "تلاتة"}', "line 2: Its text is a list"),
        ("p.json", '[\n{"text": "واحد"},\n7,\n{"text": "تلاتة"}]', "line 3, item 2: It is not a JSON object"),
        ("p.csv", 'id,text\n1,"واحد\n"\n2,اه, طبعا\n3,تلاتة', "line 4: It has more cells"),
        ("p.csv", "id,text\n1,واحد\n2,\n3,تلاتة", "line 3: Its text is empty"),
        ("p.txt", f"واحد\n{'ا' * 25_001}\nتلاتة", "line 2: Its text is longer than 25,000"),
        ("p.txt", "واحد\n".encode() + b"\xd8 \xd8\n" + "تلاتة".encode(), "line 2: It has bytes that are not text"),
        ("p.xml", "<r><p><text>واحد</text></p>\n<p><id>2</id></p><p><text>تلاتة</text></p></r>", "line 2: No column"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) and value.isascii() else "",
)
def test_invalid_row_is_reported_and_skipped(name, content, expected):
    posts, (error_message,) = parse_file(name, content)
    assert [post.text for post in posts] == ["واحد", "تلاتة"]
    assert error_message.startswith(f"{name}, {expected}")


def test_lone_surrogate_and_nul_are_replaced():
    for name in ("p.json", "p.jsonl"):
        content = json.dumps([{"text": "حلو \ud83d"}, {"text": "\ude02 حلو\0"}])
        content = content if name == "p.json" else content[1:-1].replace(", {", "\n{")
        assert parse_texts(name, content) == ["حلو \ufffd", "\ufffd حلو\ufffd"]


def test_invalid_archive_member_does_not_affect_others():
    posts, problems = parse_file(
        "p.zip", make_zip({"a.csv": "x,y\n1,2", "b.json": '[{"text": "واحد"}, {', "c.txt": "اتنين"})
    )
    assert [post.text for post in posts] == ["واحد", "اتنين"]
    assert [problem.partition(":")[0] for problem in problems] == ["p.zip/a.csv", "p.zip/b.json"]


def nest_in_zip(content, depth):
    return nest_in_zip(make_zip({"inner.zip": content}), depth - 1) if depth else content


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("p.zip", make_zip({"p.txt": b"\n" * 2**21}), "unpacks to over"),
        ("p.txt.gz", gzip.compress(b" " * 2**21), "unpacks to over"),
        ("p.zip", nest_in_zip(make_zip({"p.txt": "كلام"}), 3), "nested over 3 deep"),
        ("p.json", "[" * 1000, "nested over 64 deep"),
        ("p.txt", "a" * (2**24 + 1), "Line 1 is over"),
        ("p.json", '[{"text": "' + "a" * (2**24 + 1), "is over"),
        ("p.jsonl.gz", gzip.compress(make_json_lines(RECORDS).encode())[:-9], "truncated"),
        ("p.xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(500), "Save it as"),
        ("p.docx", make_zip({"word/document.xml": "<a/>", "[Content_Types].xml": "<a/>"}), "Save it as"),
        ("p.csv", "", "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 25 else "",
)
def test_oversized_or_unsupported_file_reports_cause(name, content, cause):
    *_, problem = read_posts(make_memory_file(name, content, max_bytes=2**20), ReadOptions())
    assert problem.location is None and cause in problem.message


def test_xml_external_entity_is_not_resolved(tmp_path):
    (entity_path := tmp_path / "other.txt").write_text("سر")
    document = f'<!DOCTYPE r [<!ENTITY e SYSTEM "{entity_path.as_uri()}">]><r><p><text>كلام &e;</text></p></r>'
    posts, (problem,) = parse_file("p.xml", document)
    assert posts == [] and "not valid XML" in problem


@pytest.mark.parametrize(
    ("name", "prefix", "row", "suffix"),
    [
        ("p.json", '{"messages": [', '{"text": "%s"},\n', '"ا"]}'),
        ("p.csv", "id,text\n", "1,%s\n", "1,ا"),
        ("p.xml", "<r><all>", "<p><text>%s</text></p>", "<p><text>ا</text></p></all></r>"),
    ],
)
def test_peak_memory_is_independent_of_file_size(name, prefix, row, suffix):
    def measure_peak_bytes(row_count):
        file = make_memory_file(name, prefix + row % ("كلام " * 400) * row_count + suffix)
        tracemalloc.start()
        assert sum(1 for _ in read_posts(file, ReadOptions())) == row_count + 1
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak_bytes

    assert measure_peak_bytes(600) > measure_peak_bytes(3000) - 2**20


def test_late_row_of_single_column_is_not_header():
    texts = ["واحد", "اتنين", "تلاتة", "اربعة", "رسالة", "ستة"]
    assert [post.text for post in parse_posts("p.csv", "\n".join(texts))] == texts


def test_all_sheets_are_read_if_none_has_header():
    workbook, output = openpyxl.Workbook(), io.BytesIO()
    workbook.active.append(["واحد"])
    workbook.create_sheet().append(["اتنين"])
    workbook.save(output)
    assert [post.text for post in parse_posts("p.xlsx", output.getvalue())] == ["واحد", "اتنين"]


def test_skipped_long_sheet_is_reported():
    workbook, output = openpyxl.Workbook(), io.BytesIO()
    for sheet, rows in ((workbook.active, ["text", "واحد"]), (workbook.create_sheet("May"), ["اتنين"] * 11)):
        for row in rows:
            sheet.append([row])
    workbook.save(output)
    assert "sheet May: It has no header" in str(parse_file("p.xlsx", output.getvalue())[-1])


def test_xml_sibling_rows_with_different_tags_are_read():
    content = "<all><post><text>واحد</text></post><about>x</about><reply><text>اتنين</text></reply></all>"
    assert [post.text for post in parse_posts("p.xml", content)] == ["واحد", "اتنين"]


def test_xml_post_with_nested_replies_keeps_text():
    content = "<all><post><text>واحد</text><replies><post><text>اتنين</text></post></replies></post></all>"
    assert [post.text for post in parse_posts("p.xml", content)] == ["اتنين", "واحد"]
