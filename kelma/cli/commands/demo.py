"""The `kelma demo` command, which runs the full system on sample posts."""

import contextlib
import dataclasses
import json
import os
import shlex
import urllib.request
from collections.abc import Iterator
from datetime import UTC, datetime

import click

from kelma.cli.commands.processes import port_option
from kelma.cli.commands.up import handle_stop_signals, monitor_workers, print_startup_message
from kelma.cli.progress import create_progress_bars, wait_until_idle
from kelma.errors import NotFound, Unavailable
from kelma.records import QUEUES, Post
from kelma.runtime.address import Address, resolve_address
from kelma.runtime.home import create_home
from kelma.runtime.supervisor import NO_PROXY_OPENER, run_full_system
from kelma.runtime.terminal import print_table
from kelma.samples import load_sample_baseline, load_sample_posts
from kelma.services.accounts import management
from kelma.services.posts.ingest import ingest_posts
from kelma.services.system.status import describe_queue_shortfall, get_status
from kelma.services.terms.top_terms import list_top_undecided_terms
from kelma.settings import read_settings

BATCH_SIZE_POSTS = 25
MAX_TERMS_PER_QUEUE = 8
REQUEST_TIMEOUT_SECONDS = 60
TOKEN_NAME = "sample stream"


@click.command("demo")
@port_option
def run_demo(port: int | None) -> None:
    """Run the whole system on model-written sample posts, until Ctrl-C.

    It has a database of its own, in KELMA_HOME/demo, and ignores DATABASE_URL and REDIS_URL.
    """
    environment_prefix = _switch_to_demo_home()
    address = resolve_address(port=port)
    click.echo("Starting the demo. The first time, it downloads a model of about 1 GB.", err=True)
    with handle_stop_signals(), run_full_system(address) as system:
        ingest_posts(load_sample_baseline(), baseline=True)
        wait_until_idle("Loading the model, learning the baseline")
        send_posts(load_sample_posts(datetime.now(UTC)), address)
        wait_until_idle("Labelling the posts and ranking the terms")
        _print_top_terms()
        print_startup_message(system, address, environment_prefix)
        monitor_workers()


def _switch_to_demo_home() -> str:
    """Set the environment to the demo's home, and return the shell prefix that does so for another command."""
    home = read_settings().home
    create_home(home)
    overrides = {"KELMA_HOME": str(home / "demo")}
    overrides |= {name: "" for name in ("DATABASE_URL", "REDIS_URL") if os.getenv(name)}
    os.environ.update(overrides)
    return "".join(f"{name}={shlex.quote(value)} " for name, value in overrides.items())


def send_posts(posts: list[Post], address: Address) -> None:
    """Send `posts` to the API at `address`. On a later run they are duplicates, and are not counted again."""
    with _create_temporary_token() as token, create_progress_bars() as bars:
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        offsets = range(0, len(posts), BATCH_SIZE_POSTS)
        for offset in bars.track(offsets, description=f"Streaming {len(posts)} sample posts in"):
            batch = [dataclasses.asdict(post) for post in posts[offset : offset + BATCH_SIZE_POSTS]]
            body = json.dumps({"posts": batch}, default=datetime.isoformat).encode()
            request = urllib.request.Request(f"{address.url}/api/v1/posts", body, headers)
            try:
                NO_PROXY_OPENER.open(request, timeout=REQUEST_TIMEOUT_SECONDS).close()
            except OSError as error:
                raise Unavailable(f"Can't send the sample posts to the API ({error}). Run the demo again.") from error


@contextlib.contextmanager
def _create_temporary_token() -> Iterator[str]:
    """Yield an ingest token that is revoked when the block ends."""
    with contextlib.suppress(NotFound):  # The token exists only if the previous demo was killed.
        management.revoke_account("token", TOKEN_NAME)
    try:
        yield management.create_token(TOKEN_NAME, "ingest")
    finally:
        management.revoke_account("token", TOKEN_NAME)


def _print_top_terms() -> None:
    click.echo(f"\nThe top of each queue, from {get_status().done} model-written posts:\n")
    top_terms = list_top_undecided_terms(MAX_TERMS_PER_QUEUE)
    rows = [
        [queue, term.uses, term.authors, term.term, term.explanation] for queue in QUEUES for term in top_terms[queue]
    ]
    print_table(["Queue", "Uses", "Authors", "Term", "Why"], rows)
    for queue in QUEUES:
        if not top_terms[queue]:
            click.echo(f"The {queue} queue is empty. {describe_queue_shortfall(queue) or ''}")
    click.echo()
