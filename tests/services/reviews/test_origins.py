import csv
import io

import pytest

from kelma.db.engine import transaction
from kelma.db.tables.terms import terms
from kelma.formats.lexicon import read_word_list
from kelma.formats.term_export import Entry, serialize_entry
from kelma.services.reviews.entries import update_entry
from tests.support.exports import cast_vote, export_bytes, export_entries
from tests.support.factories import add_labelled_posts, get_term_id
from tests.support.post_files import make_csv, make_memory_file


@pytest.fixture
def loan_id(reviewer):
    add_labelled_posts(["هنج"], ranked=False)
    cast_vote(reviewer, "هنج", "novel")
    with transaction() as db:
        db.execute(terms.update().values(suggested_origin="English: hang"))
    return get_term_id("هنج")


def export_origin():
    (row,) = csv.DictReader(io.StringIO(export_bytes("csv").decode("utf-8-sig"), newline=""))
    return row["origin"], row["origin_by"]


def read_edited_row(origin_by, cells):
    """Return the fields that an import writes for an exported origin whose `cells` were edited."""
    record = serialize_entry(Entry("t1", "هنج", "هنج", origin="English: hang", origin_by=origin_by), False) | cells
    names = ("term", "register", "origin", "origin_by", "as_exported")
    (row,) = read_word_list(make_memory_file("terms.csv", make_csv([names, [record[name] or "" for name in names]])))
    return row.written, row.edited


def test_suggestion_is_the_models_until_reviewer_keeps_it(loan_id, reviewer):
    assert export_origin() == ("English: hang", "model")
    update_entry(reviewer, loan_id, {"origin": "English: hang"})
    assert export_origin() == ("English: hang", "reviewer")


def test_term_that_is_not_novel_exports_no_suggestion(loan_id, reviewer):
    cast_vote(reviewer, "هنج", "name")
    assert [entry["origin"] for entry in export_entries()] == [None]


def test_tbx_has_register_and_origin_as_notes(loan_id, reviewer):
    update_entry(reviewer, loan_id, {"register": "slang"})
    content = export_bytes("tbx").decode()
    assert "<note>register: slang</note>" in content
    assert "<note>origin: English: hang; origin_by: model</note>" in content


@pytest.mark.parametrize(
    ("origin_by", "cells", "expected"),
    [
        ("model", {}, ({}, [])),
        ("model", {"origin_by": "reviewer"}, ({"origin": "English: hang"}, ["origin"])),
        ("model", {"origin": "English: hung"}, ({"origin": "English: hung"}, ["origin"])),
        ("model", {"origin": ""}, ({"origin": "-"}, ["origin"])),
        ("model", {"register": "slang"}, ({"register": "slang"}, ["register"])),
        ("reviewer", {}, ({"origin": "English: hang"}, [])),
        ("reviewer", {"origin": ""}, ({"origin": None}, ["origin"])),
    ],
)
def test_import_takes_origin_only_from_reviewer(origin_by, cells, expected):
    assert read_edited_row(origin_by, cells) == expected


def test_import_reads_export_from_before_origins():
    checksums = serialize_entry(Entry("t1", "هنج", "هنج"), False)["as_exported"].split("-")[:11]
    content = make_csv([["term", "register", "as_exported"], ["هنج", "slang", "-".join(checksums)]])
    (row,) = read_word_list(make_memory_file("terms.csv", content))
    assert (row.written, row.edited) == ({"register": "slang"}, ["register"])
