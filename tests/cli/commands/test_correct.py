"""The `kelma correct` command. Most tests replace the model with a table of typos."""

import csv
import gzip
import io
import json
import re
import zipfile
from datetime import date

import openpyxl
import pyarrow
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from kelma.cli import main
from kelma.db.tables.terms import terms
from kelma.words.edits import Edit, apply_edits
from tests.support.factories import add_labelled_posts, get_term_id
from tests.support.stored_decisions import set_verdict

TYPO, WORD = "المشتروع", "المشروع"
# In these templates, {0} is corrected and {1} is not.
TEXT_FILES = {
    "quoted.csv": 'id,text,note\r\n007,"خلصنا {0}، و""{0}""\r\nتاني {0}",{1}\r\n\r\n2,,x\r\n"3", {0} حلو ,y',
    "titled.csv": "Report;;\ncopy;stars;text\n{1} حلو;5;{0} حلو\n",
    "headerless.tsv": "pos\tخلصنا {0} بتاع التخرج\nneg\tمش عاجبني {0} ده خالص\n",
    "plain.txt": "\ufeffخلصنا {0} 😍  بتاع\n\n  {0}\nno Arabic\n",
    "lines.jsonl": '{{"copy":"{1} حلو", "text" : "{0} حلو","n":1.50}}\n\n{{"text": null}}\n',
    "nested.json": '{{"posts": [\n {{"comments": [{{"text": "فين {0}"}}], "text": "خلصنا \\"{0}\\""}}]}}',
    "columns.json": '{{"text":{{"0":"خلصنا {0}","1":"حلو"}},"stars":{{"0":5,"1":4}}}}',
    "telegram.json": '{{"messages": [{{"type": "message", "from_id": "u1", "from": "{1}", '
    '"text": ["خلصنا {0} ", {{"type": "bold", "text": "{0} ده"}}]}}]}}',
    "chat.txt": "1/2/24, 10:00 - {1}: خلصنا @\u2068{1}\u2069 {0}\r\nو {0}\r\n1/2/24, 10:01 - Ali: <Media omitted>\r\n",
}


def correct_typos(texts):
    return [apply_edits(text, [Edit(*match.span(), WORD, 0.95) for match in re.finditer(TYPO, text)]) for text in texts]


def run_correct(*arguments, corrector=correct_typos, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("kelma.cli.commands.correct._load_corrector", lambda *_: corrector)
        return CliRunner().invoke(main, ["correct", *map(str, arguments)], catch_exceptions=False, **options)


def write_file(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.fixture
def posts_path(tmp_path):
    return write_file(tmp_path / "posts.csv", f"stars,text\n5,خلصنا {TYPO}\n4,\n")


@pytest.mark.parametrize("name", TEXT_FILES)
def test_only_corrected_words_change(tmp_path, name):
    result = run_correct(write_file(tmp_path / name, TEXT_FILES[name].format(TYPO, TYPO)))
    assert (result.exit_code, result.stdout_bytes.decode()) == (0, TEXT_FILES[name].format(WORD, TYPO))


@pytest.mark.parametrize("encoding", ["cp1256", "utf-16", "utf-8-sig"])
def test_encoding_is_kept(tmp_path, encoding):
    content = "id,text\n1,خلصنا {} بتاع التخرج والحمد لله على كل حال\n"
    path = write_file(tmp_path / "posts.csv", content.format(TYPO).encode(encoding))
    assert run_correct(path).stdout_bytes == content.format(WORD).encode(encoding)


@settings(max_examples=25)
@given(st.lists(st.lists(st.sampled_from([TYPO, "حلو", '"', ",", "\n", " ", "\\", "a"])).map("".join), max_size=3))
def test_csv_cells_survive_any_quoting(texts):
    def encode_table(word):
        table = io.StringIO()
        rows = ([index, text, text.replace(TYPO, word)] for index, text in enumerate(texts))
        csv.writer(table).writerows([["id", "copy", "text"], *rows])
        return table.getvalue().encode()

    assert run_correct("-", input=encode_table(TYPO)).stdout_bytes == encode_table(WORD)


def test_long_json_line_keeps_its_escapes(tmp_path, monkeypatch):
    monkeypatch.setattr("kelma.formats.rewriting.json_strings.CHUNK_LENGTH", 50)

    def encode_posts(word):
        return json.dumps([{"copy": f'{TYPO} "{index}",', "text": f'{word} "{index}",'} for index in range(30)])

    assert run_correct(write_file(tmp_path / "posts.json", encode_posts(TYPO))).stdout == encode_posts(WORD)


def test_workbook_keeps_types_styles_formulas_and_other_sheets(tmp_path):
    workbook = openpyxl.Workbook()
    for row in (["copy", "date", "text", "sum"], [], [f"{TYPO} <&>", date(2024, 1, 2), f"{TYPO} <&>", "=1+1"]):
        workbook.active.append(row)
    workbook.active["C3"].font = openpyxl.styles.Font(bold=True)
    workbook.create_sheet("Notes").append([TYPO])
    workbook.save(tmp_path / "in.xlsx")
    run_correct(tmp_path / "in.xlsx", "--output", tmp_path / "out.xlsx")
    sheet, notes = openpyxl.load_workbook(tmp_path / "out.xlsx").worksheets
    copy, day, text, total = sheet[3]
    assert (copy.value, day.value.day, text.value, total.value) == (f"{TYPO} <&>", 2, f"{WORD} <&>", "=1+1")
    assert (text.font.bold, notes["A1"].value) == (True, TYPO)


def test_parquet_keeps_its_schema_and_null_rows(tmp_path, monkeypatch):
    monkeypatch.setattr("kelma.formats.rewriting.parquet.BATCH_SIZE_ROWS", 2)

    def build_table(word):
        return pyarrow.table({"n": pyarrow.array([1, None, 3], "int8"), "text": [word, None, f"خلصنا {word}"]})

    parquet.write_table(build_table(TYPO), tmp_path / "in.parquet")
    run_correct(tmp_path / "in.parquet", "--output", tmp_path / "out.parquet")
    assert parquet.read_table(tmp_path / "out.parquet") == build_table(WORD)


def test_xml_becomes_json_lines(tmp_path):
    path = write_file(tmp_path / "in.xml", f"<posts><post><id>1</id><text>خلصنا {TYPO}</text></post></posts>")
    result = run_correct(path)
    assert json.loads(result.stdout) == {"id": "1", "text": f"خلصنا {WORD}"}
    assert "as JSONL" in result.stderr
    assert "Cannot write" in run_correct(path, "--output", tmp_path / "out.xml").stderr


def test_several_tables_are_joined_under_one_header(posts_path, tmp_path):
    run_correct(posts_path, posts_path, "--output", tmp_path / "out.csv.gz")
    lines = gzip.decompress((tmp_path / "out.csv.gz").read_bytes()).decode("utf-8-sig").splitlines()
    assert lines == ["stars,text", *[f"5,خلصنا {WORD}", "4,"] * 2]


def test_conversion_to_csv_escapes_formulas(tmp_path):
    run_correct("-", "--output", tmp_path / "out.tsv", input='{"text": "=1+1 حلو", "n": -1}\n')
    assert (tmp_path / "out.tsv").read_text("utf-8-sig") == "text\tn\n'=1+1 حلو\t-1\n"


def test_archive_is_written_to_a_directory(tmp_path):
    with zipfile.ZipFile(tmp_path / "in.zip", "w") as archive:
        archive.writestr("a.txt", TYPO)
        archive.writestr("2024/b.txt", TYPO)
    run_correct(tmp_path / "in.zip", "--output", f"{tmp_path}/out/")
    assert [(tmp_path / "out" / name).read_text("utf-8") for name in ("a.txt", "2024/b.txt")] == [WORD, WORD]


def test_edits_have_location_offsets_and_confidence(posts_path, tmp_path):
    run_correct(posts_path, "--edits", tmp_path / "edits.jsonl")
    edit = json.loads((tmp_path / "edits.jsonl").read_text("utf-8"))
    assert list(edit.values())[1:] == ["line 2", "text", TYPO, 6, 14, WORD, 0.95, "spelling"]


@pytest.mark.parametrize(("option", "name"), [("--output", "link.csv"), ("--output", "."), ("--edits", "posts.csv")])
def test_input_is_never_overwritten(posts_path, tmp_path, option, name):
    (tmp_path / "link.csv").symlink_to(posts_path)
    result = run_correct(posts_path, option, tmp_path / name)
    assert (result.exit_code, "is also an input" in result.stderr) == (1, True)
    assert TYPO in posts_path.read_text("utf-8")


@pytest.mark.parametrize("output", ["out.jsonl", "out/"])
def test_failure_leaves_no_output(posts_path, tmp_path, output):
    truncated_path = write_file(tmp_path / "cut.json", '[{"text": "حلو"},\n{"text"')
    result = run_correct(posts_path, truncated_path, "-o", f"{tmp_path}/{output}", "--edits", tmp_path / "edits.jsonl")
    assert (result.exit_code, "cut.json: It is not valid JSON" in result.stderr) == (1, True)
    assert sorted(tmp_path.iterdir()) == [truncated_path, posts_path]


def test_unreadable_row_is_copied_and_reported():
    content = '{"text": "%s"}\nnot JSON\n{"text": "Ø­Ù„Ùˆ Ø¬Ø¯Ø§"}\n'
    result = run_correct("-", input=content % TYPO)
    assert (result.exit_code, result.stdout) == (3, content % WORD)
    assert "line 2: It is not valid JSON" in result.stderr and "line 3: Its text is garbled" in result.stderr


def test_texts_are_corrected_in_bounded_batches(monkeypatch):
    monkeypatch.setattr("kelma.formats.rewriting.changes.BATCH_SIZE_ROWS", 2)
    batch_sizes = []

    def record_batch(texts):
        batch_sizes.append(len(texts))
        return correct_typos(texts)

    run_correct("-", corrector=record_batch, input="واحد\nاتنين\nتلاتة\nاربعة\nخمسة\n")
    assert batch_sizes == [2, 2, 1]


def test_stored_decisions_apply(database, small_detector_inputs):
    add_labelled_posts(["طبيق"])
    set_verdict(terms, get_term_id("طبيق"), "misspelled", "تطبيق")
    assert CliRunner().invoke(main, ["correct", "-"], input="طبيق حلو\n").stdout == "تطبيق حلو\n"


def test_without_a_home_no_service_starts(tiny_model, small_detector_inputs, tmp_path):
    environment = {"KELMA_HOME": str(tmp_path / "home"), "KELMA_MODEL": tiny_model, "DATABASE_URL": None}
    result = CliRunner().invoke(main, ["correct", "-", "--remove-tashkeel"], input="شُكرًا\n", env=environment)
    assert (result.stdout, (tmp_path / "home").exists()) == ("شكرا\n", False)
