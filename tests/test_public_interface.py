"""What users and their programs rely on. A change here needs an entry in the changelog."""

import dataclasses
import inspect
import pkgutil

import pytest

from tests.support.snapshots import RENDERERS, SNAPSHOT_DIRECTORY

DOCUMENTED_PARAMETERS = {
    "kelma:Detector": "model baseline calibration decisions",
    "kelma:Detector.analyze": "self texts depth novel_threshold meaning_threshold",
    "kelma:Detector.correct": "self texts min_confidence",
    "kelma:Detector.examine": "self texts depth",
    "kelma:Detector.with_baseline": "self baseline",
    "kelma:PostTagger.train": "examples method pool progress checkpoints",
    "kelma:PostTagger.load": "",
    "kelma:PostTagger.save": "self",
    "kelma:PostTagger.tag": "self texts",
    "kelma:PostTagger.explain": "self text",
    "kelma.formats.lexicon:read_lexicon": "",
    "kelma.words.labels:judge": "evidence thresholds",
}
DOCUMENTED_FIELDS = {
    "kelma.records:Token": "text start end word label relevance correction reason reviewed confidence",
    "kelma.records:Evidence": "basis doubt slip correction relevance confidence",
    "kelma.records:Thresholds": "novel meaning",
    "kelma.records:Decision": "verdict correction",
}


@pytest.mark.parametrize("file_name", RENDERERS)
def test_interface_matches_snapshot(file_name):
    expected = (SNAPSHOT_DIRECTORY / file_name).read_text("utf-8")
    assert RENDERERS[file_name]().splitlines() == expected.splitlines()


@pytest.mark.parametrize(("name", "parameters"), DOCUMENTED_PARAMETERS.items())
def test_documented_callable_keeps_its_parameters(name, parameters):
    assert set(parameters.split()) <= inspect.signature(pkgutil.resolve_name(name)).parameters.keys()


@pytest.mark.parametrize(("name", "field_names"), DOCUMENTED_FIELDS.items())
def test_documented_record_keeps_its_fields(name, field_names):
    assert set(field_names.split()) <= {field.name for field in dataclasses.fields(pkgutil.resolve_name(name))}


def test_model_error_is_a_kelma_error():
    assert issubclass(pkgutil.resolve_name("kelma.errors:ModelError"), pkgutil.resolve_name("kelma.errors:KelmaError"))
