"""Edit a term's lexicon entry, and pick its examples."""

from collections.abc import Mapping
from dataclasses import asdict, replace

from kelma.db.engine import transaction
from kelma.db.locks import counts_transaction
from kelma.db.reviews.entries import Entry, read_entries_by_sense, set_example_picked, store_entry
from kelma.db.reviews.history import record_change
from kelma.db.reviews.targets import Target
from kelma.services.accounts.management import Account
from kelma.services.reviews.targets import (
    MAX_NOTE_LENGTH,
    MAX_WORD_LENGTH,
    resolve_targets,
    resolve_term,
    validate_text,
)

# The form suggests these, but any other value is accepted.
PARTS_OF_SPEECH = ("noun", "verb", "adjective", "adverb", "interjection", "particle", "phrase", "proper noun")
REGISTERS = ("informal", "slang", "internet", "technical", "formal", "humorous", "derogatory", "vulgar")
MAX_ENTRY_FIELD_LENGTHS = {
    "headword": MAX_WORD_LENGTH,
    "part_of_speech": MAX_WORD_LENGTH,
    "definition": MAX_NOTE_LENGTH,
    "standard_equivalent": MAX_NOTE_LENGTH,
    "gloss": MAX_NOTE_LENGTH,
    "register": MAX_WORD_LENGTH,
    "origin": MAX_NOTE_LENGTH,
}


def update_entry(
    account: Account, term_id: int, changes: Mapping[str, str | None], sense_id: int | None = None
) -> Entry:
    """Apply `changes` to the entry of `term_id`, or of its `sense_id`, and return the result.

    Only the fields in `changes` are updated, and a blank value clears one. The history records the previous values.
    """
    account.require_permission("decide")
    values = {
        name: validate_text(name.replace("_", " "), text, MAX_ENTRY_FIELD_LENGTHS[name])
        for name, text in changes.items()
    }
    with counts_transaction() as db:
        (target,) = resolve_targets(db, [Target(term_id, sense_id)])
        entry = read_entries_by_sense(db, target.term_id).get(sense_id, Entry())
        changed_values = {name: text for name, text in values.items() if text != getattr(entry, name)}
        if changed_values:
            details = {
                "sense_id": sense_id,
                "before": {name: getattr(entry, name) for name in changed_values},
                "after": changed_values,
            }
            record_change(db, account.id, [(target.term_id, "entry", details)])
            store_entry(db, target.term_id, sense_id, replace(entry, **changed_values))
    return replace(entry, **changed_values)


def get_term_entries(term_id: int) -> dict[int | None, Entry]:
    """Return the entries of `term_id` by sense id. The key None is the entry of the term itself."""
    with transaction() as db:
        return read_entries_by_sense(db, resolve_term(db, term_id).id)


def pick_example(account: Account, term_id: int, post_id: int, position: int, picked: bool = True) -> None:
    """Mark the use of `term_id` at `post_id` and `position` as an example, or unmark it if not `picked`."""
    account.require_permission("decide")
    with counts_transaction() as db:
        (use,) = resolve_targets(db, [Target(term_id, post_id=post_id, position=position)])
        if set_example_picked(db, use, picked):
            record_change(db, account.id, [(use.term_id, "picked" if picked else "unpicked", asdict(use))])
