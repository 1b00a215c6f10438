"""Import an edited export or a team's word list as decisions and entries."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from kelma.db.engine import transaction
from kelma.db.locks import counts_transaction
from kelma.db.reviews.misspellings import find_merged_misspelling
from kelma.db.reviews.targets import Target, has_sense
from kelma.db.reviews.votes import Vote
from kelma.db.reviews.word_lists import find_decision, has_review_history
from kelma.db.terms.grouping import (
    find_term_id,
    get_or_create_term,
    get_or_create_term_ids,
    get_or_create_word_ids,
    resolve_merge_target,
)
from kelma.db.terms.spaced_forms import join_word_pairs
from kelma.errors import KelmaError
from kelma.formats.columns import Problem
from kelma.formats.lexicon import WordListRow
from kelma.records import Decision
from kelma.services.accounts.management import Account
from kelma.services.reviews.decisions import cast_votes, validate_vote
from kelma.services.reviews.entries import get_term_entries, update_entry
from kelma.services.reviews.variants import merge_terms
from kelma.terms.latin_terms import is_latin_term
from kelma.text.normalization import normalize_orthography
from kelma.words.clitics import find_headword
from kelma.words.correction_transfer import has_same_stem
from kelma.words.spaced_forms import find_solid_form


@dataclass
class TermImportResult:
    """The number of rows that were read and of the changes that they made, with the rejected rows."""

    row_count: int = 0
    decision_count: int = 0
    entry_count: int = 0
    variant_count: int = 0
    problems: list[Problem] = field(default_factory=list)


def import_terms(account: Account, rows: Iterable[WordListRow | Problem]) -> TermImportResult:
    """Apply the decisions, entries and variants in `rows` as `account`, and return the counts.

    The import is idempotent: a value that is already stored is not written again.
    """
    account.require_permission("administer")
    result, applicable_rows = TermImportResult(), []
    for row in rows:
        result.row_count += row.location is not None
        if isinstance(row, Problem):
            result.problems.append(row)
        else:
            applicable_rows.append(_select_applicable_fields(row))
    applicable_rows = list(filter(_has_changes, applicable_rows))
    # A misspelling that is also listed as a variant of the correct word is decided before the two are merged.
    variants = {
        variant for row in applicable_rows if not _is_misspelled(row) for variant in row.variants if variant != row.term
    }
    misspelled_variants = [row for row in applicable_rows if _is_misspelled(row) and row.term in variants]
    _apply_rows(account, misspelled_variants, result)
    _apply_rows(account, [row for row in applicable_rows if not (_is_misspelled(row) and row.term in variants)], result)
    return result


def _apply_rows(account: Account, rows: Iterable[WordListRow], result: TermImportResult) -> None:
    """Merge the variants, write the entries and cast the votes of `rows`, counting them in `result`."""
    row_votes = []
    for row in rows:
        try:
            if _matches_merged_misspelling(row):
                continue
            _store_spaced_forms(row)
            result.variant_count += _merge_variants(account, row)
            target = _resolve_row_target(row)
            _store_misspelling(row)
            result.entry_count += _update_row_entry(account, target, row)
            if row.decision:
                vote = Vote(target, row.decision.verdict, row.decision.correction, row.note)
                row_votes.append((row, validate_vote(vote)))
        except KelmaError as error:
            result.problems.append(Problem(row.location, str(error)))
    _cast_row_votes(account, row_votes, result)


def _is_misspelled(row: WordListRow) -> bool:
    """Return whether `row` has the verdict `misspelled`."""
    return row.decision is not None and row.decision.verdict == "misspelled"


def _matches_merged_misspelling(row: WordListRow) -> bool:
    """Return whether `row` repeats the decision on a merged misspelling. Raise if it asks to change that term."""
    with transaction() as db:
        if not (merged := find_merged_misspelling(db, row.term)):
            return False
        has_new_variant = any(find_term_id(db, word) != resolve_merge_target(db, merged.id) for word in row.variants)
    unchanged_decisions = (None, Decision("misspelled"), Decision("misspelled", merged.correction))
    if row.decision not in unchanged_decisions or row.written or has_new_variant:
        raise KelmaError(f"{row.term} is a misspelling merged into another term. Split it off to change it.")
    return True


def _select_applicable_fields(row: WordListRow) -> WordListRow:
    """Return `row` with only its edited fields if it is from an export, so that an old export reverts no later work.

    A term with no review in this database keeps all its reviewed fields, which lets an export populate a new database.
    """
    if row.edited is None:
        return row
    with transaction() as db:
        term_id = find_term_id(db, row.term)
        if not (term_id and has_review_history(db, term_id)):
            return row if row.decision or row.written or row.edited else replace(row, variants=[])
    return replace(
        row,
        decision=row.decision if "decision" in row.edited else None,
        variants=row.variants if "variants" in row.edited else [],
        written={name: text for name, text in row.written.items() if name in row.edited},
    )


def _has_changes(row: WordListRow) -> bool:
    """Return whether `row` has a decision, an entry field or a variant."""
    return bool(row.decision or row.written or row.variants)


def ensure_term_id(word: str) -> int:
    """Return the id of the term that `word` belongs to, creating the term if it is missing."""
    with counts_transaction() as db:
        if is_latin_term(word):
            return get_or_create_term_ids(db, {word: word}, "latin")[word]
        return get_or_create_term(db, word)


def _store_misspelling(row: WordListRow) -> None:
    """Store the spelling in `row` if it normalizes like its correction, as its term may have only the correct one."""
    correction = row.decision and row.decision.correction
    if correction and row.term.isalpha() and has_same_stem(row.term, correction):
        with counts_transaction() as db:
            get_or_create_word_ids(db, [row.term], normalize_orthography)


def _store_spaced_forms(row: WordListRow) -> None:
    """Store the spaced forms of a `row` with variants as words, since a phrase can neither have nor be a variant."""
    if row.variants and (spellings := list(filter(find_solid_form, [row.term, *row.variants]))):
        with counts_transaction() as db:
            get_or_create_word_ids(db, spellings, find_headword)
            join_word_pairs(db, spellings, find_headword)


def _merge_variants(account: Account, row: WordListRow) -> int:
    """Merge each variant of `row` into its term, and return the number of merges."""
    merged_count = 0
    correction = row.decision and row.decision.correction
    for variant in row.variants:
        if correction and has_same_stem(variant, correction):
            continue  # The row's verdict would mark the correct word as misspelled.
        if (term_id := ensure_term_id(row.term)) != (variant_term_id := ensure_term_id(variant)):
            try:
                merge_terms(account, variant_term_id, term_id, _is_misspelled(row))
            except KelmaError as error:
                raise KelmaError(f"{variant} can't be a variant of {row.term}. {error}") from error
            merged_count += 1
    return merged_count


def _resolve_row_target(row: WordListRow) -> Target:
    """Return the term or sense that `row` refers to, creating the term if it is missing."""
    term_id = ensure_term_id(row.term)
    if not row.sense:
        return Target(term_id)
    with transaction() as db:
        if resolve_merge_target(db, row.sense[0]) != term_id or not has_sense(db, term_id, row.sense[1]):
            raise KelmaError(
                f"{row.term} has no sense {row.sense[1]} in this database. Clear the row's id to decide the whole term."
            )
    return Target(term_id, row.sense[1])


def _update_row_entry(account: Account, target: Target, row: WordListRow) -> bool:
    """Write the entry fields of `row` to `target`, and return whether the entry changed."""
    if not row.written:
        return False
    previous_entry = get_term_entries(target.term_id).get(target.sense_id)
    return update_entry(account, target.term_id, row.written, target.sense_id) != previous_entry


def _cast_row_votes(account: Account, row_votes: list[tuple[WordListRow, Vote]], result: TermImportResult) -> None:
    """Cast the votes in `row_votes` that would change a decision, counting them in `result`.

    A vote against the current decision is cast as a settlement, because a majority could otherwise override it.
    """
    first_row_by_target: dict[Target, WordListRow] = {}
    votes_by_settle: dict[bool, list[Vote]] = {False: [], True: []}
    with transaction() as db:
        for row, vote in row_votes:
            target = replace(vote.target, term_id=resolve_merge_target(db, vote.target.term_id))
            first_row = first_row_by_target.setdefault(target, row)
            if first_row.decision != row.decision:
                message = f"It is the same term as {first_row.term} at {first_row.location}, with another decision."
                result.problems.append(Problem(row.location, message))
            elif first_row is row and (current_decision := find_decision(db, target)) != row.decision:
                is_kept = (
                    current_decision
                    and current_decision.verdict == vote.verdict
                    and not vote.correction
                    and row.edited is None
                )
                votes_by_settle[current_decision is not None] += [] if is_kept else [vote]
    for settle, batch in votes_by_settle.items():
        if batch:
            cast_votes(account, batch, settle)
            result.decision_count += len(batch)
