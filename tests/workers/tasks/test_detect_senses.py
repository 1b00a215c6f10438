"""Sense detection in Postgres, with fake embeddings that depend on the letters of a word's context."""

import itertools
import random
import zlib

import numpy as np
import pytest
from click.testing import CliRunner
from sqlalchemy import func, select

from kelma.cli import main
from kelma.db.engine import transaction
from kelma.db.posts.tokens import read_tokens
from kelma.db.reviews.targets import Target
from kelma.db.reviews.votes import Vote
from kelma.db.senses.forms import MAX_LATEST_USES
from kelma.db.tables.senses import form_evidence, samples
from kelma.db.tables.terms import terms
from kelma.db.terms.examples import list_term_senses
from kelma.db.terms.pagination import list_terms
from kelma.db.terms.queries import TermFilter
from kelma.records import Post
from kelma.services.accounts.management import add_user
from kelma.services.posts.editing import delete_post
from kelma.services.reviews.decisions import cast_votes, undo_change
from kelma.services.reviews.variants import split_term
from kelma.services.system.status import get_status
from kelma.terms.senses.config import DEFAULT_CONFIG
from kelma.terms.senses.vectors import quantize_vector
from kelma.workers.tasks.detect_senses import SenseDetector
from tests.support.factories import add_labelled_posts, get_term_id, update_rankings
from tests.support.fake_detector import FakeEmbedder
from tests.support.queries import select_column
from tests.support.tiny_model import LETTERS

WORD = "جميل"
OLD_SENSE_LETTERS = LETTERS[:8]
NEW_SENSE_LETTERS = LETTERS[16:24]
rng = random.Random(0)


def generate_texts(letters, count):
    """Return `count` texts that have `WORD` between random words of `letters`, too short to be screened."""
    vocabulary = ["".join(word) for word in itertools.combinations(letters, 2)]

    def generate_context():
        return " ".join(rng.choices(vocabulary, k=3))

    return [f"{generate_context()} {WORD} {generate_context()}" for _ in range(count)]


class FakeContextEmbedder(FakeEmbedder):
    embedded_count = 0

    def embed_masked(self, uses):
        self.embedded_count += len(uses)
        return [(build_vector(sequence), 0.0) for sequence, _ in uses]


def build_vector(sequence):
    direction = np.random.default_rng(int(sequence.words[0][0] in NEW_SENSE_LETTERS)).normal(size=128)
    noise = np.random.default_rng(zlib.crc32(str(sequence).encode())).normal(size=128)
    return quantize_vector(direction + 2 * noise)


def run_sense_detection(embedder=None):
    """Rank and detect senses until no work is left, and return the embedder."""
    embedder, detector = embedder or FakeContextEmbedder(), SenseDetector()
    update_rankings()
    while detector.refresh_senses(embedder):
        update_rankings()
    return embedder


@pytest.fixture
def shifted_post_ids(database):
    """The ids of the window's posts in the old sense, and in the new one."""
    rng.seed(0)
    add_labelled_posts(generate_texts(OLD_SENSE_LETTERS, 30), baseline=True)
    old_ids = add_labelled_posts(generate_texts(OLD_SENSE_LETTERS, 15))
    new_texts = generate_texts(NEW_SENSE_LETTERS, 20)
    new_ids = add_labelled_posts([Post(text, f"new{index}", f"author{index}") for index, text in enumerate(new_texts)])
    assert not get_status().idle
    run_sense_detection()
    assert get_status().idle
    return old_ids, new_ids


def list_queued_terms():
    with transaction() as db:
        return list_terms(db, TermFilter(queue="new_meaning", undecided=True))


def get_new_meaning_fraction(post_ids):
    with transaction() as db:
        labels = [tokens[3].token.label for tokens in read_tokens(db, post_ids).values()]
        return labels.count("new_meaning") / len(post_ids)


def list_new_senses():
    with transaction() as db:
        return [sense for sense in list_term_senses(db, get_term_id(WORD)) if sense.is_new]


def accept_new_sense():
    """Vote for the only new sense, and return it with the reviewer."""
    [sense], reviewer = list_new_senses(), add_user("reviewer", "reviewer", None)
    cast_votes(reviewer, [Vote(Target(sense.term_id, sense.id), "new_meaning")])
    return sense, reviewer


def test_shifted_word_is_queued(shifted_post_ids):
    [term] = list_queued_terms()
    assert term.term == WORD
    assert "form a sense" in term.explanation


def test_new_sense_has_substitutes_and_only_window_uses(shifted_post_ids):
    [sense] = list_new_senses()
    assert sense.substitutes
    assert sense.reference_share == 0 < sense.window_share


def test_uses_in_new_sense_are_labelled_new_meaning(shifted_post_ids):
    old_ids, new_ids = shifted_post_ids
    assert get_new_meaning_fraction(new_ids) >= 0.8
    assert get_new_meaning_fraction(old_ids) <= 0.2


def test_later_uses_join_accepted_sense(shifted_post_ids):
    sense, _ = accept_new_sense()
    new_ids = add_labelled_posts(generate_texts(NEW_SENSE_LETTERS, 10))
    old_ids = add_labelled_posts(generate_texts(OLD_SENSE_LETTERS, 10))
    run_sense_detection()
    assert [new_sense.id for new_sense in list_new_senses()] == [sense.id]
    assert get_new_meaning_fraction(new_ids) >= 0.7
    assert get_new_meaning_fraction(old_ids) <= 0.2


def test_undo_requeues_term_after_later_comparison(shifted_post_ids):
    _, reviewer = accept_new_sense()
    add_labelled_posts(generate_texts(NEW_SENSE_LETTERS, 10) + generate_texts(OLD_SENSE_LETTERS, 10))
    run_sense_detection()
    assert not list_queued_terms()
    undo_change(reviewer)
    assert list_queued_terms()


def test_accepted_sense_survives_sample_turnover(shifted_post_ids):
    accept_new_sense()
    add_labelled_posts(generate_texts(OLD_SENSE_LETTERS, MAX_LATEST_USES["window"]))
    later_ids = add_labelled_posts(generate_texts(NEW_SENSE_LETTERS, 20))
    run_sense_detection()
    assert get_new_meaning_fraction(later_ids) >= 0.7


@pytest.mark.parametrize(
    "duplicate_texts", [[f"{WORD} " * 400], [f"قال {WORD} جدا"] * 400], ids=["one post", "reposts"]
)
def test_new_sense_survives_duplicate_uses(shifted_post_ids, duplicate_texts):
    add_labelled_posts(["في " * 400], baseline=True)  # Both periods grow, so that the word does not seem to decline.
    add_labelled_posts(duplicate_texts)
    run_sense_detection()
    assert list_queued_terms()
    assert get_new_meaning_fraction(shifted_post_ids[1]) >= 0.8


def test_split_moves_ranking_to_new_term(shifted_post_ids):
    add_labelled_posts([f"كان ال{WORD} هنا"])
    split_term(add_user("reviewer", "reviewer", None), get_term_id(WORD), [WORD])
    run_sense_detection()
    assert [term.id for term in list_queued_terms()] == [get_term_id(WORD)]


def test_deleting_posts_removes_new_sense(shifted_post_ids):
    for index in range(20):
        delete_post("api", f"new{index}")
    run_sense_detection()
    assert not list_queued_terms()
    assert not list_new_senses()


def test_unshifted_word_keeps_only_compared_samples(database):
    add_labelled_posts(generate_texts(OLD_SENSE_LETTERS, 100), baseline=True)
    for _ in range(2):
        add_labelled_posts(generate_texts(OLD_SENSE_LETTERS, 50))
        run_sense_detection()
    config = DEFAULT_CONFIG
    reference_count = config.similar_reference_use_count + config.random_reference_use_count
    assert get_sample_count() == config.candidate_use_count + reference_count
    assert not list_queued_terms()


def test_word_that_became_a_name_is_queued_as_one(database):
    cues = ["تطبيق", "موقع", "من", "على", "مع", "زي"] * 2
    texts = zip(cues, generate_texts(OLD_SENSE_LETTERS, len(cues)), strict=True)
    add_labelled_posts([text.replace(WORD, f"{cue} رسايل") for cue, text in texts])
    add_labelled_posts([text.replace(WORD, "رسايل") for text in generate_texts(OLD_SENSE_LETTERS, 30)], baseline=True)
    run_sense_detection()
    [term] = list_queued_terms()
    assert "رسايل has become a name" in term.explanation


def test_evaluate_scores_review_decisions(shifted_post_ids):
    assert "decided nothing yet" in CliRunner().invoke(main, ["evaluate"]).output
    cast_votes(add_user("reviewer", "reviewer", None), [Vote(Target(get_term_id(WORD)), "normal")])
    rows = [output_line.split("\t") for output_line in CliRunner().invoke(main, ["evaluate"]).stdout.splitlines()]
    assert rows[2][0] == "normal"
    assert sum(map(int, rows[2][1:])) >= 5


def get_sample_count():
    with transaction() as db:
        return db.scalar(select(func.count()).select_from(samples))


def test_use_is_embedded_once(shifted_post_ids):
    add_labelled_posts(generate_texts(NEW_SENSE_LETTERS, 1))
    assert run_sense_detection().embedded_count <= 1 + DEFAULT_CONFIG.similar_reference_use_count


def test_baseline_alone_needs_no_embedding(database):
    add_labelled_posts(generate_texts(OLD_SENSE_LETTERS, 40), baseline=True)
    assert run_sense_detection().embedded_count == 0
    assert get_status().idle


def test_sense_attested_beyond_reference_sample_is_not_new(database, monkeypatch):
    monkeypatch.setitem(MAX_LATEST_USES, "reference", 30)

    def generate_collocations():
        return [text.replace(WORD, f"{WORD} {next(collocates)}") for text in generate_texts(NEW_SENSE_LETTERS, 16)]

    collocates = itertools.cycle(["كتاب", "شارع", "مدرسة", "حديقة"])
    add_labelled_posts(generate_collocations() + generate_texts(OLD_SENSE_LETTERS, 30), baseline=True)
    add_labelled_posts(generate_collocations())
    run_sense_detection()
    assert not list_queued_terms()


def test_post_deleted_during_comparison_leaves_no_sample(shifted_post_ids):
    class DeletingEmbedder(FakeContextEmbedder):
        def embed_masked(self, uses):
            delete_post("api", "late")
            return super().embed_masked(uses)

    sample_count = get_sample_count()
    add_labelled_posts([Post(generate_texts(NEW_SENSE_LETTERS, 1)[0], "late")])
    run_sense_detection(DeletingEmbedder())
    assert get_sample_count() <= sample_count
    assert list_queued_terms()


def test_accepted_sense_survives_loss_of_embeddings(shifted_post_ids):
    sense, _ = accept_new_sense()
    with transaction() as db:
        db.execute(samples.update().values(vector=None, log_prob=None))
        db.execute(form_evidence.delete())
    later_ids = add_labelled_posts(generate_texts(NEW_SENSE_LETTERS, 10))
    run_sense_detection()
    assert [new_sense.id for new_sense in list_new_senses()] == [sense.id]
    assert get_new_meaning_fraction(shifted_post_ids[1] + later_ids) >= 0.8


def test_each_step_screens_one_slice_before_any_comparison(shifted_post_ids, monkeypatch):
    def count_stale_terms():
        return len(list(filter(None, select_column(terms.c.meanings_stale_since))))

    monkeypatch.setattr("kelma.workers.tasks.detect_senses.TERMS_SCREENED_PER_SLICE", 1)
    add_labelled_posts(generate_texts(NEW_SENSE_LETTERS, 1))
    embedder, detector = FakeContextEmbedder(), SenseDetector()
    stale_count = count_stale_terms()
    assert stale_count > 1
    for expected_count in reversed(range(stale_count)):
        detector.refresh_senses(embedder)
        assert (count_stale_terms(), embedder.embedded_count) == (expected_count, 0)
