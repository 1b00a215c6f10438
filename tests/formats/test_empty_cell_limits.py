"""A file that is mostly blank lines or missing cells is rejected early, and an ordinary sparse one is read."""

import pytest

from tests.support.post_files import make_workbook, parse_file, parse_texts

WIDE_HEADER = "text" + "," * 16_383 + "\n"


@pytest.fixture(autouse=True)
def small_budget(monkeypatch):
    """A budget of 10,000 blank lines, so that each file is small."""
    monkeypatch.setattr("kelma.formats.empty_cell_limits.INITIAL_BUDGET_CELLS", 200_000)


def get_last_problem(name, content):
    return str(parse_file(name, content)[1][-1:])


@pytest.mark.parametrize(
    ("name", "first_line", "blank_line"),
    [
        ("p.txt", "كلام\n", "\n"),
        ("p.txt", "كلام\n", " \t\n"),
        ("p.txt", "كلام\n", "```\n"),
        ("p.csv", "id,text\n", "\n"),
        ("p.csv", "id,text\n", ",\n"),
        ("p.csv", "id,text\n", '"",""\n'),
        ("p.csv", 'id,text\n1,"', "\n"),
        ("p.jsonl", '{"text": "كلام"}\n', "\n"),
        ("p.json", '[{"text": "كلام"}\n', "\n"),
    ],
)
def test_excess_of_blank_lines_is_rejected(name, first_line, blank_line):
    assert "blank" in get_last_problem(name, first_line + blank_line * 11_000)


def test_blank_lines_are_counted_across_posts():
    assert "blank" in get_last_problem("p.txt", ("كلام" + "\n" * 1000) * 12)


def test_double_spaced_file_is_read():
    assert len(parse_texts("p.txt", "كلام\n\n\n" * 11_000)) == 11_000


def test_short_rows_under_a_wide_header_are_rejected():
    assert "blank" in get_last_problem("p.csv", WIDE_HEADER + "كلام\n" * 100)


def test_short_rows_under_an_ordinary_header_are_read():
    assert len(parse_texts("p.csv", "text" + "," * 200 + "\n" + "كلام\n" * 2000)) == 2000


def test_workbook_rows_with_a_distant_cell_are_rejected():
    rows = [["text"], *[["كلام", *[None] * 5000, " "]] * 100]
    assert "blank" in get_last_problem("p.xlsx", make_workbook(posts=rows))


def test_blank_rows_are_counted_across_sheets(monkeypatch):
    monkeypatch.setattr("kelma.formats.empty_cell_limits.INITIAL_BUDGET_CELLS", 20_000)
    rows = [["text"], *[[]] * 4000, ["كلام"]]
    assert "blank" in get_last_problem("p.xlsx", make_workbook(first=rows, second=rows, third=rows))
