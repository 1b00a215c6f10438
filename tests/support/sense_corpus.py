"""A synthetic corpus in which each word has its own neighbours, and samples whose vectors cluster by sense."""

import itertools
import random

import numpy as np

from kelma.terms.senses.sampling import Use, WordForm
from kelma.terms.senses.semantic_shift import Sample
from kelma.terms.senses.vectors import quantize_vector
from kelma.text.context_window import WordSequence
from tests.support.factories import make_filler_word

NEIGHBOURS_PER_TOPIC = 12
post_ids = itertools.count(1)


def make_use(text, in_window=True, word_index=1, **fields):
    """Return a use of the word at `word_index` of `text`, in a new post."""
    words = tuple(text.split())
    return Use(next(post_ids), word_index, in_window, WordSequence(words, ("",) * len(words)), word_index, **fields)


def generate_uses(word, topic, count, in_window):
    """Return `count` uses of `word`, each between two of the neighbours of the integer `topic`."""
    rng = random.Random(f"{word} {topic} {in_window}")
    neighbours = [make_filler_word(topic * NEIGHBOURS_PER_TOPIC + offset) for offset in range(NEIGHBOURS_PER_TOPIC)]
    pairs = rng.sample(list(itertools.permutations(neighbours, 2)), count)
    return [make_use(f"{previous_word} {word} {next_word}", in_window) for previous_word, next_word in pairs]


def build_form(uses):
    word, window_count = uses[0].context.words[uses[0].word_index], sum(use.in_window for use in uses)
    return WordForm(word, word, window_count, len(uses) - window_count, uses)


def generate_samples(sense, count, in_window, sense_id=None, log_prob=0.0):
    """Return `count` samples whose vectors are the direction of the integer `sense`, plus noise."""
    direction, rng = np.random.default_rng(sense).normal(size=128), np.random.default_rng([sense, count, in_window])
    vectors = (quantize_vector(direction + 2 * rng.normal(size=128)) for _ in range(count))
    return [Sample(make_use("قال كلام", in_window, sense_id=sense_id), vector, log_prob) for vector in vectors]
