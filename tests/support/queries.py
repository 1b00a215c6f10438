"""Helpers that read or change stored rows in a transaction of their own."""

from datetime import timedelta

from sqlalchemy import func, select

from kelma.db.engine import transaction
from kelma.db.posts.storage import find_post
from kelma.db.posts.tokens import read_tokens
from kelma.db.tables.posts import posts
from kelma.db.terms.pagination import list_terms
from kelma.db.terms.queries import TermFilter, get_term
from tests.support.factories import get_term_id


def expire_leases():
    with transaction() as db:
        db.execute(posts.update().where(posts.c.claim.is_not(None)).values(leased_until=func.now() - timedelta(1)))


def find_stored_post(external_id, source="api"):
    with transaction() as db:
        return find_post(db, source, external_id)


def get_stored_term(word):
    with transaction() as db:
        return get_term(db, get_term_id(word))


def list_term_names(queue=None, sort="score", **filters):
    with transaction() as db:
        return [row.term for row in list_terms(db, TermFilter(queue, **filters), sort)]


def read_post_tokens(post_id):
    with transaction() as db:
        return [row.token for row in read_tokens(db, [post_id])[post_id]]


def select_column(*columns):
    with transaction() as db:
        return db.scalars(select(*columns)).all()
