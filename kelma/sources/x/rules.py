"""Manage the filtered stream's rules. X stores them per app."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from kelma.errors import KelmaError
from kelma.formats.platforms import get_object, get_objects
from kelma.sources.http import parse_json_body
from kelma.sources.retry_policy import TransientError
from kelma.sources.x.client import HTTP_BACKOFF, XClient

RULES_PATH = "/2/tweets/search/stream/rules"
# Topic-neutral words that are almost exclusively Egyptian. X matches each spelling separately.
EGYPTIAN_WORDS = """
دلوقتي دلوقتى ازاي إزاي ازاى النهارده النهاردة انهارده انهاردة اوي أوي اوى مفيش مافيش محدش معرفش معنديش عايز عايزة
عايزه عاوز عاوزة كده بتاع بتاعة بتاعت بتاعي بتوع برضو بردو اشمعنى معلش ياسطا يسطا جدعان بقالي
"""
DEFAULT_TAG = "kelma: Egyptian"
DEFAULT_RULES = (
    f"({' OR '.join(EGYPTIAN_WORDS.split())}) lang:ar -is:retweet",
    "place_country:EG lang:ar -is:retweet",
)


@dataclass(frozen=True)
class Rule:
    """A filter rule. `value` is its query."""

    id: str
    value: str
    tag: str | None


def list_rules(api: XClient) -> list[Rule]:
    """Return all the app's rules, from every page that `api` returns."""
    rules: list[Rule] = []
    query: dict[str, str] = {}
    while True:
        page = parse_json_body(api.request_path("GET", RULES_PATH, params=query))
        if "meta" not in page and "data" not in page:  # Do not mistake an error for an empty rule list.
            raise TransientError(
                f"X did not list the rules: {api.extract_error_message(page) or 'its response could not be parsed'}.",
                HTTP_BACKOFF,
            )
        rules += [Rule(item["id"], item["value"], item.get("tag")) for item in get_objects(page, "data")]
        if not (next_token := get_object(page, "meta").get("next_token")):
            return rules
        query = {"pagination_token": next_token}


def add_rules(api: XClient, values: Sequence[str], tag: str | None = None) -> None:
    """Add a rule with `tag` for each of `values` that has none yet.

    X applies the valid rules of a partly invalid request, so a dry run comes first: all are added, or none.
    """
    existing_values = {rule.value for rule in list_rules(api)}
    new_rules = [
        {"value": value} | ({"tag": tag} if tag else {})
        for value in dict.fromkeys(values)
        if value not in existing_values
    ]
    if new_rules:
        _post_rule_change(api, {"add": new_rules}, dry_run="true")
        _post_rule_change(api, {"add": new_rules})


def remove_rules(api: XClient, ids: Sequence[str]) -> None:
    """Delete the rules with `ids`. Raises KelmaError, and deletes none, if any id is unknown."""
    if unknown_ids := set(ids) - {rule.id for rule in list_rules(api)}:
        raise KelmaError(f"No rule has the id {min(unknown_ids)}. `kelma listen x-rules list` shows them all.")
    if ids:
        _post_rule_change(api, {"delete": {"ids": list(ids)}})


def set_rules(api: XClient, values: Sequence[str], tag: str | None = None) -> list[Rule]:
    """Replace the app's rules with `values`, and return the removed rules.

    They are removed only after X has accepted the new ones.
    """
    obsolete_rules = [rule for rule in list_rules(api) if rule.value not in values]
    add_rules(api, values, tag)
    remove_rules(api, [rule.id for rule in obsolete_rules])
    return obsolete_rules


def _post_rule_change(api: XClient, body: dict[str, Any], **query: str) -> None:
    """Post `body` to the rules endpoint. Raises KelmaError for a rejected rule, which X reports with status 2xx."""
    result = parse_json_body(api.request_path("POST", RULES_PATH, json=body, params=query))
    if errors := get_objects(result, "errors"):
        raise KelmaError(f"X refused the rule {errors[0].get('value', '')}: {api.extract_error_message(result)}.")
