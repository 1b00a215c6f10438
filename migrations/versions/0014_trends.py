"""Store trends, takeoff times, stories and the cohesion of phrases."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import ARRAY

revision = "0014"
down_revision = "0013"

TIMESTAMP = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.add_column("terms", sa.Column("takeoff_at", TIMESTAMP))
    op.add_column("terms", sa.Column("cohesion", sa.REAL))
    op.create_index("terms_takeoff_idx", "terms", ["takeoff_at"], postgresql_where="takeoff_at IS NOT NULL")
    op.add_column("rankings", sa.Column("story_id", sa.Integer))
    op.create_index("rankings_story_idx", "rankings", ["story_id"], postgresql_where="story_id IS NOT NULL")
    count_names = ("uses", "posts", "words", "other_uses", "other_words")
    op.create_table(
        "trends",
        sa.Column("term_id", sa.Integer, nullable=False),
        sa.Column("direction", sa.Text, nullable=False),
        sa.Column("scope", sa.Text, nullable=False),
        sa.Column("word_id", sa.Integer),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in count_names),
        sa.Column("z_score", sa.Double, nullable=False),
        sa.Column("score", sa.Double, nullable=False),
        sa.Column("turned_at", TIMESTAMP),
        sa.Column("first_day", sa.Date),
        sa.Column("last_day", sa.Date),
        sa.Column("post_ids", ARRAY(sa.BigInteger), nullable=False),
        postgresql_with={"autovacuum_vacuum_scale_factor": 0.05, "autovacuum_vacuum_insert_scale_factor": 0.05},
    )
    op.create_index("trends_term_id_idx", "trends", ["term_id"])
    op.create_table(
        "trend_queue",
        sa.Column("term_id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("due_since", TIMESTAMP, nullable=False, server_default=sa.func.now()),
    )
    op.create_index("trend_queue_due_idx", "trend_queue", ["due_since"])
    counter_names = ("fitted_window", "fitted_reference", "searched_posts", "fully_searched_posts")
    op.create_table(
        "trend_state",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False, server_default="1"),
        sa.Column("stale_since", TIMESTAMP),
        sa.Column("published_at", TIMESTAMP, nullable=False, server_default=sa.func.now()),
        sa.Column("dispersion", sa.Double, nullable=False, server_default="0"),
        sa.Column("tested_counts", ARRAY(sa.Integer)),
        *(sa.Column(name, sa.BigInteger, nullable=False, server_default="0") for name in counter_names),
        sa.CheckConstraint("id = 1", name="trend_state_has_one_row"),
    )
    op.execute("DELETE FROM rankings WHERE is_suppressed")
    op.execute("INSERT INTO trend_queue (term_id) SELECT id FROM terms WHERE uses >= 5")
