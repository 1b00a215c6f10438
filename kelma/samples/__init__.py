"""Model-written sample posts: a baseline of ordinary text, and a stream with new words, typos and new meanings."""

import csv
import json
from datetime import datetime, timedelta
from importlib.resources import files
from typing import Any

from kelma.records import Post

SOURCE = "sample"


def load_sample_baseline() -> list[Post]:
    """Return ordinary posts without new slang or typos. They have no author or date."""
    return [
        Post(text, id=f"baseline-{number}", source=SOURCE)
        for number, text in enumerate(_read_resource_lines("baseline.txt"), 1)
    ]


def load_sample_posts(now: datetime) -> list[Post]:
    """Return the sample stream, oldest first, dated over the 14 days before `now`."""
    return [
        Post(
            row["text"],
            id=f"post-{number}",
            author=row["author"],
            created_at=now - timedelta(minutes=int(row["minutes_ago"])),
            source=SOURCE,
        )
        for number, row in enumerate(
            csv.DictReader(_read_resource_lines("stream.tsv"), delimiter="\t", quoting=csv.QUOTE_NONE), 1
        )
    ]


def load_sample_typos() -> list[dict[str, Any]]:
    """Return labelled posts: each has its `text`, and its misspelled `words` with their corrections."""
    return list(map(json.loads, _read_resource_lines("typos.jsonl")))


def load_class_examples() -> list[dict[str, Any]]:
    """Return labelled posts: each has its `text`, and the class of each of its `words` that is not ordinary."""
    return list(map(json.loads, _read_resource_lines("word_classes.jsonl")))


def _read_resource_lines(name: str) -> list[str]:
    """Return the lines of the package's data file `name`."""
    return files(__name__).joinpath(name).read_text("utf-8").splitlines()
