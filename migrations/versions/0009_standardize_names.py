"""Give tables and columns standard names."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

TABLE_NAMES = {
    "learned": "model_state",
    "unheard": "alert_queue",
    "tracks": "burst_state",
    "untagged": "tagging_queue",
    "comparisons": "comparison_queue",
}
COLUMN_NAMES = {
    "accounts": {"folded_name": "normalized_name"},
    "alerts": {"authors": "post_count", "heard_at": "triggered_at"},
    "burst_state": {"steps": "observations", "heard": "live_count"},
    "model_state": {"edition": "baseline_revision"},
    "posts": {"egyptian": "egyptian_probability", "lapses": "lease_expiry_count", "sketch": "minhash_signature"},
    "rankings": {"shadowed": "is_suppressed"},
    "samples": {"closely": "needs_masked_pass"},
    "terms": {"first_seen_lost": "first_seen_stale"},
    "votes": {"cast_on": "original_term_id"},
    "words": {"folded": "normalized"},
}
CONSTRAINT_NAMES = sa.text("SELECT conname FROM pg_constraint WHERE conrelid = CAST(:table AS regclass)")


def upgrade() -> None:
    for old_name, new_name in TABLE_NAMES.items():
        op.rename_table(old_name, new_name)
        _rename_constraints(new_name, f"{old_name}_", f"{new_name}_")
    for table, column_names in COLUMN_NAMES.items():
        for old_name, new_name in column_names.items():
            op.alter_column(table, old_name, new_column_name=new_name)
            _rename_constraints(table, f"{table}_{old_name}_", f"{table}_{new_name}_")
    op.execute("ALTER INDEX words_folded_idx RENAME TO words_normalized_idx")


def _rename_constraints(table: str, old_prefix: str, new_prefix: str) -> None:
    """Replace `old_prefix` in the names of the constraints of `table`. Their indexes are renamed with them."""
    for name in op.get_bind().scalars(CONSTRAINT_NAMES, {"table": table}).all():
        if name.startswith(old_prefix):
            op.execute(f"ALTER TABLE {table} RENAME CONSTRAINT {name} TO {new_prefix}{name.removeprefix(old_prefix)}")
