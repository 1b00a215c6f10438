"""Run the steps of sense detection on a reference and a window in memory, on the uses that a worker would read."""

import functools
import json
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from kelma import Detector
from kelma.db.senses.forms import MAX_LATEST_USES, SEPARATOR
from kelma.terms.senses.comparison import Comparison, FormComparer
from kelma.terms.senses.config import DEFAULT_CONFIG, SenseConfig
from kelma.terms.senses.context_model import ContextModel
from kelma.terms.senses.sampling import CONTEXT_RADIUS_WORDS, Neighbours, Use, WordForm, get_neighbours
from kelma.terms.senses.screening import is_comparable, is_content_word, screen_form
from kelma.terms.senses.selection import EmpiricalNull, FormEvidence
from kelma.terms.senses.semantic_shift import Sample
from kelma.text.context_window import WordSequence
from kelma.text.normalization import normalize_orthography

PLANTED_USE_RANGE = (10, 16)
TARGET_USE_RANGE = (4, 30)  # in the window, before planting
MIN_TARGET_REFERENCE_USES = 12
MIN_DONOR_USES = 30

get_key = functools.cache(normalize_orthography)


class ScreenedStream:
    """The count-based evidence of every comparable form of `reference` and `window`."""

    def __init__(self, reference: Sequence[WordSequence], window: Sequence[WordSequence]) -> None:
        self.forms, self._reference_neighbours = _build_forms(reference, window)
        model = ContextModel((post.words for post in reference), (post.words for post in window))
        self._comparer = FormComparer(model, embed_uses, (), (), DEFAULT_CONFIG)
        self.evidence = [
            FormEvidence.from_screening((0, key), screening)
            for key, form in self.forms.items()
            if (screening := screen_form(form, model, DEFAULT_CONFIG))
        ]
        self.size_ratio = sum(len(post.words) for post in window) / sum(len(post.words) for post in reference)

    def estimate_null(self, config: SenseConfig) -> EmpiricalNull:
        return EmpiricalNull(self.evidence, self.size_ratio, config)

    def compare_form(self, key: str) -> Comparison:
        return self._comparer.compare_form(self.forms[key], self._reference_neighbours[key])

    def compare_suspects(self, suspects: Iterable[FormEvidence]) -> list[FormEvidence]:
        """Return `suspects` with the model's evidence."""
        return [replace(suspect, model_features=self.compare_form(suspect.key).features) for suspect in suspects]


def _build_forms(
    reference: Sequence[WordSequence], window: Sequence[WordSequence]
) -> tuple[dict[str, WordForm], dict[str, Counter[Neighbours]]]:
    """Return the comparable forms with their latest uses, and the neighbours of all their reference uses, by key."""
    window_counts, reference_counts = _count_keys(window), _count_keys(reference)
    candidates = (WordForm(key, key, count, reference_counts[key]) for key, count in window_counts.items())
    forms = {form.key: form for form in candidates if is_comparable(form, DEFAULT_CONFIG)}
    neighbours: defaultdict[str, Counter[Neighbours]] = defaultdict(Counter)
    read_counts: Counter[tuple[str, str]] = Counter()
    for post_id, post in reversed(list(enumerate([*reference, *window], 1))):
        period = "window" if post_id > len(reference) else "reference"
        for position, word in enumerate(post.words):
            if form := forms.get(get_key(word)):
                use = Use(post_id, position, period == "window", *_extract_context(post, position))
                if not use.in_window:
                    neighbours[form.key][get_neighbours(use)] += 1
                if word not in post.words[:position] and read_counts[word, period] < MAX_LATEST_USES[period]:
                    read_counts[word, period] += 1
                    form.uses.append(use)
    return forms, neighbours


def _count_keys(posts: Iterable[WordSequence]) -> Counter[str]:
    return Counter(get_key(word) for post in posts for word in post.words)


def _extract_context(post: WordSequence, position: int) -> tuple[WordSequence, int]:
    """Return the context of the word at `position` of `post` as it is stored, and the word's index in it."""
    start, end = max(position - CONTEXT_RADIUS_WORDS, 0), position + CONTEXT_RADIUS_WORDS + 1
    separators = [SEPARATOR if punctuation else "" for punctuation in post.punctuation[start:end]]
    return WordSequence(post.words[start:end], (*separators[:-1], "")), position - start


def plant_senses(reference: Sequence[WordSequence], window: list[WordSequence], count: int, seed: int) -> set[str]:
    """Give up to `count` random words some uses of another word in `window`, and return their keys."""
    rng, reference_counts, locations = random.Random(seed), _count_keys(reference), defaultdict(list)
    for post_index, post in enumerate(window):
        for position, key in enumerate(map(get_key, post.words)):
            locations[key].append((post_index, position))
    use_counts = {key: len(key_locations) for key, key_locations in locations.items() if is_content_word(key)}
    donors = [key for key, use_count in use_counts.items() if use_count >= MIN_DONOR_USES]
    donors = rng.sample(donors, min(count, len(donors)))
    targets = [
        key
        for key, use_count in use_counts.items()
        if TARGET_USE_RANGE[0] <= use_count <= TARGET_USE_RANGE[1]
        and reference_counts[key] >= MIN_TARGET_REFERENCE_USES
        and key not in donors
    ]
    targets = rng.sample(targets, min(len(donors), len(targets)))
    for target, donor in zip(targets, donors, strict=False):
        post_index, position = locations[target][0]
        word = window[post_index].words[position]
        for post_index, position in rng.sample(locations[donor], rng.randint(*PLANTED_USE_RANGE)):
            post = window[post_index]
            window[post_index] = replace(post, words=(*post.words[:position], word, *post.words[position + 1 :]))
    return set(targets)


def read_sequences(path: Path) -> list[WordSequence]:
    """Return the posts in the JSON Lines file `path`."""
    return [WordSequence.from_text(json.loads(line)["text"]) for line in path.read_bytes().splitlines()]


def embed_uses(uses: Sequence[Use]) -> list[Sample]:
    results = _load_detector().embedder.embed_masked([(use.context, use.word_index) for use in uses])
    return [Sample(use, *result) for use, result in zip(uses, results, strict=True)]


@functools.cache
def _load_detector() -> Detector:
    return Detector()
