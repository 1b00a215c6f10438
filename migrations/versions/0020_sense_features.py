"""Screen for senses again, because the stored evidence lacks features that the scores now use."""

from alembic import op

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    op.execute("""UPDATE terms SET meanings_stale_since = coalesce(meanings_stale_since, now())
        WHERE id IN (SELECT term_id FROM form_evidence UNION SELECT term_id FROM comparison_queue)""")
    op.execute("DELETE FROM form_evidence")
    op.execute("DELETE FROM comparison_queue")
