"""Find the Latin words of a post, and transliterate those that are Arabizi."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import regex

from kelma.records import Span
from kelma.text.arabizi.decoder import Candidate, find_candidates
from kelma.text.arabizi.identification import CONFIG, compute_arabizi_probabilities
from kelma.text.arabizi.spelling_model import load_spelling_model
from kelma.text.arabizi.word_model import load_word_model
from kelma.text.normalization import normalize_orthography

LATIN_LETTER = re.compile(r"[A-Za-z]")
ARABIC_LETTER = regex.compile(r"[\p{Script=Arabic}&&\p{Lo}]", regex.V1)
DOMAIN_ENDING = r"\.(?:com|net|org|gov|edu|info|io|me|co|eg|ly|tv|app|social|be|gg|fm|ee|it|in|am|link|live|watch)\b"
# The first alternatives skip what holds no words, and may identify a person: links, addresses, handles and markup.
LATIN_WORD = regex.compile(
    rf"(?:(?<![!-~])(?=[!-~]*?(?:://|www\.|\.[a-z]{{2,6}}[/?]\w|[a-z0-9]{DOMAIN_ENDING}|[\w.+-]@))\S++"
    r"|[@＠][\w.-]++|[#＃](?=\w{0,140}?\p{Script=Arabic})\w++|</?[a-z]{1,10}(?: [^<>]{0,200}+)?/?>|&#?\w{2,6};|\\[nrt]"
    r"|(?<![a-z])rt(?= @)|[:;=]-?[dpos]++(?![a-z0-9]))(*SKIP)(*FAIL)"
    r"|[\p{Script=Latin}0-9]++(?:['’][\p{Script=Latin}0-9]++)*+(?:(?<=[37])['’])?",
    regex.V1 | regex.I,
)
NOT_A_WORD = re.compile(r"[\d'’]+$|.*\d{3}")  # a number, or a code that may hold a phone number
MAX_WORD_LENGTH = 30
PHRASE_WEIGHT = 20.0  # how much likelier a word is beside the other word of a frequent phrase
UNKNOWN_WORD_CONFIDENCE = 0.5  # the highest confidence in a spelling that no vocabulary confirms


class LatinWord(NamedTuple):
    """A word in Latin letters, at `text[start:end]`."""

    start: int
    end: int
    spelling: str  # in lower case
    arabizi_probability: float

    @property
    def is_arabizi(self) -> bool:
        return self.arabizi_probability > 0.5


def find_latin_words(text: str, arabizi_prior: float | None = None) -> list[LatinWord]:
    """Return the Latin words of `text`, each with its probability of being Arabizi.

    `arabizi_prior` is the probability that `text` is Arabizi. By default it depends on whether it has Arabic letters.
    """
    matches = list(iter_latin_matches(text))
    if not matches:
        return []
    if arabizi_prior is None:
        arabizi_prior = CONFIG.mixed_script_arabizi_prior if ARABIC_LETTER.search(text) else CONFIG.arabizi_prior
    probabilities = compute_arabizi_probabilities([match[0].replace("’", "'") for match in matches], arabizi_prior)
    return [
        LatinWord(match.start(), match.end(), normalize_latin(match[0]), probability)
        for match, probability in zip(matches, probabilities, strict=True)
    ]


def iter_latin_matches(text: str) -> Iterator[regex.Match[str]]:
    """Yield a match for each Latin word of `text`, without identifying its language."""
    if LATIN_LETTER.search(text):
        matches = LATIN_WORD.finditer(text)
        yield from (match for match in matches if len(match[0]) <= MAX_WORD_LENGTH and not NOT_A_WORD.match(match[0]))


def normalize_latin(surface_form: str) -> str:
    """Return `surface_form` in lower case, with a plain apostrophe."""
    return surface_form.lower().replace("’", "'")


def find_arabizi_words(text: str) -> list[Span]:
    """Return the Arabizi words of `text`, with their offsets, Arabic spellings and confidences.

    An article and its noun are one word. It needs no language model and no baseline.
    """
    latin_words = LATIN_LETTER.search(text) and [word for word in find_latin_words(text) if word.is_arabizi]
    if not latin_words:
        return []
    words, candidate_lists = zip(*_attach_articles(text, latin_words), strict=True)
    joined_flags = [False, *(_are_adjacent(text, *pair) for pair in itertools.pairwise(words))]
    spans = []
    for index, word in enumerate(words):
        previous = candidate_lists[index - 1] if joined_flags[index] else ()
        following = candidate_lists[index + 1] if any(joined_flags[index + 1 : index + 2]) else ()
        best, probability = _select_candidate(candidate_lists[index], previous, following)
        confidence = word.arabizi_probability * probability * (1 if best.is_known else UNKNOWN_WORD_CONFIDENCE)
        spans.append(
            Span(word.start, word.end, best.word, joined=joined_flags[index], transliteration_confidence=confidence)
        )
    return spans


def _are_adjacent(text: str, first: LatinWord, second: LatinWord) -> bool:
    return not text[first.end : second.start].strip(" -")


def _attach_articles(text: str, words: Sequence[LatinWord]) -> list[tuple[LatinWord, Sequence[Candidate]]]:
    """Return each of `words` with its candidates, merging an article with the noun after it."""
    articles = load_spelling_model().articles
    merged: list[tuple[LatinWord, Sequence[Candidate]]] = []
    for word in words:
        candidates = find_candidates(word.spelling)
        if merged and (article := articles.get(merged[-1][0].spelling)) and _are_adjacent(text, merged[-1][0], word):
            previous, previous_candidates = merged.pop()
            attached = find_candidates(word.spelling, article)
            # "el" is also the relative pronoun, and "l" a preposition.
            separate = [candidate for candidate in previous_candidates if candidate.word != article]
            if _sum_probabilities(attached) > _sum_probabilities(separate) * _sum_probabilities(candidates):
                merged.append((word._replace(start=previous.start, spelling=""), attached))
                continue
            merged.append((previous, separate or previous_candidates))
        merged.append((word, candidates))
    return merged


def _sum_probabilities(candidates: Iterable[Candidate]) -> float:
    return sum(candidate.probability for candidate in candidates)


def _select_candidate(
    candidates: Sequence[Candidate], previous: Sequence[Candidate], following: Sequence[Candidate]
) -> tuple[Candidate, float]:
    """Return the best of `candidates` and its probability, given the candidates of the adjacent words."""
    phrases = load_word_model().phrases

    def compute_context_weight(neighbours: Sequence[Candidate], key: str, order: int) -> float:
        matches = (item for item in neighbours if (normalize_orthography(item.word), key)[::order] in phrases)
        return 1 + PHRASE_WEIGHT * _sum_probabilities(matches) / (_sum_probabilities(neighbours) or 1)

    weights = []
    for candidate in candidates:
        key = normalize_orthography(candidate.word)
        context_weight = compute_context_weight(previous, key, 1) * compute_context_weight(following, key, -1)
        weights.append(candidate.score * context_weight)
    return candidates[weights.index(max(weights))], max(weights) / sum(weights)
