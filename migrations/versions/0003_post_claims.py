"""Record shared posts and deleted authors, and erase the spellings that no post has."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

IS_REVIEWED = """(
    EXISTS (SELECT FROM votes WHERE term_id = terms.id)
    OR EXISTS (SELECT FROM entries WHERE term_id = terms.id)
    OR EXISTS (SELECT FROM examples WHERE term_id = terms.id)
    OR EXISTS (
        SELECT FROM history
        WHERE term_id = terms.id AND kind NOT IN ('decided', 'settled', 'undone', 'picked', 'unpicked')
    )
)"""
HAS_WORDS = "EXISTS (SELECT FROM words WHERE term_id = terms.id)"
ERASE_UNUSED_SPELLINGS = (
    f"""
    DELETE FROM words USING terms
    WHERE terms.id = words.term_id AND words.uses + words.baseline_uses = 0 AND NOT pinned AND NOT {IS_REVIEWED}
    """,
    f"""
    UPDATE terms SET term = '[deleted]', key = NULL, suggestion = NULL, changed_at = now()
    WHERE term <> '[deleted]' AND uses + baseline_uses = 0 AND NOT {HAS_WORDS} AND NOT {IS_REVIEWED}
        AND (merged_into IS NULL OR key IS NULL AND NOT EXISTS (SELECT FROM words WHERE word = terms.term COLLATE "C"))
    """,
    """
    WITH unranked AS (
        DELETE FROM rankings USING terms WHERE terms.id = term_id AND term = '[deleted]' RETURNING term_id
    )
    UPDATE terms SET unranked_at = now() WHERE id IN (SELECT term_id FROM unranked)
    """,
    f"""
    UPDATE terms SET changed_at = now(), term = (
        SELECT word FROM words WHERE term_id = terms.id ORDER BY words.uses + words.baseline_uses DESC LIMIT 1
    )
    WHERE {HAS_WORDS} AND NOT EXISTS (SELECT FROM words WHERE word = terms.term COLLATE "C")
    """,
    """
    UPDATE alerts SET term = terms.term FROM terms
    WHERE terms.id = term_id AND alerts.term <> terms.term AND (
        terms.term = '[deleted]'
        OR terms.kind = 'word' AND NOT EXISTS (SELECT FROM words WHERE word = alerts.term COLLATE "C")
    )
    """,
)


def upgrade() -> None:
    op.add_column("posts", sa.Column("changed_at", sa.DateTime(timezone=True)))
    op.create_table(
        "post_references",
        sa.Column("post_id", sa.BigInteger(), sa.ForeignKey("posts.id", ondelete="CASCADE"), nullable=False),
        sa.Column("import_id", sa.Integer(), index=True),
        sa.UniqueConstraint("post_id", "import_id", postgresql_nulls_not_distinct=True),
    )
    op.create_table(
        "saved_senses",
        sa.Column("post_id", sa.BigInteger(), sa.ForeignKey("posts.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("position", sa.SmallInteger(), primary_key=True),
        sa.Column("sense_id", sa.Integer(), sa.ForeignKey("senses.id", ondelete="CASCADE"), nullable=False, index=True),
    )
    op.create_table(
        "author_deletions",
        sa.Column("author_hash", sa.LargeBinary(), primary_key=True),
        sa.Column("deleted_at", sa.DateTime(timezone=True), server_default=sa.func.now(), primary_key=True),
        sa.Column("source", sa.Text()),
        sa.Column("until", sa.DateTime(timezone=True)),
        sa.Column("includes_baseline", sa.Boolean(), server_default=sa.false(), nullable=False),
    )
    for statement in ERASE_UNUSED_SPELLINGS:
        op.execute(statement)
