"""The records that every layer shares."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple, get_args

Label = Literal["normal", "misspelled", "novel", "new_meaning"]
Verdict = Literal["novel", "new_meaning", "misspelled", "normal", "name", "foreign", "noise"]
Queue = Literal["novel", "new_meaning", "misspelled", "rising", "falling", "expression"]
Depth = Literal["fast", "full"]
Role = Literal["ingest", "viewer", "reviewer", "admin"]
WordClass = Literal["novel", "name", "ordinary", "misspelled", "foreign", "noise"]
# The lexicon's classification of a word, before its context is considered.
Basis = Literal[
    "listed", "inflected", "unknown", "loanword", "name", "laughter", "cut_off", "masked", "foreign", "transliterated"
]
Script = Literal["arabic", "latin"]

API_SOURCE, FILE_SOURCE = "api", "file"  # of a post that names no source
LABELS: tuple[Label, ...] = get_args(Label)
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
QUEUES: tuple[Queue, ...] = get_args(Queue)
DEPTHS: tuple[Depth, ...] = get_args(Depth)
ROLES: tuple[Role, ...] = get_args(Role)
WORD_CLASSES: tuple[WordClass, ...] = get_args(WordClass)
BASES: tuple[Basis, ...] = get_args(Basis)
SCRIPTS: tuple[Script, ...] = get_args(Script)
LIVE_SOURCES = ("bluesky", "x", "youtube")


@dataclass(frozen=True, slots=True)
class Post:
    text: str
    id: str | None = None
    author: str | None = None
    created_at: datetime | None = None
    source: str = "api"
    url: str | None = None


class Span(NamedTuple):
    """An Arabic or Arabizi word of a post, at `text[start:end]` in code points."""

    start: int
    end: int
    word: str
    hashtag: str | None = None  # the whole tag that the word is part of, cleaned: #صباح_الخير
    joined: bool = False  # only spaces separate it from the previous word
    cut_off: bool = False  # it is truncated by the post's final ellipsis
    transliteration_confidence: float | None = None  # for Arabizi, the probability that `word` is its Arabic spelling


@dataclass(frozen=True, slots=True)
class Evidence:
    """The measurements of one use of a word. They are stored, so changing a threshold needs no model."""

    basis: Basis = "listed"
    doubt: float = 0.0  # probability that it is not a correctly spelt, established word
    slip: float = 0.0  # given doubt, probability that it is a slip rather than a new word
    correction: str | None = None  # the likeliest intended word or words, or "" for the second part of a split word
    relevance: float | None = None  # how well it fits its context, where the model scored it
    confidence: float | None = None  # probability that `correction` is what the writer intended
    class_probabilities: Sequence[float] | None = None  # of WORD_CLASSES, for an uncommon word


@dataclass(frozen=True, slots=True)
class Thresholds:
    novel: float = 0.5
    meaning: float = 0.5


@dataclass(frozen=True, slots=True)
class Decision:
    """The verdict in force after the reviewers' votes."""

    verdict: Verdict
    correction: str | None = None


@dataclass(frozen=True, slots=True)
class Token:
    text: str
    start: int
    end: int
    word: str
    label: Label
    relevance: float | None
    correction: str | None
    reason: str
    reviewed: bool  # the label is a reviewer's, not the model's
    confidence: float | None = None  # probability that `correction` is right
    script: Script = "arabic"  # latin for Arabizi, whose `word` is its Arabic spelling


@dataclass(frozen=True, slots=True)
class LabelledWord:
    """A word in its post, with its gold label."""

    text: str
    position: int  # among the post's words
    label: Label
    correction: str | None = None


@dataclass(frozen=True, slots=True)
class PostTag:
    tagger: str
    label: str
    confidence: float


@dataclass(frozen=True, slots=True)
class TagShare:
    """The count and fraction of tagged uses, or tagged posts, that have one label."""

    tagger: str
    label: str
    count: int
    share: float
