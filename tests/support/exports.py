"""Helpers that cast votes and run exports."""

import json

from sqlalchemy import select

from kelma.db.engine import transaction
from kelma.db.reviews.targets import Target
from kelma.db.reviews.votes import Vote
from kelma.db.tables.senses import senses
from kelma.db.tables.terms import uses, words
from kelma.db.terms.queries import TermFilter
from kelma.services.exports.streaming import ExportSelection, export_terms, export_tokens
from kelma.services.reviews.decisions import cast_votes
from tests.support.factories import get_term_id


def cast_vote(account, word, verdict, sense_id=None, **vote_fields):
    return cast_votes(account, [Vote(Target(get_term_id(word), sense_id), verdict, **vote_fields)])


def export_bytes(format, export_function=export_terms, where=None, **options):
    return b"".join(export_function(format, ExportSelection(TermFilter(**where or {}), **options)).chunks)


def export_entries(**options):
    return [json.loads(line) for line in export_bytes("jsonl", **options).splitlines()]


def export_token_rows(**options):
    return export_entries(export_function=export_tokens, **options)


def add_new_sense(word, post_ids):
    term_id = get_term_id(word)
    with transaction() as db:
        sense_id = db.scalar(senses.insert().values(term_id=term_id, is_new=True).returning(senses.c.id))
        is_term_use = uses.c.word_id.in_(select(words.c.id).filter_by(term_id=term_id))
        db.execute(uses.update().where(is_term_use, uses.c.post_id.in_(post_ids)).values(sense_id=sense_id))
    return sense_id
