"""The `kelma` command."""

import importlib
import signal
import sys
from typing import Any

import click

from kelma.cli.error_messages import format_user_error

# Command name -> (module:function in `commands`, summary). `kelma --help` prints the summaries and imports nothing.
COMMANDS = {
    "demo": ("demo:run_demo", "Run the whole system on sample posts, apart from your data."),
    "up": ("up:start_system", "Run the whole system, until Ctrl-C."),
    "status": ("status:print_status", "Print what is running, and how far the work has got."),
    "ingest": ("ingest:ingest_files", "Add files of posts to the stream."),
    "listen": ("listen:listen_to_source", "Stream live posts in from Bluesky, X or YouTube."),
    "baseline": ("ingest:manage_baseline", "Add text that shows how the language was."),
    "imports": ("imports:manage_imports", "List, move and remove imported files."),
    "authors": ("authors:manage_authors", "Delete all that an author wrote."),
    "retention": ("retention:manage_retention", "Limit how long each source's posts are kept."),
    "report": ("report:write_report", "Write one HTML file on a period's stories and new words."),
    "export": ("export:export_data", "Write terms or tokens to a file."),
    "import": ("import_terms:import_decisions", "Read an edited export or a word list as decisions."),
    "alerts": ("alerts:manage_alerts", "List the alerts, and set when they fire."),
    "watch": ("alerts:manage_watchlist", "Watch words, hashtags and phrases."),
    "webhook": ("webhooks:manage_webhooks", "Add, test and remove the webhooks that get alerts."),
    "feed": ("webhooks:manage_feeds", "Create, list and revoke Atom feeds of the alerts."),
    "analyze": ("analyze:analyze_text", "Print each word's label, relevance and correction."),
    "correct": ("correct:correct_files", "Write the same rows and columns, with the text corrected."),
    "evaluate": ("evaluate:evaluate_labels", "Score the labels beside the published method, and suggest thresholds."),
    "fit": ("fit:fit_parameters", "Refit the learned parameters to labelled posts."),
    "model": ("model:manage_model", "Switch to another masked language model, or adapt one to the baseline."),
    "tagger": ("tagger:manage_taggers", "Train classifiers of whole posts, and run them on the stream."),
    "backup": ("backups:back_up_database", "Save the whole database to a file."),
    "restore": ("backups:restore_database", "Fill the database from a backup."),
    "migrate": ("processes:apply_migrations", "Bring the database's tables up to date."),
    "web": ("processes:start_web_server", "Serve the API and the dashboard."),
    "worker": ("processes:start_worker", "Label posts and rank terms."),
    "scheduler": ("processes:start_scheduler", "Send the periodic tasks, and deliver alerts."),
    "token": ("accounts:manage_tokens", "Create, list and revoke API tokens."),
    "user": ("accounts:manage_users", "Add, list and revoke the people who sign in."),
    "login": ("accounts:print_sign_in_link", "Print a link that signs you in, once."),
}


class LazyCommandGroup(click.Group):
    """A group that imports a command's module only when that command is used."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, _, name = COMMANDS[cmd_name][0].partition(":")
        return getattr(importlib.import_module(f"{__name__}.commands.{module}"), name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        # Exit by raising SystemExit, so that context managers stop the processes that the command started.
        previous_handler = signal.signal(signal.SIGTERM, lambda signal_number, _: sys.exit(128 + signal_number))
        try:
            return super().invoke(ctx)
        except Exception as error:
            if message := format_user_error(error):
                raise click.ClickException(message) from error
            raise
        finally:
            signal.signal(signal.SIGTERM, previous_handler)


@click.group("kelma", cls=LazyCommandGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="kelma")
def main() -> None:
    """Find new words and new meanings in a stream of Egyptian Arabic posts."""
