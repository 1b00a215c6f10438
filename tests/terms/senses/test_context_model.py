"""Fits from counts, on a corpus in which each word has its own neighbours."""

import numpy as np
import pytest

from kelma.terms.senses.context_model import EXCLUDED_FIT, ContextModel, ContextModelConfig
from kelma.terms.senses.sampling import get_neighbours
from tests.support.sense_corpus import generate_uses

USES = generate_uses("جامد", 0, 60, False) + generate_uses("رايع", 1, 60, False)
POSTS = [use.context.words for use in USES]


@pytest.fixture(scope="module")
def model():
    return ContextModel(POSTS, [])


def test_one_column_equals_that_of_all_substitutes(model):
    contexts, column = model.encode_contexts(USES[:5]), model.substitutes.index("رايع")
    expected = model.compute_substitute_fits(contexts)[:, [column]]
    assert model.compute_substitute_fits(contexts, column) == pytest.approx(expected, rel=1e-3)


def test_word_in_context_is_no_substitute(model):
    [fits] = model.compute_substitute_fits(model.encode_contexts(USES[:1]))
    assert fits[model.substitutes.index(USES[0].context.words[0])] == EXCLUDED_FIT


def test_vectors_generalize_to_neighbours_that_reference_lacks():
    model = ContextModel(POSTS, [], ContextModelConfig(own_weights=(0, 0)))
    reference = USES[:3]
    seen_words = {word for use in reference for word in get_neighbours(use)}
    unseen = next(use for use in USES[:60] if seen_words.isdisjoint(get_neighbours(use)))
    fits = model.compute_own_fits(model.encode_contexts([unseen, USES[-1], *reference]), np.arange(5) >= 2)
    assert fits[0] > 0 > fits[1]
