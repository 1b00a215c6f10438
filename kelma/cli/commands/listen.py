"""The `kelma listen` commands, which stream live posts from Bluesky, X and YouTube."""

import contextlib
import signal
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kelma.cli.commands.up import handle_stop_signals
from kelma.errors import KelmaError
from kelma.logs import configure_logging
from kelma.runtime import locks
from kelma.runtime.address import find_running_site_url
from kelma.runtime.home import create_home, get_lock_path
from kelma.runtime.terminal import escape_text, print_table
from kelma.settings import (
    DEFAULT_X_DAILY_LIMIT,
    DEFAULT_YOUTUBE_DAILY_LIMIT,
    ListenerSettings,
    read_listener_settings,
    read_settings,
)
from kelma.sources.youtube.targets import MAX_BASELINE_SIZE

if TYPE_CHECKING:
    from kelma.sources.protocol import Source
    from kelma.sources.x.client import XClient

if_enabled_option = click.option("--if-enabled", is_flag=True, help="Idle, unless KELMA_LISTEN names this source.")
tag_option = click.option("--tag", help="A note that X keeps with each new rule.")


@click.group("listen")
def listen_to_source() -> None:
    """Stream live Arabic posts in, until Ctrl-C.

    It joins the system in KELMA_HOME. For one on another machine, set KELMA_URL and KELMA_TOKEN.
    """


@listen_to_source.command("bluesky")
@if_enabled_option
def listen_to_bluesky(if_enabled: bool) -> None:
    """Listen to all of Bluesky. It needs no account."""

    def create_source(directory: Path) -> "Source":
        from kelma.sources.bluesky import BlueskySource

        return BlueskySource(read_listener_settings().bluesky_url)

    run_listener("bluesky", create_source, if_enabled)


@listen_to_source.command("x")
@if_enabled_option
@click.option("--backfill", is_flag=True, help="After a break, ask for up to 5 missed minutes. For Enterprise access.")
@click.option(
    "--daily-limit",
    type=click.IntRange(min=1),
    help=f"Pause after this many posts in a UTC day. The default is KELMA_X_DAILY_LIMIT, or {DEFAULT_X_DAILY_LIMIT}.",
)
def listen_to_x(if_enabled: bool, backfill: bool, daily_limit: int | None) -> None:
    """Listen to X's filtered stream, with the bearer token in KELMA_X_TOKEN. X charges for it.

    If the app has no rules, kelma adds its own, which aim at Egyptian Arabic.
    """

    def create_source(directory: Path) -> "Source":
        from kelma.sources.x.stream import XSource

        stream = XSource(_create_x_client(), directory, backfill, daily_limit or read_listener_settings().x_daily_limit)

        def print_usage() -> None:
            click.echo(stream.quota.format_usage(), err=True)

        print_usage()
        click.get_current_context().call_on_close(print_usage)
        return stream

    run_listener("x", create_source, if_enabled)


@listen_to_source.command("youtube")
@if_enabled_option
@click.option(
    "--daily-limit",
    type=click.IntRange(min=1),
    help=f"Quota units to spread over each day. The default is KELMA_YOUTUBE_DAILY_LIMIT, or "
    f"{DEFAULT_YOUTUBE_DAILY_LIMIT}.",
)
def listen_to_youtube(if_enabled: bool, daily_limit: int | None) -> None:
    """Follow the comments on chosen YouTube channels and videos, with the API key in KELMA_YOUTUBE_KEY.

    Choose them on the Live page, or with `kelma listen youtube-targets`.
    """

    def create_source(directory: Path) -> "Source":
        from kelma.sources.youtube.client import YouTubeClient
        from kelma.sources.youtube.quota import PacedQuota
        from kelma.sources.youtube.source import YouTubeSource

        settings = read_listener_settings()
        if not settings.youtube_key:
            raise KelmaError(
                "Set KELMA_YOUTUBE_KEY to an API key of a Google Cloud project with the YouTube Data API v3."
            )
        quota = PacedQuota(directory / "usage.json", daily_limit or settings.youtube_daily_limit)
        return YouTubeSource(YouTubeClient(settings.youtube_url, settings.youtube_key, quota), directory)

    run_listener("youtube", create_source, if_enabled)


@listen_to_source.group("youtube-targets")
def manage_youtube_targets() -> None:
    """List and change the YouTube channels and videos to follow."""


@manage_youtube_targets.command("list")
def list_youtube_targets() -> None:
    """Print the channels and videos, with the listener's latest report on each."""
    from kelma.runtime.system import open_system
    from kelma.services.posts.youtube import list_targets

    with open_system():
        rows = [
            (
                target.reference,
                target.title,
                target.state,
                target.comments,
                f"{target.baseline_comments}/{target.baseline_size}",
            )
            for target in list_targets()
        ]
    print_table(("target", "title", "state", "comments", "baseline"), rows)


@manage_youtube_targets.command("add")
@click.argument("texts", metavar="TARGET...", nargs=-1, required=True)
@click.option(
    "--baseline-size",
    type=click.IntRange(0, MAX_BASELINE_SIZE),
    help="Also add up to this many older comments of each to the baseline.",
)
def add_youtube_targets(texts: tuple[str, ...], baseline_size: int | None) -> None:
    """Follow channels and videos, each given as a URL, an @handle or an id."""
    from kelma.runtime.system import open_system
    from kelma.services.posts.youtube import add_targets

    with open_system():
        add_targets(texts, baseline_size)


@manage_youtube_targets.command("remove")
@click.argument("text", metavar="TARGET")
def remove_youtube_target(text: str) -> None:
    """Stop following a channel or video. Its stored comments stay until they expire."""
    from kelma.runtime.system import open_system
    from kelma.services.posts.youtube import remove_target

    with open_system():
        remove_target(text)


@listen_to_source.group("x-rules")
def manage_x_rules() -> None:
    """List and change the rules that choose X's posts. A running listener follows them."""


@manage_x_rules.command("list")
@click.option("--default", is_flag=True, help="Print kelma's own instead, without calling X.")
def list_x_rules(default: bool) -> None:
    """Print the app's rules."""
    from kelma.sources.x import rules

    if default:
        click.echo("\n".join(rules.DEFAULT_RULES))
    else:
        print_table(
            ("id", "tag", "rule"), [(rule.id, rule.tag, rule.value) for rule in rules.list_rules(_create_x_client())]
        )


def _add_rule_parameters(command: Callable[..., None]) -> Any:
    """Add the RULE argument and the --default and --tag options to `command`."""
    default_option = click.option("--default", is_flag=True, help="kelma's own rules, for Egyptian Arabic.")
    return click.argument("values", metavar="[RULE]...", nargs=-1)(default_option(tag_option(command)))


@manage_x_rules.command("add")
@_add_rule_parameters
def add_x_rules(values: tuple[str, ...], default: bool, tag: str | None) -> None:
    """Add rules, and keep the others."""
    from kelma.sources.x.rules import add_rules

    rules_and_tag = _select_rules(values, default, tag)
    add_rules(_create_x_client(), *rules_and_tag)


@manage_x_rules.command("set")
@_add_rule_parameters
def set_x_rules(values: tuple[str, ...], default: bool, tag: str | None) -> None:
    """Replace all of the app's rules with these."""
    from kelma.sources.x.rules import set_rules

    rules_and_tag = _select_rules(values, default, tag)
    for rule in set_rules(_create_x_client(), *rules_and_tag):
        click.echo(f"Removed: {escape_text(rule.value)}", err=True)


@manage_x_rules.command("remove")
@click.argument("rule_ids", metavar="ID...", nargs=-1, required=True)
def remove_x_rules(rule_ids: tuple[str, ...]) -> None:
    """Remove rules by their ids."""
    from kelma.sources.x.rules import remove_rules

    remove_rules(_create_x_client(), rule_ids)


def _select_rules(values: tuple[str, ...], default: bool, tag: str | None) -> tuple[tuple[str, ...], str | None]:
    """Return the rules and their tag: `values`, or kelma's rules if `default` is set."""
    from kelma.sources.x.rules import DEFAULT_RULES, DEFAULT_TAG

    if bool(values) == default:
        raise click.UsageError("Give either rules or --default.")
    return (DEFAULT_RULES, tag or DEFAULT_TAG) if default else (values, tag)


def _create_x_client() -> "XClient":
    from kelma.sources.x.client import XClient

    settings = read_listener_settings()
    if not settings.x_token:
        raise KelmaError("Set KELMA_X_TOKEN to the bearer token of an X app. Bluesky needs none.")
    return XClient(settings.x_url, settings.x_token)


def run_listener(name: str, create_source: Callable[[Path], "Source"], if_enabled: bool) -> None:
    """Run the listener for the source `name` until it is interrupted. Only one may run in a home."""
    home, settings = read_settings().home, read_listener_settings()
    with handle_stop_signals():
        if if_enabled and name not in settings.enabled:
            _wait_while_disabled(name)
        from kelma.sources.client import KelmaClient
        from kelma.sources.listener import Listener
        from kelma.sources.spool import Spool

        directory = home / "sources" / name
        source = create_source(directory)
        create_home(home)
        if not (listener_lock := locks.try_acquire_exclusive(get_lock_path(home, f"listen-{name}"))):
            raise KelmaError(f"A listener to {name} is already running in {home}.")
        for path in (directory.parent, directory):
            path.mkdir(0o700, exist_ok=True)
        with listener_lock, contextlib.closing(Spool(directory, settings.spool_bytes)) as spool:
            client = KelmaClient(
                name,
                lambda: settings.url or find_running_site_url(),
                settings.token or _issue_listener_token(name, settings),
            )
            configure_logging()
            Listener(source, spool, client).run()


def _wait_while_disabled(name: str) -> None:
    """Block forever, because a process manager stops all of its processes when one exits."""
    click.echo(f"Not listening to {name}. To listen, set KELMA_LISTEN={name}.", err=True)
    while True:
        signal.pause()


def _issue_listener_token(name: str, settings: ListenerSettings) -> str:
    """Issue an ingest token for the listener `name`, which needs access to the database.

    The token is not saved, and is valid until the listener's next start.
    """
    from kelma.runtime.system import open_system
    from kelma.services.accounts.management import renew_token

    if settings.url and not read_settings().database_url:
        raise KelmaError("KELMA_URL needs KELMA_TOKEN. Where kelma runs: `kelma token create NAME --role ingest`.")
    with open_system():
        return renew_token(f"kelma listen {name}", "ingest")
