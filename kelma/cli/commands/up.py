"""The `kelma up` command, which runs the full system in the foreground."""

import contextlib
import shlex
import shutil
import signal
import sys
import time
from collections.abc import Iterator

import click

from kelma.cli.commands.processes import host_option, port_option
from kelma.runtime.address import Address, resolve_address
from kelma.runtime.supervisor import run_full_system
from kelma.runtime.system import System
from kelma.runtime.terminal import escape_text, print_warning


@click.command("up")
@host_option
@port_option
@click.option("--workers", type=click.IntRange(1), default=1, show_default=True, help="Each loads its own model.")
def start_system(host: str | None, port: int | None, workers: int) -> None:
    """Run the services, the API, the dashboard and the workers, until Ctrl-C.

    Whichever of them dies is started again. Their logs are in KELMA_HOME/logs.
    """
    address = resolve_address(host, port)
    with handle_stop_signals(), run_full_system(address, workers) as system:
        print_startup_message(system, address)
        monitor_workers()


@contextlib.contextmanager
def handle_stop_signals() -> Iterator[None]:
    """Treat Ctrl-C and SIGTERM as a normal end of the block."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        click.echo("\nStopped.", err=True)


def print_startup_message(system: System, address: Address, environment_prefix: str = "") -> None:
    """Print the `address` of `system` and how to sign in. `environment_prefix` precedes the suggested command.

    A sign-in link is a credential, so it is printed only to a terminal, and never to a log.
    """
    from kelma.services.accounts.sign_in import create_link

    click.echo(f"kelma is running at {address.url}, with its data and logs in {escape_text(system.home)}")
    if sys.stdout.isatty():
        click.echo(f"Sign in with this link, which works once: {address.url}{create_link()}")
    # When started through ./run, kelma is not on the PATH.
    program = "kelma" if shutil.which("kelma") == sys.argv[0] else shlex.quote(sys.argv[0])
    click.echo(
        f"For a new sign-in link, run: {escape_text(f'{environment_prefix}{program}')} login\nCtrl-C stops everything."
    )


def monitor_workers() -> None:
    """Print each new problem that stops the workers, until interrupted. The workers write only to their logs."""
    from sqlalchemy.exc import SQLAlchemyError

    from kelma.services.system.status import get_worker_problem

    problem = None
    while True:
        time.sleep(2)
        with contextlib.suppress(SQLAlchemyError):  # A database failure must not stop the system.
            previous_problem, problem = problem, get_worker_problem()
            if problem and problem != previous_problem:
                print_warning(f"Posts wait, unlabelled: {problem}")
