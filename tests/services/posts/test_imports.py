import json
import subprocess
import sys
from datetime import UTC, date, datetime

import pytest
from click.testing import CliRunner

from kelma.cli import main
from kelma.db.engine import transaction
from kelma.db.posts.storage import find_post
from kelma.db.terms.queries import get_term
from kelma.errors import Conflict, KelmaError, NotFound
from kelma.formats.posts import ReadOptions
from kelma.services.posts.editing import delete_post, edit_post
from kelma.services.posts.import_parser import preview_file
from kelma.services.posts.imports import import_files, list_imports, move_import, remove_import
from kelma.services.system.settings import set_period_dates
from kelma.services.system.status import get_status
from kelma.terms.ranking.periods import PeriodDates
from tests.support.factories import get_term_id, label_queued_posts, update_rankings
from tests.support.imports import import_content
from tests.support.post_files import IDS, TEXTS, make_csv, make_json_lines, make_memory_file, make_workbook, parse_posts

PARTLY_DATED_CSV = "text,date\nهبد قديم,\nهبد جديد,2024-05-01"
FILE_DATE = datetime(2021, 1, 1, tzinfo=UTC)


def get_ranked_term(word):
    label_queued_posts()
    update_rankings()
    with transaction() as db:
        return get_term(db, get_term_id(word))


def test_import_counts_include_every_row(database):
    record = import_content(
        "p.csv", make_csv([["id", "text"], [1, "هبد"], [1, "هبد"], [2, ""], [3, "hello"], [4, "كلام"]])
    )
    assert (record.row_count, record.added, record.repeated, record.rejected, record.not_arabic) == (5, 2, 1, 1, 1)
    (stored_record,) = list_imports()
    assert (stored_record.row_count, stored_record.problems) == (5, ["p.csv, line 4: Its text is empty."])
    assert stored_record.finished_at


def test_reimport_adds_only_new_rows(database):
    import_content("p.txt", "\n".join(TEXTS[:2]))
    assert [import_content("copy.txt", "\r\n".join(TEXTS)).added for _ in range(2)] == [1, 0]
    assert [(record.added, record.repeated) for record in list_imports()] == [(0, 3), (1, 2), (2, 0)]


def test_deletion_does_not_block_same_row_id_in_another_file(database):
    first_file, second_file = (make_csv([["id", "text"], [1, text]]) for text in TEXTS[:2])
    import_content("p.csv", first_file, source="forum")
    delete_post("forum", parse_posts("p.csv", first_file)[0].id)
    assert [import_content("p.csv", content, source="forum").added for content in (second_file, first_file)] == [1, 0]


@pytest.mark.parametrize("rounded_id", ["1.86E+18", "1860000000000000000", "1860000000000000256", 1.86e18])
def test_rows_with_rounded_ids_are_all_imported(database, rounded_id):
    rows = [["id", "text"], *([rounded_id, text] for text in TEXTS)]
    file = ("p.csv", make_csv(rows)) if isinstance(rounded_id, str) else ("p.xlsx", make_workbook(s=rows))
    assert [import_content(*file).added for _ in range(2)] == [3, 0]


def test_tweet_in_three_formats_is_deduplicated(database):
    import_content("a.jsonl", make_json_lines([{"id_str": IDS[0], "full_text": "هبد &amp; كلام كتير https://t.co/a"}]))
    import_content("b.csv", make_csv([["tweet_id", "tweet"], [IDS[0], "هبد &amp; كلام كتير"]]))
    import_content("c.jsonl", make_json_lines([{"id_str": IDS[0], "text": "هبد &amp; كلا…"}]))
    assert get_ranked_term("هبد").uses == 1


def test_reimport_does_not_duplicate_edited_post(database):
    import_content("p.txt", "هبد")
    edit_post("file", parse_posts("p.txt", "هبد")[0].id, {"text": "كلام"})
    assert import_content("p.txt", "هبد").added == 0


def test_file_date_is_assigned_only_to_undated_rows(database):
    import_content("p.csv", PARTLY_DATED_CSV, date=FILE_DATE)
    with transaction() as db:
        years = [find_post(db, "file", post.id).created_at.year for post in parse_posts("p.csv", PARTLY_DATED_CSV)]
    assert years == [2021, 2024]


def test_file_date_does_not_set_first_seen(database):
    import_content("p.csv", PARTLY_DATED_CSV, date=FILE_DATE)
    assert get_ranked_term("هبد").first_seen.year == 2024


def test_reimport_with_different_file_date_adds_nothing(database):
    import_content("p.csv", PARTLY_DATED_CSV, date=FILE_DATE)
    assert import_content("p.csv", PARTLY_DATED_CSV, date=FILE_DATE.replace(year=2022)).added == 0


def test_future_file_date_is_rejected(database):
    with pytest.raises(KelmaError, match="and today"):
        import_content("p.csv", PARTLY_DATED_CSV, date=FILE_DATE.replace(year=9021))


def test_file_date_assigns_baseline_rows_to_dated_reference(database):
    import_content("dated.txt", "هبد قديم", baseline=True, date=datetime(2019, 1, 1, tzinfo=UTC))
    import_content("undated.txt", "هبد تاني", baseline=True)
    set_period_dates(PeriodDates(reference_start=date(2018, 1, 1), reference_end=date(2020, 1, 1)))
    update_rankings()
    assert (get_ranked_term("هبد").baseline_uses, get_ranked_term("هبد").reference_uses) == (2, 1)


def test_undated_row_does_not_set_first_seen(database):
    import_content("p.txt", "هبد قديم")
    assert get_ranked_term("هبد").first_seen is None
    import_content("p.csv", "text,date\nهبد جديد,2024-05-01")
    assert get_ranked_term("هبد").first_seen.year == 2024


def get_use_counts(word):
    term = get_ranked_term(word)
    return term.uses, term.baseline_uses


def test_moving_import_moves_its_counts(database):
    import_content("other.txt", "هبد تاني")
    record = import_content("p.txt", "\n".join(TEXTS))
    assert get_use_counts("هبد") == (2, 0)
    assert (move_import(record.id, True), get_use_counts("هبد"), list_imports()[0].baseline) == (3, (1, 1), True)
    assert (move_import(record.id, False), get_use_counts("هبد")) == (3, (2, 0))


def test_removing_import_subtracts_its_counts(database):
    import_content("other.txt", "هبد تاني")
    record = import_content("p.txt", "\n".join(TEXTS))
    assert get_use_counts("هبد") == (2, 0)
    assert (remove_import(record.id), get_use_counts("هبد"), len(list_imports())) == (3, (1, 0), 1)


def test_removed_file_can_be_reimported_under_new_id(database):
    record = import_content("p.txt", "\n".join(TEXTS))
    remove_import(record.id)
    assert import_content("p.txt", "\n".join(TEXTS)).added == 3
    with pytest.raises(NotFound):
        remove_import(record.id)


@pytest.fixture
def single_post_batches(monkeypatch):
    monkeypatch.setattr("kelma.services.posts.imports.BATCH_SIZE_CHARACTERS", 1)


def test_removal_stops_running_import(database, single_post_batches):
    file = make_memory_file(
        "p.jsonl", make_json_lines([*({"text": f"كلام {index}"} for index in range(3)), {}, {"text": "كلام"}])
    )
    with pytest.raises(Conflict):
        import_files("p", [file], ReadOptions(), report_problem=lambda problem: remove_import(list_imports()[0].id))
    assert (list_imports(), get_status().queued) == ([], 0)


def test_interrupted_import_keeps_committed_batches_and_counts(database, single_post_batches):
    def raise_interrupt(problem):
        if problem.location == "line 6":
            raise KeyboardInterrupt

    rows = [{"text": f"كلام {index}"} for index in range(3)]
    file = make_memory_file("p.jsonl", make_json_lines([{}, *rows, {"text": "English"}, {}]))
    with pytest.raises(KeyboardInterrupt):
        import_files("p", [file], ReadOptions(), report_problem=raise_interrupt)
    [record] = list_imports()
    assert (record.added, record.rejected, record.not_arabic, len(record.problems)) == (3, 1, 0, 1)
    assert record.finished_at and get_status().queued == 3


def test_api_moves_import(call_api):
    record = import_content("p.txt", "هبد")
    response = call_api("POST", f"/imports/{record.id}/move", {"to": "baseline"}, content_type="application/json")
    assert response.json == {"moved": 1}
    assert [item["baseline"] for item in call_api("GET", "/imports").json["imports"]] == [True]


def test_api_removes_import_only_for_admin(call_api):
    path = f"/imports/{import_content('p.txt', 'هبد').id}"
    assert [call_api("DELETE", path, role=role).status_code for role in ("viewer", "admin", "admin")] == [403, 204, 404]


def test_preview_returns_first_posts_and_problems():
    result = preview_file(
        make_memory_file("p.jsonl", make_json_lines([{}, *({"text": text} for text in TEXTS)])), ReadOptions(), limit=2
    )
    assert ([post.text for post in result.posts], [problem.location for problem in result.problems]) == (
        TEXTS[:2],
        ["line 1"],
    )


@pytest.mark.parametrize(
    ("content", "expected_exit_code"), [("text\nهبد", 0), ("id,text\n1,هبد\n2,", 3), ("a,b\n1,2", 1)]
)
def test_exit_code_reports_rejected_rows_and_unreadable_files(tmp_path, content, expected_exit_code):
    (tmp_path / "p.csv").write_text(content)
    (tmp_path / ".hidden.csv").write_text("a,b\n1,2")
    assert CliRunner().invoke(main, ["ingest", str(tmp_path), "--dry-run"]).exit_code == expected_exit_code


def test_dry_run_reads_stdin_without_importing_heavy_modules():
    script = (
        "import atexit, sys; from kelma.cli import main; heavy = {'sqlalchemy', 'celery', 'torch'};"
        "atexit.register(lambda: print(heavy & set(sys.modules), file=sys.stderr)); main()"
    )
    command = [sys.executable, "-c", script, "ingest", "-", "--dry-run"]
    result = subprocess.run(command, input=make_workbook(s=[["text"], ["هبد"]]), capture_output=True, check=True)
    assert json.loads(result.stdout)["text"] == "هبد" and result.stderr.endswith(b"set()\n")


@pytest.mark.e2e
@pytest.mark.system
def test_ingest_command_labels_posts_and_prints_escaped_summary(database, tmp_path):
    (path := tmp_path / "p\x1b[31m.txt").write_text("\n".join(TEXTS))
    result = CliRunner().invoke(main, ["ingest", str(path), "--wait"])
    assert result.exit_code == 0 and "3 read, 3 added" in result.stderr and "\x1b" not in result.stderr
    assert get_status().done == 3


def test_imports_list_command_shows_corpus(database):
    import_content("p.txt", "هبد")
    assert "\tstream\t" in CliRunner().invoke(main, ["imports", "list"]).stdout


def test_imports_remove_command_requires_confirmation(database):
    record = import_content("p.txt", "\n".join(TEXTS))
    label_queued_posts()
    assert CliRunner().invoke(main, ["imports", "remove", str(record.id)], input="n\n").exit_code == 1
    assert get_status().done == 3
