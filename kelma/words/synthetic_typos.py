"""Make typos in ordinary posts, as extra training examples."""

import random
from typing import NamedTuple

from kelma.text.normalization import normalize_orthography
from kelma.text.tokenization import tokenize
from kelma.words.error_model import ErrorModel, generate_slips
from kelma.words.lexicon import Lexicon

# Words more frequent than this are mistyped less often per use.
SATURATION_FREQUENCY = 1e-4
FLATTENING_EXPONENT = 0.65  # Labelled posts have few of the rarer slips, so those are drawn more often.


class SyntheticTypo(NamedTuple):
    text: str  # the whole post
    start: int
    correction: str


def insert_typo(text: str, error_model: ErrorModel, lexicon: Lexicon, rng: random.Random) -> SyntheticTypo | None:
    """Return `text` with one slip drawn from `error_model`, or None if it has no word of `lexicon`."""
    spans = tokenize(text)
    frequencies = [lexicon.get_frequency(normalize_orthography(span.word)) for span in spans]
    weights = [
        len(span.word) / (1 + frequency / SATURATION_FREQUENCY) ** 0.5
        if frequency and len(span.word) > 2 and not span.hashtag
        else 0.0
        for span, frequency in zip(spans, frequencies, strict=True)
    ]
    if not any(weights):
        return None
    (index,) = rng.choices(range(len(spans)), weights)
    span, has_next = spans[index], index + 1 < len(spans) and spans[index + 1].joined
    edits = list(generate_slips(span.word, spans[index + 1].word if has_next else ""))
    (edit,) = rng.choices(edits, [error_model.compute_probability(edit) ** FLATTENING_EXPONENT for edit in edits])
    end = spans[index + 1].end if edit.operation == "run_on" else span.end
    return SyntheticTypo(text[: span.start] + edit.typed_word + text[end:], span.start, edit.intended_word)
