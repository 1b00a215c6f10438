"""Find the Arabic words of a post and their offsets."""

import functools
import itertools
import re
from collections.abc import Iterator

import regex

from kelma.records import Span
from kelma.text.arabizi.words import find_arabizi_words
from kelma.text.frequencies import get_general_frequency, is_word_prefix
from kelma.text.normalization import normalize_orthography, standardize_letters

# Ligatures of whole phrases (ﷺ, ﷻ) and the presentation forms of tashkeel are symbols, not letters.
LETTER = r"[[\p{Script=Arabic}&&\p{Lo}]--[\uFDFA\uFDFB\uFC5E-\uFC63\uFCF2-\uFCF4\uFE70-\uFE7F]]"
MARK = r"[[\p{M}\u0640\u06E5\u06E6\u08C9\uFCF2-\uFCF4\uFE70-\uFE7F]--[\uFE00-\uFE0F\u20E3]]"
LETTER_RUN = rf"{LETTER}(?:{LETTER}|{MARK})*+"
SHORT_LINK = r"(?:https?://)?(?:t\.co|pic\.(?:twitter|x)\.com)/[A-Za-z0-9]*+"
LINK_START = r"https?://|www\.|(?<![A-Za-z0-9.-])[A-Za-z0-9.-]++(?<=\.[A-Za-z]{2,6})/"
# Arabic belongs to a link only after a URL delimiter. A written \n or <LF> ends the link.
LINK_REST = r"[^\s\\<\u0600-\u06FF\p{Script=Arabic}]*+(?:(?<=[/=#:+(?&._-])[^\s\\<]++)?"
LINK = rf"{SHORT_LINK}|(?:{LINK_START}){LINK_REST}"
PLAIN_WORD = r"[ء-غف-ي]++(?![^ \n،؟!])"
# A Latin handle ends at the first Arabic letter, unless YouTube's suffix follows: @Aliعلي-ب7ت.
MENTION = r"@(?:(?![\w.]{1,30}-\p{Script=Arabic}\d)[0-9_]*+[A-Za-z][A-Za-z0-9_]*+|\w++(?:[.-]\w++)*+)"
HASHTAG = r"[#＃][\w\u200c\u200d]+"
# Separators inside one word, typed to evade a filter or by accident: ف*خ, ق.ت.ل, فلسـ ـطين, an invisible mark.
IN_WORD_SEPARATOR = rf"\*{{1,3}}|(?:[./\\|_-]|(?<=\u0640) (?=\u0640))\u0640*|\p{{Cf}}(?:\p{{Cf}}|{MARK})*+"

SEGMENTS = regex.compile(
    # The first alternative is a fast path for consecutive words in standard letters.
    rf"(?P<plain>(?-i:{PLAIN_WORD}(?: {PLAIN_WORD})*+))|"
    rf"{LINK}|{MENTION}|(?P<hashtag>{HASHTAG})|(?P<words>{LETTER_RUN}(?:(?:{IN_WORD_SEPARATOR}){LETTER_RUN})*)(?P<stars>\*{{2,6}})?",
    regex.V1 | regex.I,
)
INVISIBLE = regex.compile(r"\p{Cf}")
LETTER_RUNS = regex.compile(LETTER_RUN, regex.V1)
SPACED_LETTERS = re.compile(r" \w[\u0640\u064B-\u0652]* \w[\u0640\u064B-\u0652]*(?!\w)")
ELONGATION = re.compile(r"(.)\1\1+")
WORD_GAP = regex.compile(r"[\p{Zs}\p{Cf}\u0640]+")
TRAILER = r"(?:https?://|#)\S"  # the links and hashtags that may follow a text's final ellipsis
ELLIPSIS = regex.compile(rf"(?:(?P<explicit>…|\.\.\.(?=\s*+http))|\.{{3,}}+)(?=\s|\Z|{TRAILER})")
LAST_CONTENT = regex.compile(rf"(?r)\s(?!{TRAILER})\S")
MAX_ELONGATIONS = 4
MAX_MASKED_LENGTH = 8
MAX_HASHTAG_LENGTH = 140
MAX_SPACED_LETTER_COUNT = 16
COMMON_FREQUENCY = 3e-6


def tokenize(text: str) -> list[Span]:
    """Return the spans of the Arabic and Arabizi words in `text`, in order."""
    spans, arabizi_spans = tokenize_arabic_script(text), find_arabizi_words(text)
    return sorted(spans + arabizi_spans) if arabizi_spans else spans


def tokenize_arabic_script(text: str) -> list[Span]:
    """Return the spans of the words of `text` that are in Arabic letters.

    Links, mentions, emoji, digits, Latin letters and punctuation are skipped. A hashtag yields each of its words.
    """
    spans: list[Span] = []
    last_content = LAST_CONTENT.search(text)
    tail_start = last_content.end() if last_content else 0
    for segment in SEGMENTS.finditer(text):
        if plain_text := segment["plain"]:
            spans += _build_plain_spans(plain_text, segment.start(), _is_joined(text, spans, segment.start()))
        else:
            for start, end, hashtag in _find_word_offsets(text, segment):
                word = clean_word(text[start:end])
                cut_off = end >= tail_start and _is_cut_off(text, word, end)
                spans.append(Span(start, end, word, hashtag, _is_joined(text, spans, start), cut_off))
    return _merge_spaced_letters(text, spans) if SPACED_LETTERS.search(text) else spans


def _merge_spaced_letters(text: str, spans: list[Span]) -> list[Span]:
    """Return `spans` with one span for each word whose letters are spaced out: س ل ا م."""
    groups: list[list[Span]] = []
    for previous, span in zip([None, *spans], spans, strict=False):
        if previous and len(previous.word) == len(span.word) == 1 and text[previous.end : span.start] == " ":
            groups[-1].append(span)
        else:
            groups.append([span])
    return [
        first._replace(end=rest[-1].end, word=clean_word(text[first.start : rest[-1].end])) if rest else first
        for group in groups
        for first, *rest in _split_spaced_letters(group)
    ]


def _split_spaced_letters(letter_spans: list[Span]) -> list[list[Span]]:
    """Group `letter_spans` into one word or two. Letters that spell no word stay apart, as in the list أ و ب."""
    letters = "".join(span.word for span in letter_spans)
    if 2 < len(letter_spans) <= MAX_SPACED_LETTER_COUNT and len(set(letters)) > 1:
        if get_general_frequency(clean_word(letters)) > (COMMON_FREQUENCY / 3 if len(letters) == 3 else 0):
            return [letter_spans]
        splits = [
            (min(get_general_frequency(letters[:index]), get_general_frequency(letters[index:])), index)
            for index in range(2, len(letters) - 1)
        ]
        if len(letters) > 4:
            frequency, index = max(splits)
            return [letter_spans[:index], letter_spans[index:]] if frequency > COMMON_FREQUENCY else [letter_spans]
    return [[span] for span in letter_spans]


def _build_plain_spans(plain_text: str, start: int, joined: bool) -> list[Span]:
    """Return the spans of `plain_text`, whose words are in standard letters and need cleaning only if elongated."""
    spans, elongation = [], ELONGATION.search(plain_text)
    for surface_form in plain_text.split(" "):
        end = start + len(surface_form)
        spans.append(Span(start, end, clean_word(surface_form) if elongation else surface_form, None, joined))
        start, joined = end + 1, True
    return spans


def _is_joined(text: str, previous_spans: list[Span], start: int) -> bool:
    """Return whether only spaces separate the word at `start` from the last of `previous_spans`."""
    return bool(previous_spans and WORD_GAP.fullmatch(text, previous_spans[-1].end, start))


def _is_cut_off(text: str, word: str, end: int) -> bool:
    """Return whether `word`, which ends at offset `end`, is truncated by the final ellipsis of `text`."""
    ellipsis = text.startswith(("…", "..."), end) and ELLIPSIS.match(text, end)
    # Typed dots more often trail a whole word.
    return bool(
        ellipsis and (ellipsis["explicit"] or (get_general_frequency(word) < COMMON_FREQUENCY and is_word_prefix(word)))
    )


def _find_word_offsets(text: str, segment: regex.Match[str]) -> Iterator[tuple[int, int, str | None]]:
    """Yield the start, end and hashtag of each word in `segment`."""
    if segment["hashtag"]:
        hashtag = standardize_letters(segment[0]) if len(segment[0]) <= MAX_HASHTAG_LENGTH else None
        yield from ((*run, hashtag) for run in _split_letter_runs(text, *segment.span()))
    elif segment["words"]:
        *leading_runs, (start, end) = _split_letter_runs(text, *segment.span("words"))
        # Stars after a common word only end its emphasis.
        masked = segment["stars"] and get_general_frequency(clean_word(text[start:end])) < 3 * COMMON_FREQUENCY
        yield from ((*run, None) for run in [*leading_runs, (start, segment.end() if masked else end)])


def _split_letter_runs(text: str, start: int, end: int) -> list[tuple[int, int]]:
    """Return the word offsets in `text[start:end]`, joining letter runs that form one obfuscated word."""
    runs: list[tuple[int, int]] = []
    for run in LETTER_RUNS.finditer(text, start, end):
        separator = INVISIBLE.match(text, runs[-1][1]) if runs else None
        if separator and not _are_two_words(text[slice(*runs[-1])], separator[0], run[0]):
            runs[-1] = runs[-1][0], run.end()
        else:
            runs.append(run.span())
    if len(runs) > 1 and text[start] not in "#＃":
        parts = [clean_word(text[run_start:run_end]) for run_start, run_end in runs]
        if _is_obfuscated(text[start:end], parts):
            return [(start, end)]
    return runs


def _are_two_words(first: str, separator: str, second: str) -> bool:
    """Return whether the invisible `separator` parts two words rather than the halves of one."""
    if max(len(first), len(second)) > 50:
        return False
    words = clean_word(first), clean_word(second)
    joined_frequency = get_general_frequency(clean_word(first + second))
    # A zero-width non-joiner shows as a gap, except after an alef, where some keyboards insert one.
    is_visible = separator == "\u200c" and not normalize_orthography(words[0]).endswith("ا")
    min_frequency = max(20 * joined_frequency, 0 if is_visible else COMMON_FREQUENCY)
    return joined_frequency < COMMON_FREQUENCY and all(
        len(word) > 1 and get_general_frequency(word) > min_frequency for word in words
    )


def _is_obfuscated(surface_form: str, parts: list[str]) -> bool:
    """Return whether `parts` form one word (إسر.ائيل) rather than several (حلو.جميل, د.محمد)."""
    frequencies = [get_general_frequency(part) for part in parts]
    joined_frequency = get_general_frequency("".join(parts))
    if len(parts) > 2 and all(len(part) == 1 for part in parts):
        return len(parts) > 3 or joined_frequency > 0
    is_short = sum(map(len, parts)) <= MAX_MASKED_LENGTH
    if "*" in surface_form:
        return is_short and (min(frequencies) < COMMON_FREQUENCY or min(map(len, parts)) < 3)
    return (
        joined_frequency > min(frequencies)
        or (joined_frequency > 0 and "\u0640" in surface_form)
        or (is_short and max(frequencies) < COMMON_FREQUENCY)
    )


@functools.lru_cache(maxsize=100_000)
def clean_word(surface_form: str) -> str:
    """Return `surface_form` in standard letters and without elongation. Hamza, ta marbuta and `*` are kept."""
    word = regex.sub(r"[./\\|_-]", "", standardize_letters(surface_form))
    word = "*".join(map(_remove_elongation, word.split("*")))
    if "\u0640\u0654" in surface_form and get_general_frequency(word) < COMMON_FREQUENCY / 3:  # maybe an ornament
        return max(word, clean_word(surface_form.replace("\u0654", "")), key=get_general_frequency)
    return word


def _remove_elongation(word: str) -> str:
    """Shorten each elongation in `word` to one letter or two, whichever is more frequent: جااامد, but ممممتاز."""
    parts = ELONGATION.split(word)
    if not 0 < len(parts) // 2 <= MAX_ELONGATIONS:
        return ELONGATION.sub(r"\1", word)
    if len(set(word)) == 1:
        return word[:2]
    choices = [(part, part * 2) if index % 2 else (part,) for index, part in enumerate(parts)]
    # ل is the letter that is really doubled most often, and لله and اللي are rarer than له and الي.
    return max(
        map("".join, itertools.product(*choices)),
        key=lambda candidate: get_general_frequency(candidate) * (100 if "لل" in candidate else 1),
    )
