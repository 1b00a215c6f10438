"""The `kelma webhook` and `kelma feed` commands."""

import click

from kelma.cli.file_options import print_message
from kelma.errors import KelmaError
from kelma.runtime.address import get_site_url
from kelma.runtime.system import open_system
from kelma.runtime.terminal import print_table
from kelma.services.accounts.management import ensure_command_line_account
from kelma.services.alerts import feed_keys, webhooks

webhook_id_argument = click.argument("webhook_id", metavar="ID", type=int)


@click.group("webhook")
def manage_webhooks() -> None:
    """Webhooks, which get each alert as a signed POST."""


@manage_webhooks.command("add")
@click.argument("url")
@click.option("--private", is_flag=True, help="Allow a receiver on this machine or its network, and plain HTTP to it.")
def add_webhook(url: str, private: bool) -> None:
    """Add a webhook, and print its signing secret. It can't be shown again."""
    with open_system():
        webhook_id, secret = webhooks.add_webhook(url, private)
    click.echo(secret)
    print_message(f"Added webhook {webhook_id}. To try it, run `kelma webhook test {webhook_id}`.")


@manage_webhooks.command("list")
def list_webhooks() -> None:
    """Print each webhook, and how its deliveries fare."""
    with open_system():
        records = webhooks.list_webhooks()
    rows = [
        (record.id, record.host, "stopped" if record.stopped else "on", record.waiting, record.failed, record.outcome)
        for record in records
    ]
    print_table(("id", "host", "state", "waiting", "failed", "last attempt"), rows)


@manage_webhooks.command("test")
@webhook_id_argument
def send_test_delivery(webhook_id: int) -> None:
    """Send a test delivery. The exit status is 1 unless it is taken."""
    with open_system():
        outcome = webhooks.send_test_alert(webhook_id)
    if not outcome.is_delivered:
        raise KelmaError(outcome.message)
    print_message(f"Delivered. {outcome.message}")


@manage_webhooks.command("retry")
@webhook_id_argument
def retry_deliveries(webhook_id: int) -> None:
    """Send now all that waits or was given up, and start a webhook that had stopped."""
    with open_system():
        print_message(f"Alerts queued again: {webhooks.retry_webhook(webhook_id):,}. They go out while kelma is up.")


@manage_webhooks.command("remove")
@webhook_id_argument
def remove_webhook(webhook_id: int) -> None:
    """Remove a webhook, with what it had yet to take."""
    with open_system():
        webhooks.remove_webhook(webhook_id)
    print_message("The webhook is removed.")


@click.group("feed")
def manage_feeds() -> None:
    """Atom feeds of the alerts. Each has a key that opens nothing else."""


@manage_feeds.command("create")
@click.argument("name")
@click.option("--url", metavar="URL", help="Where the reader reaches kelma, if not on this machine's loopback.")
def create_feed(name: str, url: str | None) -> None:
    """Print the URL of a new feed. It can't be shown again."""
    with open_system():
        click.echo(feed_keys.create_feed(ensure_command_line_account(), name, url or get_site_url())[1])


@manage_feeds.command("list")
def list_feeds() -> None:
    """Print everyone's feeds."""
    with open_system():
        records = feed_keys.list_feeds(ensure_command_line_account())
    print_table(
        ("id", "name", "owner", "created"),
        [(record.id, record.name, record.owner, record.created_at.date()) for record in records],
    )


@manage_feeds.command("revoke")
@click.argument("feed_id", metavar="ID", type=int)
def revoke_feed(feed_id: int) -> None:
    """Make a feed's URL stop working, at once."""
    with open_system():
        feed_keys.revoke_feed(ensure_command_line_account(), feed_id)
    print_message("The feed is revoked.")
