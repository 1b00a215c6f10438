"""Read posts whose typos, new words and names are labelled, for fitting."""

import json
from typing import Any

from kelma.errors import KelmaError
from kelma.formats.archives import InputFile
from kelma.formats.decoding import detect_encoding, iter_numbered_lines, open_text
from kelma.records import WORD_CLASSES

LABEL_CHOICES = (*WORD_CLASSES, "unsure")


def read_annotated_posts(file: InputFile) -> list[dict[str, Any]]:
    """Return the posts of the JSON Lines `file`. An invalid line raises KelmaError, as skipping it would bias a fit."""
    posts = []
    with open_text(file, detect_encoding(file)) as text:
        for number, line in iter_numbered_lines(text):
            try:
                posts += [_parse_post(json.loads(line))] if line.strip() else []
            except (ValueError, RecursionError) as error:
                raise KelmaError(f"{file.name}, line {number}: {error}") from None
    return posts


def _parse_post(post: Any) -> dict[str, Any]:
    """Return `post` with lowercase labels, and `words` defaulting to none. Raise ValueError if it is invalid."""
    if not (isinstance(post, dict) and isinstance(post.get("text"), str) and isinstance(post.get("words", []), list)):
        raise ValueError("A post must be an object with a string `text` and a list `words`.")
    if not isinstance(post.get("egyptian", False), bool):
        raise ValueError(f"`egyptian` must be true or false, got {post['egyptian']!r}.")
    return post | {"words": [_parse_word(word, post["text"]) for word in post.get("words", [])]}


def _parse_word(word: Any, text: str) -> dict[str, Any]:
    if not (isinstance(word, dict) and isinstance(word.get("word"), str) and word["word"] in text):
        raise ValueError("Each of `words` must be an object whose `word` is in the post's `text`.")
    if (label := str(word.get("label")).lower()) not in LABEL_CHOICES:
        raise ValueError(f"`label` must be one of {', '.join(LABEL_CHOICES)}, got {label[:40]!r}.")
    if not isinstance(word.get("correction") or "", str):
        raise ValueError(f"`correction` must be a string, got {word['correction']!r}.")
    return word | {"label": label}
