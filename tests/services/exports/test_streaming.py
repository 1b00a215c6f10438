import csv
import io
from datetime import UTC, date, datetime

import openpyxl
import pytest
from click.testing import CliRunner
from lxml import etree

from kelma.cli import main
from kelma.cli.commands.export import write_output
from kelma.errors import KelmaError
from kelma.formats.posts import ReadOptions
from kelma.records import Post
from kelma.services.exports.streaming import ExportSelection, export_terms, export_tokens
from kelma.services.posts.editing import delete_post
from kelma.services.posts.imports import import_files, remove_import
from kelma.services.posts.ingest import ingest_posts
from kelma.services.reviews.decisions import undo_change
from kelma.services.reviews.entries import pick_example, update_entry
from kelma.services.reviews.variants import merge_terms
from tests.support.exports import add_new_sense, cast_vote, export_bytes, export_entries, export_token_rows
from tests.support.factories import (
    NOVEL_EVIDENCE,
    add_labelled_posts,
    get_term_id,
    label_queued_posts,
    make_posts,
    update_rankings,
)
from tests.support.post_files import make_memory_file

MIXED_TEXT = "@user_9 زغبوط👩‍💻 ok 3.5، #يوم_حلو 01012345678"
EARLY_TIMESTAMP = datetime(2020, 1, 1, tzinfo=UTC)


def get_export_timestamp():
    return export_terms("jsonl", ExportSelection()).as_of


def test_entry_has_counts_first_use_and_reviewed_fields(stream, reviewer):
    (picked_post_id,) = add_labelled_posts(["ده زغبوط خالص"], evidence={"زغبوط": NOVEL_EVIDENCE})
    cast_vote(reviewer, "زغبوط", "novel", note="من الألعاب")
    update_entry(reviewer, get_term_id("زغبوط"), {"headword": "زَغبوط", "gloss": "a mess"})
    pick_example(reviewer, get_term_id("زغبوط"), picked_post_id, 1)
    novel_entry, _ = export_entries()
    expected = {"headword": "زَغبوط", "variants": ["زغبوط", "الزغبوط"], "uses": 7, "authors": 7, "gloss": "a mess"}
    expected |= {"label": "novel", "labelled_by": "reviewer", "notes": ["من الألعاب"]}
    assert novel_entry.items() >= expected.items()
    expected_first_use = {
        "text": stream[0].text,
        "date": "2024-01-01",
        "url": "https://x.com/i/status/0",
        "source": "api",
    }
    assert novel_entry["first_seen"] == expected_first_use
    assert [len(novel_entry["examples"]), novel_entry["examples"][0]["text"]] == [3, "ده زغبوط خالص"]


def test_undecided_entry_has_model_label_and_correction(stream):
    _, entry = export_entries()
    assert (entry["label"], entry["labelled_by"], entry["correction"]) == ("misspelled", "model", "مشروع")


def test_export_applies_queue_filters(stream, reviewer):
    def list_exported_terms(**options):
        return [entry["term"] for entry in export_entries(**options)]

    assert list_exported_terms(accepted=True) == []
    cast_vote(reviewer, "زغبوط", "novel")
    assert (
        list_exported_terms(accepted=True)
        == list_exported_terms(where={"verdict": "novel"})
        == list_exported_terms(where={"until": date(2024, 1, 2)})
        == ["زغبوط"]
    )
    assert (
        list_exported_terms(where={"queue": "misspelled"})
        == list_exported_terms(where={"undecided": True})
        == ["مشتروع"]
    )
    assert [row["id"] for row in export_token_rows(accepted=True, where={"since": date(2024, 1, 6)})] == [stream[5].id]


@pytest.fixture
def sense_posts():
    return make_posts("سحلة", 6)


@pytest.fixture
def sense_ids(reviewer, sense_posts):
    """The ids of two accepted senses, with two and three uses, and of one dismissed sense."""
    post_ids = add_labelled_posts(sense_posts)
    sense_ids = [add_new_sense("سحلة", group) for group in (post_ids[:2], post_ids[2:5], post_ids[5:])]
    for sense_id, verdict in zip(sense_ids, ["new_meaning", "new_meaning", "normal"], strict=True):
        cast_vote(reviewer, "سحلة", verdict, sense_id)
    return sense_ids


def get_removal_flags(since, key="term", **options):
    """Return the `removed` flag of each entry that changed after `since`, by its field `key`."""
    return {entry[key]: entry["removed"] for entry in export_entries(where={"changed_since": since}, **options)}


def test_each_accepted_sense_has_separate_entry(reviewer, sense_posts, sense_ids):
    update_entry(reviewer, get_term_id("سحلة"), {"definition": "شغل متعب"}, sense_ids[0])
    entries = export_entries(accepted=True)
    assert [(entry["uses"], entry["definition"]) for entry in entries] == [(2, "شغل متعب"), (3, None)]
    assert {example["text"] for example in entries[0]["examples"]} == {post.text for post in sense_posts[:2]}


def test_incremental_export_removes_dismissed_sense(reviewer, sense_ids):
    kept_entry, dismissed_entry = export_entries(accepted=True)
    since = get_export_timestamp()
    cast_vote(reviewer, "سحلة", "normal", sense_ids[1])
    removal_flags = get_removal_flags(since, "id", accepted=True)
    assert (removal_flags[kept_entry["id"]], removal_flags[dismissed_entry["id"]]) == (False, True)


def test_incremental_export_reports_vote_and_undo(stream, reviewer):
    since = get_export_timestamp()
    assert get_removal_flags(since) == {}
    cast_vote(reviewer, "زغبوط", "novel")
    assert get_removal_flags(since, accepted=True) == {"زغبوط": False}
    since = get_export_timestamp()
    undo_change(reviewer)
    assert get_removal_flags(since, accepted=True) == {"زغبوط": True}


def test_incremental_export_removes_merged_and_deleted_terms(stream, reviewer):
    add_labelled_posts(make_posts("قرمشل", 4), evidence={"قرمشل": NOVEL_EVIDENCE})
    since = get_export_timestamp()
    merge_terms(reviewer, get_term_id("قرمشل"), get_term_id("زغبوط"))
    for post in stream[6:]:
        delete_post("api", post.id)
    update_rankings()
    assert get_removal_flags(since) == {"زغبوط": False, "قرمشل": True, "[deleted]": True}


def test_incremental_token_export_reports_decisions_and_deletions(stream, reviewer):
    record = import_files("p", [make_memory_file("p.txt", "ده زغبوط")], ReadOptions())
    label_queued_posts({"زغبوط": NOVEL_EVIDENCE})
    imported_id, since = export_token_rows()[-1]["id"], get_export_timestamp()
    assert export_token_rows(where={"changed_since": since}) == []
    cast_vote(reviewer, "مشتروع", "normal")
    delete_post("api", stream[0].id)
    remove_import(record.id)
    expected_removals = {stream[0].id: True, imported_id: True}
    for every_post in (True, False):
        rows = export_token_rows(where={"changed_since": since}, every_post=every_post)
        assert {row["id"]: row["removed"] for row in rows} == expected_removals | {
            post.id: not every_post for post in stream[6:]
        }


def test_token_export_includes_non_arabic_tokens_with_offsets(database):
    add_labelled_posts([MIXED_TEXT], evidence={"زغبوط": NOVEL_EVIDENCE})
    (row,) = export_token_rows()
    assert row["tokens"] == ["@USER", "زغبوط", "👩‍💻", "ok", "3.5", "،", "#", "يوم", "_", "حلو", "<PHONE>"]
    assert [row["text"][start:end] for start, end in zip(row["starts"], row["ends"], strict=True)] == row["tokens"]


def test_token_export_applies_decisions(reviewer):
    add_labelled_posts([MIXED_TEXT], evidence={"زغبوط": NOVEL_EVIDENCE})
    cast_vote(reviewer, "زغبوط", "misspelled", correction="زي بعض")
    (row,) = export_token_rows()
    assert (row["labels"][:3], row["labelled_by"][:2]) == (["other", "misspelled", "other"], ["", "reviewer"])
    assert "\nزغبوط\tmisspelled\tزي_بعض\treviewer\n👩‍💻\tother\t_\t_\n" in export_bytes("conll", export_tokens).decode()


def test_token_export_includes_unflagged_post_only_on_request(database):
    add_labelled_posts(["كلام عادي"])
    assert export_token_rows() == []
    assert [row["text"] for row in export_token_rows(every_post=True)] == ["كلام عادي"]


def decode_export(format, content):
    if format != "xlsx":
        return content.decode()
    return str(list(openpyxl.load_workbook(io.BytesIO(content)).active.values))


def test_personal_data_is_exported_only_on_request(stream):
    post = Post(
        "زغبوط @friend_1 ٠١٠١٢٣٤٥٦٧٨", "own", "the_author", EARLY_TIMESTAMP, url="https://example.org/the_author/1"
    )
    add_labelled_posts([post], evidence={"زغبوط": NOVEL_EVIDENCE})
    formats = [(export_terms, name) for name in ("csv", "xlsx", "jsonl", "tbx")]
    for export_function, format in [*formats, (export_tokens, "jsonl"), (export_tokens, "conll")]:
        for is_requested in (False, True):
            text = decode_export(
                format, export_bytes(format, export_function, authors=is_requested, unmasked=is_requested)
            )
            for personal_value in ("the_author", "friend_1", "١٢٣٤٥"):
                assert (personal_value in text) == is_requested, (format, personal_value)


def test_spreadsheet_cells_are_never_formulas(stream, reviewer):
    add_labelled_posts([Post("=1+1 زغبوط;=2 \x0b", created_at=EARLY_TIMESTAMP)], evidence={"زغبوط": NOVEL_EVIDENCE})
    update_entry(reviewer, get_term_id("زغبوط"), {"gloss": "<r><t>a</t></r>", "definition": "-2"})
    table = export_bytes("csv")
    row = next(csv.DictReader(io.StringIO(table.decode("utf-8-sig"), newline="")))
    assert table.startswith(b"\xef\xbb\xbf")
    assert (row["first_seen_text"], row["definition"]) == ("'=1+1 زغبوط;'=2 \x0b", "'-2")
    cells = list(openpyxl.load_workbook(io.BytesIO(export_bytes("xlsx"))).active.rows)[1]
    assert {cell.data_type for cell in cells} == {"s", "n"}
    assert {"-2", "<r><t>a</t></r> ", 7} <= {cell.value for cell in cells}


def test_tbx_has_concept_per_entry_and_section_per_language(stream, reviewer):
    add_labelled_posts([Post("<b> زغبوط \x0b", created_at=EARLY_TIMESTAMP)], evidence={"زغبوط": NOVEL_EVIDENCE})
    entry_fields = {
        "part_of_speech": "interjection",
        "definition": "فوضى",
        "standard_equivalent": "فوضى",
        "gloss": "mess",
    }
    update_entry(reviewer, get_term_id("زغبوط"), entry_fields)
    root = etree.fromstring(export_bytes("tbx"))

    def select_xpath(path):
        return root.xpath(f"/t:tbx/t:text/t:body/{path}", namespaces={"t": "urn:iso:std:iso:30042:ed-2"})

    assert select_xpath("t:conceptEntry[1]/t:langSec/@xml:lang") == ["arz", "ar", "en"]
    assert select_xpath("t:conceptEntry/t:langSec[1]/t:termSec/t:term/text()") == [
        "زغبوط",
        "الزغبوط",
        "مشتروع",
        "مشروع",
    ]
    assert select_xpath("/t:termNote[@type='partOfSpeech']/text()") == ["other"]
    assert select_xpath("/t:termSec/t:descripGrp/t:descrip[@type='context']/text()")[0] == "<b> زغبوط \ufffd"


def run_export_command(output_path):
    return CliRunner().invoke(main, ["export", "terms", "--queue", "novel", "--output", str(output_path)])


def test_api_and_command_export_same_file(stream, call_api, tmp_path):
    response = call_api("GET", "/exports/terms?format=csv&queue=novel", role="viewer")
    run_export_command(output_path := tmp_path / "t.csv")
    assert response.data == output_path.read_bytes()
    assert "زغبوط" in response.text


def test_api_and_command_report_backlog(stream, call_api, tmp_path):
    ingest_posts([{"text": "لسه مستني"}])
    assert call_api("GET", "/exports/terms", role="viewer", buffered=True).headers["Kelma-Backlog"] == "1"
    assert "1 posts wait" in run_export_command(tmp_path / "t.csv").stderr


@pytest.mark.parametrize(
    ("query", "expected_status"),
    [
        ("tokens?all=true", 200),
        ("tokens?authors=true", 403),
        ("tokens?format=csv", 422),
        ("terms?format=tbx&accepted=true", 422),
    ],
)
def test_api_validates_export_options(stream, call_api, query, expected_status):
    assert call_api("GET", f"/exports/{query}", role="viewer", buffered=True).status_code == expected_status


def test_failed_export_keeps_existing_file_and_leaves_no_temporary_file(tmp_path):
    def iter_chunks_then_fail():
        yield b"half"
        raise KelmaError("The database connection was lost.")

    (path := tmp_path / "t.csv").write_bytes(b"old")
    with pytest.raises(KelmaError):
        write_output(iter_chunks_then_fail(), str(path))
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"old")


def test_export_to_missing_directory_raises(tmp_path):
    with pytest.raises(KelmaError, match="No such file or directory"):
        write_output([b""], str(tmp_path / "missing" / "t.csv"))
