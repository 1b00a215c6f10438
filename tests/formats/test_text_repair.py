import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kelma.formats.text_repair import repair_encoding
from kelma.text.normalization import ALPHABET
from tests.support.post_files import make_csv, make_json_lines, parse_file, parse_texts

TEXT = "الفطار كان تحفة 😂 بس الزحمة تقرف يا عم"
PLAIN_TEXT = TEXT.replace("😂 ", "")


@pytest.mark.parametrize(
    ("garbled", "expected"),
    [
        *((TEXT.encode().decode(encoding), TEXT) for encoding in ("latin-1", "cp1256", "mac_roman", "cp437")),
        (TEXT.encode().decode("latin-1").encode().decode("latin-1"), TEXT),
        (PLAIN_TEXT.encode("cp1256").decode("cp1252"), PLAIN_TEXT),
        (repr(f"{TEXT}\nit's".encode()), f"{TEXT}\nit's"),
        (json.dumps(TEXT), TEXT),
        (ascii(TEXT), TEXT),
        ("".join(letter if letter == " " else f"<U+{ord(letter):04X}>" for letter in TEXT), TEXT),
        ("حلو <U+0001F602>", "حلو 😂"),
        (TEXT.encode("ascii", "xmlcharrefreplace").decode(), TEXT),
        ("سطر\\r\\nتاني<LF>تالت", "سطر\nتاني\nتالت"),
        ('<p>قال &quot;لا&quot;<br>و<a href="/x">مشي</a> <3</p><p>خلاص</p>', 'قال "لا"\nومشي <3\nخلاص'),
        ("<b>مهم</b> جدا", "مهم جدا"),
        ("قال &amp;quot;لا&amp;quot; &amp;amp;amp; مشي", 'قال "لا" & مشي'),
        (TEXT.encode("ascii", "xmlcharrefreplace").decode().replace("&", "&amp;"), TEXT),
        ("&lt;p&gt;قال &amp;lt;3&lt;br&gt;ومشي&lt;/p&gt;", "قال <3\nومشي"),
    ],
    ids=range(18),
)
def test_text_is_restored_under_any_header(garbled, expected):
    for header in ("text", "said"):
        assert parse_texts("p.csv", make_csv([["n", header], [1, garbled]])) == [expected]


@pytest.mark.parametrize(
    "text",
    ["طظ طظ طظ، طظ؟", "افتح C:\\new", "س < ص & ع > <كلام>", "شوف example.com/?a=1&copy=2", "ليه ?? ?? ?? café «كده»"],
)
def test_ordinary_text_is_unchanged(text):
    assert parse_texts("p.csv", make_csv([["n", "text"], [1, text]])) == [text]


def test_json_text_keeps_typed_backslashes_and_tags():
    text = "اكتب \\n و <b>كده</b>"
    assert parse_texts("p.jsonl", make_json_lines([{"text": text}])) == [text]


@given(st.text(ALPHABET + "طظطظ  ،؟.!😂", max_size=30))
def test_arabic_is_never_repaired(text):
    assert repair_encoding(f"كلام {text} عادي") == f"كلام {text} عادي"


@pytest.mark.parametrize(
    "garbled",
    [
        TEXT.encode("ascii", "replace").decode(),
        TEXT.encode().decode("cp1252", "ignore"),
        TEXT.encode().decode("cp1256").replace("„", "?"),
    ],
    ids=["question marks", "windows-1252", "windows-1256"],
)
def test_irreparable_text_is_reported(garbled):
    posts, (problem,) = parse_file("p.csv", make_csv([["n", "text"], [1, garbled]]))
    assert posts == [] and "garbled" in problem
