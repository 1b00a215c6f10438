"""The `kelma alerts` and `kelma watch` commands."""

import json
from dataclasses import asdict
from datetime import datetime
from typing import Any

import click

from kelma.cli.file_options import INPUT_PATH, encoding_option, open_input_paths, print_message
from kelma.errors import KelmaError
from kelma.formats.archives import create_input_file
from kelma.formats.lexicon import WordListRow, read_word_list
from kelma.runtime.system import open_system
from kelma.runtime.terminal import print_table
from kelma.services.alerts import watchlist
from kelma.services.alerts.listing import list_alerts, update_alert_settings
from kelma.terms.alerts.burst_detection import ALERT_KINDS, MAX_AUTHORS, MAX_COOLDOWN_HOURS, MIN_AUTHORS


@click.group("alerts")
def manage_alerts() -> None:
    """Alerts: a term starts to spread in live posts, or a watched one spikes."""


@manage_alerts.command("list")
@click.option("--kind", type=click.Choice(ALERT_KINDS))
@click.option("--after", type=click.IntRange(0, 2**63 - 1), metavar="ID", help="Only later ones, oldest first.")
@click.option("--limit", type=click.IntRange(1, 10_000), default=50, show_default=True)
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines, with the examples.")
def print_alerts(as_json: bool, **filters: Any) -> None:
    """Print the alerts, newest first."""
    with open_system():
        alerts = list_alerts(**{name: value for name, value in filters.items() if value is not None})
    if as_json:
        click.echo("".join(json.dumps(asdict(alert), default=datetime.isoformat) + "\n" for alert in alerts), nl=False)
    else:
        rows = [
            (alert.id, f"{alert.created_at:%Y-%m-%d %H:%M}", alert.kind, alert.term, alert.reason) for alert in alerts
        ]
        print_table(("id", "when (UTC)", "kind", "term", "why"), rows)


@manage_alerts.command("settings")
@click.option("--min-authors", type=click.IntRange(MIN_AUTHORS, MAX_AUTHORS), help="The fewest for an alert.")
@click.option("--min-watched-authors", type=click.IntRange(1, MAX_AUTHORS), help="The same, for a watched term.")
@click.option("--cooldown-hours", type=click.IntRange(0, MAX_COOLDOWN_HOURS), help="How long a term is then silent.")
@click.option("--only-watched/--any-term", default=None, help="Whether only the watchlist raises alerts.")
def change_alert_settings(**changes: Any) -> None:
    """Change the settings that are given, and print them all."""
    with open_system():
        stored_settings = update_alert_settings(**{name: value for name, value in changes.items() if value is not None})
    print_table(("setting", "value"), asdict(stored_settings).items())


@click.group("watch")
def manage_watchlist() -> None:
    """The watchlist: words, hashtags and phrases to hear of when they appear or spike."""


@manage_watchlist.command("add")
@click.argument("terms", nargs=-1)
@click.option("--file", type=INPUT_PATH, help="A word list, as `kelma import` reads them.")
@encoding_option
def add_watches(terms: tuple[str, ...], file: str | None, encoding: str | None) -> None:
    """Watch TERMS, seen yet or not. Quote a phrase or a hashtag."""
    if not (all_terms := [*terms, *(_read_watch_terms(file, encoding) if file else ())]):
        raise click.UsageError("Give a term, or a file of them. In a shell, a #hashtag needs quotes.")
    with open_system():
        print_message(f"Watching {', '.join(entry.term for entry in reversed(watchlist.add_watches(all_terms)))}")


def _read_watch_terms(argument: str, encoding: str | None) -> list[str]:
    """Return the terms in the word lists that `argument` names, or raise KelmaError if a row is invalid."""
    with open_input_paths(argument) as paths:
        rows = [row for path, name in paths for row in read_word_list(create_input_file(path, name), "novel", encoding)]
    if problems := [row for row in rows if not isinstance(row, WordListRow)]:
        raise KelmaError(f"Nothing was added. {problems[0]}")
    return [row.term for row in rows if isinstance(row, WordListRow)]


@manage_watchlist.command("list")
def list_watches() -> None:
    """Print what is watched, with its uses in the stream."""
    with open_system():
        watches = watchlist.list_watches()
    print_table(
        ("term", "kind", "uses", "since"),
        [(entry.term, entry.kind, entry.uses, entry.created_at.date()) for entry in watches],
    )


@manage_watchlist.command("remove")
@click.argument("term")
def remove_watch(term: str) -> None:
    """Stop watching TERM. Its alerts stay."""
    with open_system():
        watchlist.remove_watch(term)
    print_message("It is no longer watched.")
