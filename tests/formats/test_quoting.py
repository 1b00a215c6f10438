import pytest

from tests.support.post_files import get_notes, make_csv, parse_file, parse_texts

TEXTS = ["الدنيا حر موت النهارده", "حد يعرف مطعم حلو", "الماتش كان ممل جدا", "انا زهقت من الزحمة"]
STRAY_TEXTS = [f'"{TEXTS[0]}', f'{TEXTS[1]}"', *TEXTS[2:]]


def make_unquoted_csv(columns):
    return "".join(",".join(cells) + "\n" for cells in [columns, *zip(*columns.values(), strict=True)])


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("p.tsv", 'id\ttext\n1\t"واحد\n2\tاتنين"\n3\tتلاتة', ['"واحد', 'اتنين"', "تلاتة"]),
        ("p.csv", 'text,label\n"واحد,a\nاتنين,b\n\nتلاتة",c', ['"واحد', "اتنين", 'تلاتة"']),
        ("p.tsv", 'id\ttext\n1\t"واحد\nواتنين\tكمان"', ["واحد\nواتنين\tكمان"]),
        ("p.csv", 'id,text\n1,"قال "لا", ومشي"\n2,""اه" قالها"', ['قال "لا", ومشي', '"اه" قالها']),
        ("p.csv", 'text;n\n"قال; "خلاص"";1\n"شاشة 5" حلوة";2', ['قال; "خلاص"', 'شاشة 5" حلوة']),
        ("p.csv", 'id,text\n1,"قال \\"لا\\" ومشي"', ['قال "لا" ومشي']),
        ("p.tsv", 'id\ttext\n1\t"اه" ولا "لا"', ['"اه" ولا "لا"']),
    ],
    ids=["stray", "stray in csv", "valid", "inner", "inner at end", "backslash", "two quotations"],
)
def test_unescaped_quotes_stay_in_their_row(name, content, expected):
    assert parse_texts(name, content) == expected


@pytest.mark.parametrize(
    "columns",
    [
        {"text": STRAY_TEXTS, "label": ["pos", "neg", "neu", "neg"]},
        {"label": ["سلبي", "ايجابي", "ايجابي", "سلبي"], "text": STRAY_TEXTS},
        {"date": [f"2024-01-{day}" for day in range(21, 25)], "text": STRAY_TEXTS, "author": list("abcd")},
        {"text": STRAY_TEXTS, "label": list("1010")},
        {"id": list("1234"), "text": STRAY_TEXTS},
        {"text": [*STRAY_TEXTS[:3], 'قال "لا" ومشي']},
    ],
    ids=[
        "labels",
        "arabic labels",
        "dates and authors",
        "numeric labels",
        "row numbers",
        "other bare quotes",
    ],
)
def test_stray_quotes_do_not_join_unnumbered_rows(columns):
    assert parse_texts("p.csv", make_unquoted_csv(columns)) == columns["text"]


def test_invalid_row_between_stray_quotes_costs_only_that_row():
    texts = [f'"{TEXTS[0]}', "اه,طبعا", *TEXTS[1:3], f'{TEXTS[3]}"']
    posts, (problem,) = parse_file("p.csv", make_unquoted_csv({"text": texts, "label": list("ababa")}))
    assert [post.text for post in posts] == [texts[0], *texts[2:]] and "line 3: It has more cells" in problem


@pytest.mark.parametrize(
    "text", ["سطر, وكلام\nتاني, وكلام\nتالت", "سطر,\nتاني,\nتالت", "سعره 1,500\nوغالي", "اه,طبعا\nلا"]
)
def test_quoted_text_keeps_its_commas_and_line_breaks(text):
    rows = [["text", "rating"], [text, 1], *zip(TEXTS, range(2, 6), strict=True)]
    assert parse_texts("p.csv", make_csv(rows)) == [text, *TEXTS]


@pytest.mark.parametrize(
    "columns", [{"text": STRAY_TEXTS}, {"text": STRAY_TEXTS, "author": ["اسم أول", "اسم تاني", "تالت", "رابع"]}]
)
def test_quotes_with_two_readings_are_reported(columns):
    assert "between quotes: 1. The first is at line 2." in get_notes("p.csv", make_unquoted_csv(columns))
