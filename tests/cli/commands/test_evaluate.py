from click.testing import CliRunner

from kelma.cli import main

ROWS = """Sentence;Word;Label;Correction
رحت المتسشفى امبارح;المتسشفى;typo;المستشفى
كان في كرنجوف هناك;كرنجوف;novel;
كان في كرنجوف هناك;كرنجوف;normal;
"""


def run_evaluate(tmp_path, rows):
    (tmp_path / "words.csv").write_text(rows, "utf-8")
    return CliRunner().invoke(main, ["evaluate", str(tmp_path / "words.csv")])


def test_evaluate_prints_confusion_matrix_for_both_methods(database, small_detector_inputs, tmp_path):
    lines = run_evaluate(tmp_path, ROWS).stdout.splitlines()
    assert lines[2:5] == ["normal\t0\t0\t1\t0", "misspelled\t0\t1\t0\t0", "novel\t0\t0\t1\t0"]
    assert "kelma\t0.50\t0.50\t66.7%\t1 of 1" in lines
    assert any(line.startswith("published, tuned") for line in lines)
    assert lines[-1].startswith("Suggested thresholds: novel 0.50, meaning 0.50.")


def test_invalid_row_is_reported_and_nothing_is_scored(tmp_path):
    result = run_evaluate(tmp_path, ROWS + "حلو حلو;حلو;normal;\nكلام;تاني;normal;\nكلام;كلام;odd;\n")
    assert result.exit_code == 1
    for expected_message in (
        "line 5: Its word stands in the text more than once",
        "line 6: Its word is not",
        "'odd' is not a label",
    ):
        assert expected_message in result.output
