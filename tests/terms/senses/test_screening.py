"""Screening by counts, on a corpus in which each word has its own neighbours."""

import math

import pytest

from kelma.terms.senses.config import DEFAULT_CONFIG
from kelma.terms.senses.context_model import ContextModel
from kelma.terms.senses.screening import screen_form
from tests.support.sense_corpus import build_form, generate_uses

WORD, OTHER_WORD, SYNONYM = "جامد", "رايع", "صلب"
REFERENCE = generate_uses(WORD, 0, 40, False)
OLD_SENSE, NEW_SENSE = generate_uses(WORD, 0, 30, True), generate_uses(WORD, 1, 15, True)
OTHER_USES = generate_uses(SYNONYM, 0, 60, False) + generate_uses(OTHER_WORD, 1, 60, False)


def screen_uses(uses):
    corpus = uses + OTHER_USES
    posts = ([use.context.words for use in corpus if use.in_window == in_window] for in_window in (False, True))
    return screen_form(build_form(uses), ContextModel(*posts), DEFAULT_CONFIG)


def test_substitute_of_new_sense_is_found():
    assert screen_uses(REFERENCE + OLD_SENSE[:15] + NEW_SENSE).substitute == OTHER_WORD


def test_new_uses_are_likeliest():
    probabilities = screen_uses(REFERENCE + OLD_SENSE[:15] + NEW_SENSE).window
    assert set(sorted(probabilities, key=probabilities.get)[15:]) == set(NEW_SENSE)


@pytest.mark.parametrize("feature", ["substitute_gain", "excess_uses", "context_shift"])
def test_new_sense_scores_above_growth_of_old_sense(feature):
    shifted, grown = screen_uses(REFERENCE + OLD_SENSE[:15] + NEW_SENSE), screen_uses(REFERENCE + OLD_SENSE)
    assert shifted.features[feature] > grown.features[feature] + 1.5


def test_reposts_are_not_growth():
    reposts = [NEW_SENSE[0]._replace(post_id=-index) for index in range(100)]
    assert screen_uses(REFERENCE + OLD_SENSE + reposts).window_use_count == len(OLD_SENSE) + 1


def test_function_word_is_not_screened():
    assert screen_uses(generate_uses("لكن", 0, 40, False) + generate_uses("لكن", 1, 20, True)) is None


def test_empty_model_gives_finite_features():
    screening = screen_form(build_form(REFERENCE + NEW_SENSE), ContextModel([], []), DEFAULT_CONFIG)
    assert screening.substitute is None
    assert all(map(math.isfinite, screening.features.values()))
