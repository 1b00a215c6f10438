"""Translatable sentences that explain a term's ranking, or why a queue is short."""

from collections.abc import Mapping
from dataclasses import dataclass

# {posts} counts independent posts: at most one for each author, and no copies. A post may have no author.
REASONS = {
    "probable_novel": "Probably a new word. It is used in {posts} independent posts and {contexts} contexts.",
    "possible_novel": "Possibly a new word. It is used in {posts} independent posts and {contexts} contexts.",
    "slip": "Labelled as a misspelling of {correction} in {slips} of its {uses} uses.",
    "growth": "{word} is {times} times as frequent as in the reference, with {uses} uses ({posts} independent posts).",
    "arrival": "{word} is not in the reference, and has {uses} uses in the window ({posts} independent posts).",
    "burst": (
        "{word} has {uses} uses in the last {hours} hours ({posts} independent posts), {times} times its usual rate."
    ),
    "takeoff": "{word} took off on {first_day}: {uses} uses until {last_day}, {times} times its earlier rate.",
    "debut": "{word} took off on {first_day}: {uses} uses until {last_day}, and none earlier in the stream.",
    "decline": "{word} was {times} times as frequent in the reference, and has {other_uses} uses in the window.",
    "absence": "{word} has {uses} uses in the reference ({posts} independent posts), and none in the window.",
    "fade": "{word} faded after {last_day}. From {first_day} it had {uses} uses, {times} times its later rate.",
    "end": "{word} had {uses} uses from {first_day} to {last_day}, and has had none since.",
    "expression": "Fixed expression with {uses} uses. Its cohesion is {percent}%.",
    "new_expression": "New expression with {uses} uses, and none in the reference.",
    "sense": "{new} of {window} sampled uses of {word} form a sense absent from {reference} reference uses.",
    "name_sense": (
        "{word} has become a name in {new} of {window} sampled uses, but is a word in {reference} reference uses."
    ),
}
SHORTFALLS = {
    "no_posts": "No posts are labelled yet. Send posts or import a file.",
    "few_posts": "There are too few posts to detect recurring words. Send more posts.",
    "empty_window": "The window contains no posts. Change its dates.",
    "small_window": "The window has too few words to compare with the reference. Send more posts or widen the window.",
    "small_reference": "The reference has too few words to compare with the window. Add a baseline or send more posts.",
}


@dataclass(frozen=True, slots=True)
class Ranking:
    """A term's score and reason in one queue. Scores are not comparable across queues."""

    score: float
    reason: str  # a sentence with {names}
    values: Mapping[str, str | int | float]
    features: bytes | None = None  # in `novel`, for `kelma.terms.classification.feedback`
