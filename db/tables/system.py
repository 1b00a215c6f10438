"""The model state, the periods, and the settings that users have stored."""

from sqlalchemy import BigInteger, CheckConstraint, Column, Date, Integer, LargeBinary, Table, Text
from sqlalchemy.dialects.postgresql import JSONB

from kelma.db.tables.columns import Timestamp, build_counter_column, build_flag_column, build_timestamp_column, metadata


def build_singleton_table(name: str, *columns: Column) -> Table:
    """Build the table `name`, which is constrained to one row. Migration inserts that row."""
    key = Column("id", Integer, primary_key=True, autoincrement=False, server_default="1")
    single_row_check = CheckConstraint("id = 1", name=f"{name}_has_one_row")
    return Table(name, metadata, key, *columns, single_row_check, info={"one_row": True})


model_state = build_singleton_table(
    "model_state",
    Column("model", Text),
    Column("notice", Text),  # why the model is not the default one
    Column("problem", Text),  # why a worker cannot load the model
    build_counter_column("version"),  # incremented by each change of model, and each large change of the baseline
    build_counter_column("baseline_revision"),  # incremented by each small change of the baseline's counts
    build_counter_column("baseline_changes"),  # posts added, edited or removed
    build_timestamp_column("baseline_changed_at"),
    build_counter_column("baseline_counted"),  # the value of baseline_changes that the counts include
    build_counter_column("small_changes_until"),  # the value of baseline_changes above which the change is large
    build_timestamp_column("recount_at"),  # small changes are not counted before this
    Column("baseline", LargeBinary),
    Column("calibration", LargeBinary),  # for this version; null until it is fitted
    Column("regroup_after", Integer),  # the id of the last term regrouped for this version; null when all are
    Column("model_revision", Text),  # the commit hash on the hub; null for a local directory
    Column("parameters_digest", Text),  # of the detection parameters that this version uses
)

periods = build_singleton_table(
    "periods",
    # The dates that the user set.
    Column("window_start", Date),
    Column("window_end", Date),
    Column("reference_start", Date),
    Column("reference_end", Date),
    # The inputs from which the default periods were computed.
    build_flag_column("has_baseline"),
    build_counter_column("stream_posts"),
    build_counter_column("pruned_posts"),
    Column("cut_at", Timestamp),  # with cut_id, the first post of the newest quarter
    Column("cut_id", BigInteger),
    Column("move_after", BigInteger),  # the id of the last post assigned to its period; null when all are
    build_timestamp_column("moved_at"),
    # The period sizes when all terms were last scheduled for ranking, and the time when the rising ones were.
    build_counter_column("ranked_window"),
    build_counter_column("ranked_reference"),
    Column("ranked_clock", Timestamp),
    build_counter_column("ranked_decisions"),  # a checksum of the decisions that the scores of `novel` reflect
    Column("rerank_after", Integer),  # the id of the last term scheduled for reranking; null when all are
)

stored_settings = Table(
    "stored_settings",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", JSONB, nullable=False),
    build_timestamp_column("changed_at"),
)
