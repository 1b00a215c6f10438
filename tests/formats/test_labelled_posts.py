import io
import json
import zipfile

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from kelma import PostTagger
from kelma.cli import main
from kelma.errors import KelmaError
from kelma.formats.spreadsheets import write_xlsx
from kelma.taggers.examples import format_label, normalize_label
from tests.support.fake_tagger import make_tagger_archive

TEXTS = [f"نص رقم {index}" for index in range(24)]


@pytest.fixture
def preview_training(tmp_path):
    def invoke_command(content, *options, name="labelled.csv"):
        (path := tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return CliRunner().invoke(main, ["tagger", "train", "mood", str(path), "--dry-run", *options])

    return invoke_command


def build_csv(header, labels, texts=TEXTS):
    return "\n".join([header, *(f"{text},{labels[index % len(labels)]}" for index, text in enumerate(texts))])


def parse_output_labels(result):
    assert result.exit_code == 0, result.output
    return [json.loads(line)["label"] for line in result.stdout.splitlines()]


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("Text,Sentiment", []),
        ("النص,التصنيف", []),
        ("a,b", ["--text-column", "a", "--label-column", "b"]),
        ("", ["--text-column", "1", "--label-column", "2"]),
    ],
)
def test_columns_are_matched_by_alias_or_option(preview_training, header, options):
    assert parse_output_labels(preview_training(build_csv(header, ["yes", "no"]), *options)) == ["yes", "no"] * 12


def test_label_variants_use_most_frequent_spelling(preview_training):
    labels = ["very good", "إيجابي", "Very  Good ", "ايجابي\u200f", "very good", "إيجابي"]
    assert parse_output_labels(preview_training(build_csv("text,label", labels))) == ["very good", "إيجابي"] * 12


@pytest.mark.parametrize(
    ("raw_labels", "expected"),
    [([0, 1.0, "٠", "＋１.0"], ["0", "1"]), ([False, True, "FALSE", [True]], ["false", "true"])],
)
def test_numbers_and_booleans_are_labels(preview_training, raw_labels, expected):
    rows = [{"text": text, "label": raw_labels[index % 4]} for index, text in enumerate(TEXTS)]
    assert parse_output_labels(preview_training(json.dumps(rows), name="labelled.json")) == expected * 12


def test_labels_are_read_from_xlsx(preview_training):
    content = b"".join(
        write_xlsx([["tweet", "class"], *([text, index % 2 - 1] for index, text in enumerate(TEXTS))], "s")
    )
    assert parse_output_labels(preview_training(content, name="labelled.xlsx")) == ["-1", "0"] * 12


def test_empty_label_is_skipped_without_column_fallback(preview_training):
    rows = [{"text": "أول", "category": "c"}, {"text": "ثاني", "label": "NaN", "category": "c"}]
    rows += [{"text": text, "label": "ab"[index % 2], "category": "c"} for index, text in enumerate(TEXTS)]
    result = preview_training("\n".join(map(json.dumps, rows)), name="labelled.jsonl")
    assert parse_output_labels(result) == ["a", "b"] * 12 and "left out: 2" in result.stderr


@pytest.mark.parametrize("total_row", ["Total,24", "الاجمالي,1", "Grand Total,"])
def test_total_row_is_skipped(preview_training, total_row):
    result = preview_training(f"{build_csv('text,label', [0, 1])}\n{total_row}")
    assert parse_output_labels(result) == ["0", "1"] * 12 and "left out: 1" in result.stderr


def test_unused_model_option_is_rejected(preview_training):
    result = preview_training(build_csv("text,label", "ab"), "--model", "some/model")
    assert result.exit_code == 2 and "--method finetune" in result.stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (build_csv("text,label", ["Good", "good "]), "Every row has the same label, 'Good'"),
        (build_csv("text,label", ["a", "b"], TEXTS[:6] * 10), "Too few rows: 6 different"),
        (build_csv("text,label", ["a", "b"]) + "\nنص,c", "Too few rows for a label: 'c' has 1"),
        (build_csv("text,stars", ["1", "2"]), "No column is named as the label. It has 'text', 'stars'."),
        (build_csv("words,label", ["1", "2"]), "No column is named as the text"),
        (build_csv("text,label", range(120), TEXTS * 5), "120 different labels"),
        ("text,label\n", "Too few rows: 0"),
        ("", "It is empty"),
    ],
)
def test_invalid_training_file_reports_cause(preview_training, content, message):
    result = preview_training(content)
    assert result.exit_code == 1 and message in result.stderr and not result.stdout


@given(st.text(st.characters(), max_size=12) | st.integers() | st.floats(allow_nan=False) | st.booleans())
def test_displayed_label_has_same_key(label):
    assert normalize_label(format_label(label)) == normalize_label(label) == normalize_label(f" {label} ")
    assert "\0" not in format_label(label).encode().decode()


def test_invalid_tagger_file_is_rejected(method):
    compressed = io.BytesIO()
    with (
        zipfile.ZipFile(make_tagger_archive()) as original,
        zipfile.ZipFile(compressed, "w", zipfile.ZIP_DEFLATED) as copy,
    ):
        for name in original.namelist():
            copy.writestr(name, original.read(name))
    valid_content = make_tagger_archive().getvalue()
    for content in (b"", valid_content[:-30], valid_content.replace(b"good", b"gold"), compressed.getvalue()):
        with pytest.raises(KelmaError, match="not a tagger as kelma saves one"):
            PostTagger.load(io.BytesIO(content))
