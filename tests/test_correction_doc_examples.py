"""The Python examples of docs/correcting.md, which assert their own results, and a detector's pickle."""

import pickle
import re
from pathlib import Path

import pytest

from kelma import Detector
from kelma.records import Decision

GUIDE = (Path(__file__).parents[1] / "docs" / "correcting.md").read_text("utf-8")


def test_examples_run(tiny_model, small_detector_inputs, monkeypatch):
    import kelma.spacy_component  # noqa: F401  A checkout's entry point may be older than its code.

    monkeypatch.setenv("KELMA_MODEL", tiny_model)
    examples, namespace = re.findall(r"```python\n(.*?)```", GUIDE, re.S), {}
    for example in examples:
        exec(example, namespace)
    assert {"corrected", "reviews", "dataset", "doc"} <= namespace.keys()


@pytest.mark.usefixtures("small_detector_inputs")
def test_pickle_keeps_baseline_and_decisions(tiny_model):
    detector = Detector(
        tiny_model, baseline=["حاجة حلوة", None, "حاجة"], decisions={"طبيق": Decision("misspelled", "تطبيق")}
    )
    restored = pickle.loads(pickle.dumps(detector))
    assert restored.baseline == detector.baseline
    assert restored.correct(["الطبيق حاجه", None], unify_spellings=True) == ["التطبيق حاجة", None]


@pytest.mark.usefixtures("small_detector_inputs")
def test_only_depth_full_runs_the_masked_model(tiny_model):
    detector = Detector(tiny_model)
    for depth, expected in (("fast", []), ("full", ["المتسشفى"])):
        [words] = detector.examine_spelling(["في المتسشفى اليوم"], depth)
        assert [span.word for span, evidence in words if evidence.relevance is not None] == expected
