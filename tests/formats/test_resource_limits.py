"""A small file that is expensive to parse is read or rejected within memory and CPU limits."""

import contextlib
import gzip
import io
import json
import zipfile

import pytest
import xlsxwriter

from tests.support.fork_server import ForkServer
from tests.support.post_files import make_workbook, make_zip, parse_file, parse_texts

MAX_MEMORY_MB = 300
MAX_CPU_SECONDS = 20
MB = 2**20
NAMESPACE = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
READER_SCRIPT = f"""
import pathlib, resource, sys
from kelma.formats import archives, posts, workbooks
resource.setrlimit(resource.RLIMIT_DATA, ({MAX_MEMORY_MB * MB},) * 2)
resource.setrlimit(resource.RLIMIT_CPU, ({MAX_CPU_SECONDS},) * 2)
for item in posts.read_posts(archives.create_input_file(pathlib.Path(sys.argv[1])), posts.ReadOptions()):
    print(getattr(item, "message", "a post"))
"""


def build_workbook(part_name, content):
    output = io.BytesIO()
    with xlsxwriter.Workbook(output) as writer:  # which, like Excel, has a table of shared strings
        writer.add_worksheet().write_column(0, 0, ["text", "كلام"])
    with zipfile.ZipFile(output) as archive:
        return make_zip({name: archive.read(name) for name in archive.namelist()} | {part_name: content})


def build_shared_strings_workbook(content):
    return build_workbook("xl/sharedStrings.xml", f"<sst {NAMESPACE}>{content}</sst>")


def build_sheet_workbook(content):
    sheet = f"<worksheet {NAMESPACE}><sheetData>{content}</sheetData></worksheet>"
    return build_workbook("xl/worksheets/sheet1.xml", sheet)


def build_bzip2_archive():
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("p.txt", "كلام")
    return output.getvalue()


CASES = {
    "nested arrays.json": (lambda: "[" * 40_000, "nested over 64 deep"),
    "long key.json": (lambda: '{"' + "k" * 8 * MB + '": [' + "1," * 30_000 + "1]}", "No column"),
    "many values.json": (lambda: '[{"a": [' + "{}," * 5 * MB + "1]}]", "JSON values"),
    "many values.jsonl": (lambda: '{"a": [' + "{}," * 5 * MB + "1]}", "JSON values"),
    "unclosed string.json": (lambda: '[{"text": "' + "a\n" * 4 * MB, "at line 1: Unterminated string"),
    "long number.json": (lambda: "[" + "1" * 15 * MB + "]", "Number too long"),
    "many cells.csv": (lambda: "id,text\n1,كلام\n2" + "," * 15 * MB, "over 16,384 cells"),
    "unclosed quotes.csv": (lambda: "id,text\n" + 'x","y\n' * 30_000, "a post"),
    "combining marks.txt": (lambda: "ا" + "\u0651\u064e" * 300_000, "a post"),
    "many elements.xml": (lambda: "<r><p><text>ا</text>" + "<a/>" * 3 * MB + "</p></r>", "It has a record of over"),
    "many attributes.xml": (
        lambda: "<r " + " ".join(f'a{index}=""' for index in range(20_000)) + ' text="ا"/>',
        "attributes",
    ),
    "long string.xlsx": (lambda: build_shared_strings_workbook(f"<si><t>😀{'a' * 60 * MB}</t></si>"), "too large"),
    "many strings.xlsx": (lambda: build_shared_strings_workbook("<si/>" * 4 * MB), "too large"),
    "many cells.xlsx": (lambda: build_sheet_workbook(f"<row>{'<c/>' * 3 * MB}</row>"), "too large"),
    "long attribute.xlsx": (lambda: build_sheet_workbook(f'<row a="{"a" * 15 * MB}"/>'), "too large"),
    "many styles.xlsx": (lambda: build_workbook("xl/styles.xml", f"<s>{'<a/>' * 3 * MB}</s>"), "too large"),
    "many members.zip.gz": (lambda: gzip.compress(b"PK\x03\x04" + b"PK\x01\x02" * MB), "over 100,000 files"),
    "bzip2.zip": (build_bzip2_archive, "other than Deflate"),
}


@pytest.fixture(scope="module")
def fork_server():
    with contextlib.closing(ForkServer("from kelma.formats import archives, posts, workbooks")) as server:
        yield server


@pytest.mark.e2e
@pytest.mark.system
@pytest.mark.parametrize("name", CASES)
def test_expensive_file_stays_within_resource_limits(fork_server, name, tmp_path):
    build_content, expected = CASES[name]
    content, path = build_content(), tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    result = fork_server.run_script(READER_SCRIPT, path)
    assert result.returncode == 0, result.stderr[-300:]
    assert expected in result.stdout[:1000]


def test_workbook_may_exceed_per_record_limits(monkeypatch):
    monkeypatch.setattr("kelma.formats.workbook_loader.MAX_ROW_LENGTH", 30_000)
    monkeypatch.setattr("kelma.formats.workbook_loader.MAX_XML_NODES", 200)
    texts = [f"كلام {number}" for number in range(2000)]
    assert parse_texts("p.xlsx", make_workbook(posts=[[text] for text in texts])) == texts


def test_punctuation_inside_json_strings_is_not_counted_as_values():
    assert parse_texts("p.jsonl", json.dumps({"text": "كلام", "note": '",[{' * MB})) == ["كلام"]


@pytest.mark.parametrize("padding", range(4))
def test_json_escape_across_chunks_does_not_end_string(padding):
    document = json.dumps([{"note": "a" * padding + '\\"' * 40_000, "text": "كلام"}], indent=1)
    assert parse_texts("p.json", document) == ["كلام"]


def test_xml_is_read_in_encoding_unknown_to_libxml2():
    assert parse_file("p.xml", "<r><text>كلام</text></r>".encode("cp720"), encoding="cp720")[0][0].text == "كلام"
