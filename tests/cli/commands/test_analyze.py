"""The `kelma analyze` command on files."""

import json

from click.testing import CliRunner

from kelma.cli import main


def test_standard_input_is_read_as_posts(database, small_detector_inputs):
    result = CliRunner().invoke(main, ["analyze", "-", "--json"], input="id,text\n7,حلو جدا\n8,\n9,وحش\n")
    tokens = [(token["id"], token["word"]) for token in map(json.loads, result.stdout.splitlines())]
    assert tokens == [("7", "حلو"), ("7", "جدا"), ("9", "وحش")]
    assert (result.exit_code, "line 3: Its text is empty" in result.stderr) == (3, True)


def test_missing_file_is_not_taken_for_a_text():
    result = CliRunner().invoke(main, ["analyze", "posts.csv"])
    assert (result.exit_code, "'posts.csv' does not exist" in result.stderr) == (2, True)
