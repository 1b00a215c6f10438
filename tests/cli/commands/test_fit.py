import json

import pytest
from click.testing import CliRunner

from kelma.cli import main
from kelma.cli.commands import fit
from kelma.parameters import compute_parameters_digest, load_parameters
from kelma.samples import load_class_examples


@pytest.fixture
def run_fit(tmp_path, monkeypatch, tiny_model):
    """Run `kelma fit` on some lines. The bundled examples are left out, to save time."""
    monkeypatch.setenv("KELMA_MODEL", str(tiny_model))
    monkeypatch.setenv("KELMA_PARAMETERS", "")
    monkeypatch.setattr(fit, "load_class_examples", list)
    monkeypatch.setattr(fit, "load_sample_typos", list)

    def run(lines, encoding="utf-8"):
        (tmp_path / "posts.jsonl").write_text("\n".join(lines), encoding)
        return CliRunner().invoke(
            main, ["fit", str(tmp_path / "posts.jsonl"), "--output", str(tmp_path / "fitted")], catch_exceptions=False
        )

    yield run
    load_parameters.cache_clear()


@pytest.mark.slow
def test_fit_writes_parameters_that_change_digest(run_fit, small_detector_inputs, tmp_path):
    bundled_digest = compute_parameters_digest()
    posts = [
        {"text": template.format(word["word"]), "words": [word]}
        for word in [
            *(post["words"][0] for post in load_class_examples()[:40]),
            *({"word": "زغبط" + letter + "ان", "label": "Ordinary"} for letter in "بتثجحخدذرزسشصضطظعغفقكلمن"),
        ]
        for template in ("شفت {} امبارح", "هو {} ده فين", "مش عايز {} تاني خالص")
    ]
    result = run_fit(["", *map(json.dumps, posts)], "utf-16")
    assert {path.stem for path in (tmp_path / "fitted").iterdir()} == {
        "transliteration",
        "word_classifier",
        "term_classifier",
    }, result.output
    assert "Kept the bundled correction_model" in result.output
    assert compute_parameters_digest() != bundled_digest


@pytest.mark.parametrize(
    ("line", "expected_message"),
    [
        ("{", "line 2: Expecting"),
        ("[]", "line 2: A post must be an object"),
        ('{"text": "x", "words": [{"word": "y", "label": "novel"}]}', "is in the post's `text`"),
        ('{"text": "x", "words": [{"word": "x", "label": "odd"}]}', "got 'odd'"),
    ],
)
def test_invalid_line_is_reported_before_any_output(run_fit, tmp_path, line, expected_message):
    result = run_fit(['{"text": "كلام"}', line])
    assert (result.exit_code, expected_message in result.output) == (1, True)
    assert not (tmp_path / "fitted").exists()
