"""Resolve the targets of a review and validate its text, before anything is stored."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import regex
from sqlalchemy import Connection, Row

from kelma.db.reviews.targets import Target, has_sense, has_use, resolve_merged_terms
from kelma.errors import Conflict, KelmaError, Message, NotFound

MAX_WORD_LENGTH = 200
MAX_NOTE_LENGTH = 5000
CONTROL_CHARACTER = regex.compile(r"[[\p{Cc}\p{Cs}]--[\t\n]]", regex.V1)


def resolve_term(db: Connection, term_id: int) -> Row[Any]:
    """Return the term `term_id`, or the term that it was merged into. Raise NotFound if there is none."""
    return resolve_terms(db, [term_id])[term_id]


def resolve_terms(db: Connection, term_ids: Sequence[int]) -> dict[int, Row[Any]]:
    """Map each of `term_ids` to its term, following merges. Raise NotFound if one does not exist."""
    term_by_id = resolve_merged_terms(db, term_ids)
    if missing_ids := [term_id for term_id in term_ids if term_id not in term_by_id]:
        raise NotFound(Message("There is no term {term_id}.", term_id=missing_ids[0]))
    return term_by_id


def require_words(db: Connection, term_ids: Sequence[int], operation: str) -> None:
    """Raise Conflict, naming `operation`, if any of `term_ids` is a hashtag or a phrase."""
    if any(term.kind != "word" for term in resolve_terms(db, term_ids).values()):
        raise Conflict(f"Only words can be {operation}, not hashtags or phrases.")


def resolve_targets(db: Connection, targets: Sequence[Target]) -> list[Target]:
    """Return `targets` with their term ids resolved through merges. Raise NotFound for a missing sense or use."""
    terms = resolve_terms(db, [target.term_id for target in targets])
    resolved = [replace(target, term_id=terms[target.term_id].id) for target in targets]
    for target in resolved:
        is_use = target.post_id is not None or target.position is not None
        if is_use and target.sense_id is not None:
            raise KelmaError(f"sense_id {target.sense_id} cannot be combined with post_id or position.")
        if is_use and not has_use(db, target):
            raise NotFound(Message("Term {term_id} has no use with that post_id and position.", term_id=target.term_id))
        if target.sense_id is not None and not has_sense(db, target.term_id, target.sense_id):
            raise NotFound(
                Message("Term {term_id} has no sense {sense_id}.", term_id=target.term_id, sense_id=target.sense_id)
            )
    return resolved


def validate_text(field_name: str, text: str | None, max_length: int) -> str | None:
    """Return `text` trimmed and with LF line endings, or None if it is blank.

    Raise KelmaError, naming `field_name`, if it exceeds `max_length` or has a control character.
    """
    text = (text or "").replace("\r\n", "\n").replace("\r", "\n").strip()
    if len(text) > max_length:
        raise KelmaError(
            Message(
                "The {field} has {length:,} characters, and the limit is {limit:,}.",
                field=field_name,
                length=len(text),
                limit=max_length,
            )
        )
    if CONTROL_CHARACTER.search(text):
        raise KelmaError(Message("The {field} holds a control character or a lone surrogate.", field=field_name))
    return text or None
