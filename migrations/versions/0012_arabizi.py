"""Add the basis of uncertain transliterations, and have the baseline tokenized again."""

from alembic import op

revision = "0012"
down_revision = "0011"

BASELINE_PRIORITY = 2


def upgrade() -> None:
    op.execute("ALTER TYPE basis ADD VALUE 'transliterated'")
    # The stream is tokenized again when it is rescored.
    op.execute(f"UPDATE posts SET priority = {BASELINE_PRIORITY} WHERE baseline AND state = 'done'")
