"""The `kelma backup` and `kelma restore` commands."""

from pathlib import Path

import click

from kelma.cli.atomic_write import open_atomic
from kelma.cli.file_options import open_input_paths, print_message
from kelma.errors import Conflict, KelmaError
from kelma.runtime.system import open_system
from kelma.services.system import backups


@click.command("backup")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Write over FILE if it exists.")
def back_up_database(file: Path, replace: bool) -> None:
    """Save the whole database to FILE, which only you can read. kelma may be running."""
    if str(file) == "-" or (file.exists() and not file.is_file()):
        raise KelmaError(
            f"A backup is written atomically, so FILE must be a regular file, not a pipe or a device: {file}"
        )
    if file.exists() and not replace:
        raise Conflict(f"{file} exists. Choose another name, or add --replace.")
    with open_system():
        try:
            with open_atomic(file.resolve(), private=True) as stream:
                manifest = backups.write_backup(stream)
        except OSError as error:
            raise KelmaError(f"Can't write {file}: {error.strerror}.") from error
    print_message(f"Saved the database, with its {manifest.post_count:,} posts, to {file}.")


@click.command("restore")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@click.option("--replace", is_flag=True, help="Discard what the database holds now, except revocations and deletions.")
def restore_database(file: str, replace: bool) -> None:
    """Fill the database from a backup, of this version of kelma or an older one. Stop the workers first."""
    with open_input_paths(file) as [(path, _)], path.open("rb") as stream, open_system():
        manifest = backups.restore_backup(stream, replace)
    print_message(f"Restored the database as it was at {manifest.created_at}, with its {manifest.post_count:,} posts.")
