"""Keep merged misspellings apart, reword the stored reasons, and repair decisions and queues"""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

REWORDED_REASONS = [
    (
        "It is not a known word and no correction fits it. {authors} authors used it in {contexts} contexts.",
        "Unknown word with no fitting correction, used in {posts} independent posts and {contexts} contexts.",
    ),
    (
        "It is spelt like a fresh loanword. {authors} authors used it in {contexts} contexts.",
        "Unknown word spelt like a loanword, used in {posts} independent posts and {contexts} contexts.",
    ),
    (
        "It looks like a slip for {correction}, but that fits poorly where {authors} authors used it.",
        "Resembles a misspelling of {correction}, but that correction fits poorly in {posts} independent posts.",
    ),
    (
        "It is listed, but has {reference} uses in the reference and {uses} in the window, by {authors} authors.",
        "Known word with {reference} uses in the reference and {uses} in the window ({posts} independent posts).",
    ),
    (
        "It reads as a slip for {correction} in {slips} of its {uses} uses.",
        "Labelled as a misspelling of {correction} in {slips} of its {uses} uses.",
    ),
    (
        "{word} is {times} times as frequent as in the reference, with {uses} uses by {authors} authors.",
        "{word} is {times} times as frequent as in the reference, with {uses} uses ({posts} independent posts).",
    ),
    (
        "{word} is not in the reference, and has {uses} uses by {authors} authors in the window.",
        "{word} is not in the reference, and has {uses} uses in the window ({posts} independent posts).",
    ),
    (
        "{word} has {uses} uses by {authors} authors in the last {hours} hours, {times} times its usual rate.",
        "{word} has {uses} uses in the last {hours} hours ({posts} independent posts), {times} times its usual rate.",
    ),
    (
        "{new} of the {window} sampled uses of {word} form a sense that its {reference} in the reference lack.",
        "{new} of {window} sampled uses of {word} form a sense absent from {reference} sampled reference uses.",
    ),
]

# A settlement that its author's later plain vote displaced, with whether the votes after it dispute it.
DISPLACED_SETTLEMENTS = """
    CREATE TEMPORARY TABLE displaced ON COMMIT DROP AS
    WITH active AS (
        SELECT votes.*, account_id, concat_ws(':', term_id, coalesce(sense_id, 0), post_id, position) AS target
        FROM votes JOIN changes ON changes.id = change_id WHERE undone_at IS NULL
    ),
    settlements AS (SELECT DISTINCT ON (target) * FROM active WHERE settles ORDER BY target, id DESC),
    latest AS (SELECT DISTINCT ON (target, account_id) * FROM active ORDER BY target, account_id, id DESC)
    SELECT s.id, s.term_id, s.sense_id, s.post_id, s.position, s.verdict,
        coalesce(s.correction, mode() WITHIN GROUP (ORDER BY l.correction) FILTER (WHERE l.verdict = s.verdict))
            AS correction,
        bool_or(l.verdict <> s.verdict OR coalesce(l.correction <> s.correction, false)) AS disputed
    FROM settlements s JOIN latest l ON l.target = s.target AND l.id > s.id
    GROUP BY s.id, s.term_id, s.sense_id, s.post_id, s.position, s.verdict, s.correction, s.account_id
    HAVING bool_or(l.account_id = s.account_id)
"""

# A term that is `misspelled` only through the votes of one term that was merged into it.
INHERITED_MISSPELLINGS = """
    CREATE TEMPORARY TABLE inherited ON COMMIT DROP AS
    SELECT term_id, min(cast_on) AS merged_id
    FROM votes JOIN changes ON changes.id = change_id JOIN terms ON terms.id = term_id
    WHERE undone_at IS NULL AND sense_id IS NULL AND post_id IS NULL AND terms.verdict = 'misspelled' AND (
        terms.suggestion IS NULL
        OR EXISTS (SELECT FROM words WHERE words.term_id = terms.id AND words.word = terms.correction)
    )
    GROUP BY term_id
    HAVING count(DISTINCT cast_on) = 1 AND min(cast_on) IN (SELECT id FROM terms WHERE merged_into = term_id)
"""


def upgrade() -> None:
    op.create_table(
        "misspellings",
        sa.Column("word_id", sa.Integer, sa.ForeignKey("words.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("term_id", sa.Integer, sa.ForeignKey("terms.id"), nullable=False, index=True),
    )
    reword_reasons()
    restore_settlements()
    separate_merged_misspellings()
    schedule_rerank()


def reword_reasons() -> None:
    for old, new in REWORDED_REASONS:
        op.execute(sa.text("UPDATE rankings SET reason = :new WHERE reason = :old").bindparams(old=old, new=new))
    op.execute("""
        UPDATE rankings
        SET reason_values = reason_values - 'authors' || jsonb_build_object('posts', reason_values -> 'authors')
        WHERE reason_values -> 'authors' IS NOT NULL
    """)


def restore_settlements() -> None:
    op.execute(DISPLACED_SETTLEMENTS)
    for table, condition in (
        ("terms", "t.id = d.term_id AND d.sense_id IS NULL AND d.post_id IS NULL"),
        ("senses", "t.id = d.sense_id"),
        ("use_decisions", "t.post_id = d.post_id AND t.position = d.position"),
    ):
        op.execute(
            f"UPDATE {table} t SET verdict = d.verdict, correction = d.correction FROM displaced d WHERE {condition}"
        )
    op.execute("""
        UPDATE votes v SET disputed = d.disputed FROM displaced d
        WHERE v.term_id = d.term_id
            AND (v.sense_id, v.post_id, v.position) IS NOT DISTINCT FROM (d.sense_id, d.post_id, d.position)
    """)
    op.execute("UPDATE terms SET changed_at = now(), relabelled_at = now() WHERE id IN (SELECT term_id FROM displaced)")
    op.execute("DROP TABLE displaced")


def separate_merged_misspellings() -> None:
    op.execute(INHERITED_MISSPELLINGS)
    op.execute("""
        INSERT INTO misspellings (word_id, term_id)
        SELECT words.id, merged_id FROM inherited
        JOIN history ON history.term_id = inherited.term_id AND kind = 'merged'
            AND (details ->> 'term_id')::integer = merged_id
        JOIN words ON words.term_id = inherited.term_id AND details -> 'variants' @> to_jsonb(words.word)
        ON CONFLICT DO NOTHING
    """)
    op.execute("""
        UPDATE votes SET term_id = merged_id FROM inherited
        WHERE votes.term_id = inherited.term_id AND cast_on = merged_id AND sense_id IS NULL AND post_id IS NULL
    """)
    op.execute("""
        UPDATE terms SET verdict = heir.verdict, correction = heir.correction, decided_at = heir.decided_at
        FROM inherited JOIN terms heir ON heir.id = inherited.term_id WHERE terms.id = merged_id
    """)
    op.execute("""
        UPDATE terms SET verdict = NULL, correction = NULL, decided_at = NULL,
            changed_at = now(), relabelled_at = now(), stale_since = coalesce(stale_since, now())
        WHERE id IN (SELECT term_id FROM inherited)
    """)
    op.execute("DROP TABLE inherited")


def schedule_rerank() -> None:
    """Rank again the terms that a change of the novel threshold may have left out of their queues."""
    if op.get_bind().scalar(sa.text("SELECT count(*) FROM stored_settings WHERE name = 'thresholds'")):
        op.execute("UPDATE periods SET rerank_after = 0")
        op.execute("""
            UPDATE terms SET stale_since = now()
            WHERE stale_since IS NULL AND terms.uses < 3 AND id IN (
                SELECT term_id FROM words
                WHERE id IN (SELECT word_id FROM uses WHERE correction IS NOT NULL AND doubt > 0.5)
            )
        """)
