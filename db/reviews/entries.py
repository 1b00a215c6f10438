"""Store the dictionary entries of terms and senses, and the examples that reviewers pick."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, fields, replace

from sqlalchemy import Connection, delete, func, select
from sqlalchemy.dialects.postgresql import insert

from kelma.db.bulk import build_any_condition
from kelma.db.locks import CountsConnection
from kelma.db.reviews.targets import Target
from kelma.db.tables.reviews import entries, examples


@dataclass(frozen=True)
class Entry:
    """The dictionary fields that reviewers write for a term or a sense."""

    headword: str | None = None
    part_of_speech: str | None = None
    definition: str | None = None
    standard_equivalent: str | None = None
    gloss: str | None = None
    register: str | None = None
    origin: str | None = None


def resolve_entry(entry_by_sense: Mapping[int | None, Entry], sense_id: int | None) -> Entry:
    """Return the entry of `sense_id` in `entry_by_sense`. A blank field inherits the value of the term's entry."""
    own_fields = asdict(entry_by_sense.get(sense_id, Entry()))
    return replace(entry_by_sense.get(None, Entry()), **{name: text for name, text in own_fields.items() if text})


def read_entries_by_sense(db: Connection, term_id: int) -> dict[int | None, Entry]:
    """Return the entries of `term_id` by sense id. The key None has the entry of the term itself."""
    return read_entries_by_term(db, [term_id])[term_id]


def read_entries_by_term(db: Connection, term_ids: Collection[int]) -> defaultdict[int, dict[int | None, Entry]]:
    """Return the entries of each of `term_ids`, by term id and then by sense id."""
    query = select(entries.c.term_id, entries.c.sense_id, *(entries.c[field.name] for field in fields(Entry)))
    entries_by_term: defaultdict[int, dict[int | None, Entry]] = defaultdict(dict)
    for term_id, sense_id, *values in db.execute(query.where(build_any_condition(entries.c.term_id, term_ids))):
        entries_by_term[term_id][sense_id] = Entry(*values)
    return entries_by_term


def store_entry(db: CountsConnection, term_id: int, sense_id: int | None, entry: Entry) -> None:
    """Insert or replace the `entry` of `sense_id`, or of `term_id` itself if `sense_id` is None."""
    values = asdict(entry) | {"changed_at": func.now()}
    statement = insert(entries).values(term_id=term_id, sense_id=sense_id, **values)
    db.execute(statement.on_conflict_do_update(index_elements=["term_id", "sense_id"], set_=values))


def set_example_picked(db: CountsConnection, use: Target, picked: bool) -> bool:
    """Add `use` to its term's examples if `picked`, or else remove it. Return whether a row changed."""
    key = {"term_id": use.term_id, "post_id": use.post_id, "position": use.position}
    statement = insert(examples).values(key).on_conflict_do_nothing() if picked else delete(examples).filter_by(**key)
    return db.execute(statement).rowcount > 0
