"""`kelma tagger`, with both training methods on a small dataset."""

import csv
import dataclasses
import json
import shlex
from types import SimpleNamespace

import psycopg2
import pytest
from click.testing import CliRunner
from sqlalchemy import select
from sqlalchemy.exc import OperationalError

from kelma import PostTagger
from kelma.backoff import Backoff
from kelma.cli import main
from kelma.cli.commands import tagger_train
from kelma.db.tables.taggers import tags
from kelma.records import Post
from kelma.services.posts.ingest import ingest_posts
from kelma.taggers.archive import METHODS
from kelma.taggers.post_tagger import import_method
from tests.support.factories import make_posts
from tests.support.fake_tagger import BAD, GOOD, FakeTagger, enable_fake_tagger
from tests.support.queries import select_column

pytestmark = pytest.mark.slow

FAST_TRAINING_OPTIONS = ("--no-gru", "--no-search", "--rounds", "1", "--threshold", "0.6")


def run_tagger_command(*arguments, status=0, **options):
    result = CliRunner().invoke(main, ["tagger", *map(str, arguments)], catch_exceptions=False, **options)
    assert result.exit_code == status, result.output
    return result


def parse_json_lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def read_listed_versions():
    return list(csv.DictReader(run_tagger_command("list").stdout.splitlines(), delimiter="\t"))


@pytest.fixture(scope="module")
def labelled_file(tmp_path_factory):
    rows = [f"{post.text},{label}" for word, label in ((GOOD, "good"), (BAD, "bad")) for post in make_posts(word, 20)]
    (path := tmp_path_factory.mktemp("examples") / "labelled.csv").write_text("\n".join(["text,label", *rows]))
    return path


@pytest.fixture(scope="module")
def training_run(reset_services, labelled_file, tmp_path_factory):
    """The command's result, the pool file and the saved archive from training one ensemble."""
    reset_services()
    directory = tmp_path_factory.mktemp("ensemble")
    (pool_file := directory / "pool.txt").write_text(f"=الفيلم {GOOD}\nالاكل {BAD}\n")
    result = run_tagger_command("train", "mood", labelled_file, "--pool", pool_file, *FAST_TRAINING_OPTIONS)
    run_tagger_command("save", "mood", directory / "mood.zip")
    return SimpleNamespace(result=result, pool_file=pool_file, archive=directory / "mood.zip")


@pytest.fixture
def ensemble(training_run, database):
    """`training_run`, with its tagger stored as version 1 of mood in an empty database."""
    run_tagger_command("add", "mood", training_run.archive)
    return training_run


def test_train_stores_first_version(training_run):
    assert "Stored as version 1 of mood" in training_run.result.stderr


def test_saved_archive_loads_in_python(training_run):
    assert PostTagger.load(training_run.archive).tag([BAD])[0].label == "bad"


def test_apply_prints_predicted_labels(ensemble):
    assert [line["label"] for line in parse_json_lines(run_tagger_command("apply", "mood", ensemble.pool_file))] == [
        "good",
        "bad",
    ]


def test_report_prints_training_summary_and_plots_rounds(ensemble, tmp_path):
    assert run_tagger_command("report", "mood", "--plot", tmp_path / "plot.png").stdout == ensemble.result.stdout
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_explain_ranks_cue_word_first(ensemble):
    assert all(
        next(iter(vote["words"])) == BAD
        for vote in parse_json_lines(run_tagger_command("explain", "mood", f"ده {BAD}", "--json"))
    )
    assert BAD in run_tagger_command("explain", "mood", f"ده {BAD}").stdout


def test_pool_export_marks_model_labels(ensemble, tmp_path):
    run_tagger_command("pool", "mood", "-o", tmp_path / "pool.csv")
    rows = csv.DictReader((tmp_path / "pool.csv").read_text("utf-8-sig").splitlines())
    assert [(row["text"][:2], row["label"], row["labelled_by"]) for row in rows] == [
        ("'=", "good", "model"),
        ("ال", "bad", "model"),
    ]


def test_list_marks_enabled_version(ensemble):
    assert "version 2" in run_tagger_command("add", "mood", ensemble.archive).stderr
    run_tagger_command("enable", "mood", "--version", 1)
    assert [(row["version"], row["enabled"]) for row in read_listed_versions()] == [("2", "no"), ("1", "yes")]


def test_declined_remove_keeps_tagger(ensemble):
    run_tagger_command("remove", "mood", input="n\n", status=1)
    assert len(read_listed_versions()) == 1


def test_remove_deletes_one_version(ensemble):
    run_tagger_command("add", "mood", ensemble.archive)
    run_tagger_command("remove", "mood", "--version", 2, "--yes")
    assert "has no version 2" in run_tagger_command("report", "mood", "--version", 2, status=1).stderr


def test_remove_deletes_disabled_tagger(ensemble):
    run_tagger_command("enable", "mood")
    run_tagger_command("disable", "mood")
    run_tagger_command("remove", "mood", "--yes")
    assert "no tagger called mood" in run_tagger_command("apply", "mood", ensemble.pool_file, status=1).stderr


@pytest.mark.e2e
@pytest.mark.system
def test_worker_loads_stored_tagger_and_tags_stream(database, labelled_file):
    ingest_posts([Post(f"الفيلم {GOOD}", "one"), Post(f"الفيلم {BAD}", "two")])
    run_tagger_command("train", "mood", labelled_file, *FAST_TRAINING_OPTIONS)
    run_tagger_command("enable", "mood", "--wait")
    assert select_column(select(tags.c.label).order_by(tags.c.post_id).subquery()) == ["good", "bad"]


def test_fine_tuned_tagger_is_trained_and_applied(database, labelled_file, tiny_model):
    run_tagger_command("train", "tuned", labelled_file, "--method", "finetune", "--model", tiny_model, "--epochs", 1)
    assert json.loads(run_tagger_command("report", "tuned", "--json").stdout)["options"]["epochs"] == 1
    assert len(parse_json_lines(run_tagger_command("apply", "tuned", labelled_file))) == 40
    assert "fine-tuned" in run_tagger_command("explain", "tuned", "نص", status=1).stderr


def test_train_rejects_option_of_other_method(database, labelled_file):
    assert (
        "no option 'rounds'"
        in run_tagger_command("train", "x", labelled_file, "--method", "finetune", "--rounds", 2, status=1).stderr
    )


def test_train_has_unset_parameter_for_each_method_option(labelled_file):
    fields = {field.name for method in METHODS for field in dataclasses.fields(import_method(method).Options)}
    parameters = tagger_train.train_tagger.make_context("train", ["mood", str(labelled_file)]).params
    assert {name: parameters.get(name, "missing") for name in fields} == dict.fromkeys(fields)


def test_apply_prints_one_line_per_text_row_in_order(database, method, monkeypatch):
    monkeypatch.setattr("kelma.cli.commands.tagger_apply.BATCH_SIZE_TEXTS", 2)
    enable_fake_tagger()
    texts = [BAD, "only English", BAD, "\ud83d \0", "", "🙂", f"{BAD} " * 9000]
    rows = "\n".join(json.dumps({"text": text, "id": 1, "date": "no date"}) for text in texts)
    result = run_tagger_command("apply", "mood", "-", input=rows, status=3)
    bad, good = {"label": "bad", "confidence": 0.9}, {"label": "good", "confidence": 0.8}
    assert parse_json_lines(result) == [bad, good, bad, good, good, bad] and "line 5: It has no text" in result.stderr
    assert (
        parse_json_lines(run_tagger_command("apply", "mood", "-", "--full", input=rows, status=3))[4]["place"]
        == "line 6"
    )


@pytest.mark.parametrize("failure_count", [1, 99])
def test_trained_tagger_is_kept_during_database_outage(database, method, labelled_file, monkeypatch, failure_count):
    store_tagger, attempts = tagger_train.store_tagger, []

    def store_with_failures(*arguments):
        """With one failure, the transaction commits and only its response is lost."""
        attempts.append(failure_count > 1 or store_tagger(*arguments))
        if len(attempts) <= failure_count:
            raise OperationalError("", None, psycopg2.OperationalError("the server closed the connection"))
        return attempts[-1]

    tagger = PostTagger("ensemble", FakeTagger(BAD, ["good", "bad"]), {"summary": []})
    monkeypatch.setattr(PostTagger, "train", lambda *_, **__: tagger)
    monkeypatch.setattr(tagger_train, "store_tagger", store_with_failures)
    monkeypatch.setattr(tagger_train, "STORE_BACKOFF", Backoff(0, 0))
    monkeypatch.setattr(tagger_train, "MAX_STORE_RETRY_COUNT", 2)
    stderr = run_tagger_command("train", "mood", labelled_file, status=int(failure_count > 1)).stderr
    if failure_count > 1:
        run_tagger_command(*shlex.split(stderr.partition("To store it: kelma tagger ")[2].splitlines()[0]))
    assert len(run_tagger_command("list").stdout.splitlines()) == 2
    assert len(parse_json_lines(run_tagger_command("apply", "mood", labelled_file))) == 40


@pytest.mark.parametrize("has_checkpoint", [False, True])
def test_interrupted_training_mentions_resuming_only_with_checkpoint(
    database, labelled_file, monkeypatch, has_checkpoint
):
    def interrupt_training(*_, checkpoints, **__):
        if has_checkpoint:
            checkpoints.mkdir()
            (checkpoints / "state").touch()
        raise KeyboardInterrupt

    monkeypatch.setattr(PostTagger, "train", interrupt_training)
    result = run_tagger_command("train", f"stopped-{has_checkpoint}", labelled_file, "--method", "finetune", status=1)
    assert ("same command again" in result.stderr) == has_checkpoint
