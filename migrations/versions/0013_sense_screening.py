"""Screen for senses by counts, and embed only short contexts of the suspects."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.drop_table("drifts")
    op.drop_column("model_state", "sampled_version")
    op.add_column("comparison_queue", sa.Column("priority", sa.Integer))
    op.create_table(
        "form_evidence",
        sa.Column("term_id", sa.Integer, sa.ForeignKey("terms.id"), primary_key=True),
        sa.Column("key", sa.Text(collation="C"), primary_key=True),
        sa.Column("window_use_count", sa.Integer, nullable=False),
        sa.Column("reference_use_count", sa.Integer, nullable=False),
        sa.Column("count_features", JSONB, nullable=False),
        sa.Column("model_features", JSONB),
        sa.Column("is_suspect", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("is_discovery", sa.Boolean, nullable=False, server_default=sa.false()),
    )

    # The old vectors are of other contexts. A sample in a sense is kept, to be embedded again.
    op.drop_column("samples", "needs_masked_pass")
    op.drop_column("samples", "masked")
    op.execute("""DELETE FROM samples WHERE (post_id, position) IN
        (SELECT post_id, position FROM samples EXCEPT SELECT post_id, position FROM uses WHERE sense_id IS NOT NULL)""")
    op.execute("UPDATE samples SET vector = NULL, log_prob = NULL")
    op.execute("DELETE FROM comparison_queue")
    op.execute("""UPDATE rankings SET reason = replace(reason, 'sampled reference uses', 'reference uses')
        WHERE queue = 'new_meaning'""")
    op.execute("""UPDATE terms SET meanings_stale_since = coalesce(meanings_stale_since, now())
        WHERE kind = 'word' AND (window_uses > 0 AND reference_uses > 0 OR id IN (SELECT term_id FROM senses)
            OR id IN (SELECT term_id FROM rankings WHERE queue = 'new_meaning'))""")
