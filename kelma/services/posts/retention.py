"""List and change how long each source's posts are kept. The workers do the pruning."""

from dataclasses import dataclass, replace

from sqlalchemy import func, select

from kelma.db.engine import snapshot
from kelma.db.locks import counts_transaction
from kelma.db.posts.listeners import list_source_health
from kelma.db.retention.rules import (
    MAX_RETENTION_DAYS,
    TERMS_LIMIT_DAYS,
    RetentionRule,
    count_source_posts,
    read_rules,
    store_rule,
)
from kelma.db.retention.selection import count_prunable_posts
from kelma.errors import Conflict, KelmaError, Message
from kelma.records import Post
from kelma.services.posts.validation import validate_post
from kelma.services.system.broker import wake_workers


class ConfirmationRequired(Conflict):
    """A rule that can prune more posts, or that exceeds its source's terms, was not confirmed."""


@dataclass(frozen=True, slots=True)
class SourceRetention:
    """A source's rule, and its labelled stream posts."""

    source: str
    days: int | None
    include_imports: bool
    terms_days: int | None  # the limit in the source's terms, if it is enforced
    stored_posts: int
    pruned_posts: int


@dataclass(frozen=True, slots=True)
class RetentionPreview:
    """The effect that a rule would have."""

    posts: int  # that would be pruned now
    warnings: list[str]  # what to confirm; empty if the change needs no confirmation


def list_retention() -> list[SourceRetention]:
    """Return each source that has stream posts, a listener or a rule, in order of name."""
    with snapshot() as db:
        rules = read_rules(db)
        counts = {source: (stored, pruned) for source, stored, pruned in count_source_posts(db)}
        names = {*rules, *counts, *(health.source for health in list_source_health(db))}
    return [_describe_source(source, rules.get(source), counts.get(source, (0, 0))) for source in sorted(names)]


def _describe_source(source: str, rule: RetentionRule | None, post_counts: tuple[int, int]) -> SourceRetention:
    if not rule:
        return SourceRetention(source, None, False, None, *post_counts)
    return SourceRetention(source, rule.days, rule.include_imports, rule.terms_days, *post_counts)


def preview_retention(source: str, days: int | None, include_imports: bool = False) -> RetentionPreview:
    """Return what `set_retention` would prune with these arguments, and change nothing."""
    rule = _build_rule(source, days, include_imports)
    with snapshot() as db:
        current = read_rules(db).get(source)
        if current and not rule.is_stricter_than(current):
            rule = replace(rule, confirmed_at=current.confirmed_at)
        post_count = count_prunable_posts(db, rule)
    warnings: list[str] = [_describe_loss(rule, post_count)] if rule.is_stricter_than(current) else []
    if _is_overriding_terms(rule, current):
        warnings.append(_describe_override(rule))
    return RetentionPreview(post_count, warnings)


def set_retention(source: str, days: int | None, include_imports: bool = False, confirm: bool = False) -> None:
    """Keep the posts of `source` for `days`, or with None for as long as its terms allow.

    Unless `confirm` is set, raise ConfirmationRequired if the rule is stricter than before or exceeds the terms.
    """
    rule = _build_rule(source, days, include_imports)
    with counts_transaction() as db:
        current = read_rules(db).get(source)
        is_stricter = rule.is_stricter_than(current)
        if is_allowed := confirm or not (is_stricter or _is_overriding_terms(rule, current)):
            confirmed_at = current.confirmed_at if current and not is_stricter else db.scalar(select(func.now()))
            store_rule(db, replace(rule, confirmed_at=confirmed_at))
    if not is_allowed:  # Counting can be slow, so it is done without the lock.
        warnings = preview_retention(source, days, include_imports).warnings
        raise ConfirmationRequired(" ".join([*warnings, "Nothing was changed. Set confirm to true to apply the rule."]))
    wake_workers("ranking")


def _build_rule(source: str, days: int | None, include_imports: bool) -> RetentionRule:
    """Return the rule with these fields, or raise KelmaError if `source` or `days` is invalid."""
    validate_post(Post("-", "-", source=source))
    if days is not None and not 1 <= days <= MAX_RETENTION_DAYS:
        raise KelmaError(f"days must be between 1 and {MAX_RETENTION_DAYS:,}, got {days}.")
    return RetentionRule(source, days, include_imports and days is not None)


def _is_overriding_terms(rule: RetentionRule, current: RetentionRule | None) -> bool:
    """Return whether `rule` exceeds the limit in its source's terms, and `current` did not."""
    return rule.source in TERMS_LIMIT_DAYS and not rule.terms_days and (not current or bool(current.terms_days))


def _describe_loss(rule: RetentionRule, post_count: int) -> Message:
    return Message(
        "Posts of {source} that will be pruned now: {count:,}. Others follow as they age. This cannot be undone.",
        source=rule.source,
        count=post_count,
    )


def _describe_override(rule: RetentionRule) -> Message:
    return Message(
        "The terms of {source} allow fetched posts to be kept for {days} days. A longer age needs its permission.",
        source=rule.source,
        days=TERMS_LIMIT_DAYS[rule.source],
    )
