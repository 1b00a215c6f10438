"""Reduce the storage size of uses, and find phrases by their first word"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for table in ("samples", "votes", "use_decisions", "examples"):
        op.drop_constraint(f"{table}_post_id_position_fkey", table)
        op.create_foreign_key(f"{table}_post_id_fkey", table, "posts", ["post_id"], ["id"], ondelete="CASCADE")
    op.create_index("uses_post_idx", "uses", ["post_id", sa.text('("position" >> 5)')])
    op.drop_constraint("uses_pkey", "uses")
    op.drop_constraint("uses_post_id_fkey", "uses")
    for column in ("doubt", "slip"):
        op.alter_column("uses", column, nullable=True, server_default=None)
    for table in ("word_days", "phrase_days"):
        op.alter_column(table, "uses", type_=sa.Integer())
    op.drop_index("terms_phrases_idx", "terms")
    first_word = sa.text("split_part(key, ' ', 1)")
    op.create_index("terms_phrases_idx", "terms", [first_word], postgresql_where=sa.text("kind = 'phrase'"))
    op.execute("ANALYZE uses, terms, word_days, phrase_days")
