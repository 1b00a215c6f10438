"""Render the public interface as text. After an intended change, run `python -m tests.support.snapshots`."""

import json
import os
import tempfile
from pathlib import Path

import click

from kelma.api.app import create_app
from kelma.cli import main
from kelma.formats.term_export import Entry, build_column_names, serialize_entry
from kelma.formats.token_export import LabelledPost, write_corpus_jsonl
from kelma.records import Post

SNAPSHOT_DIRECTORY = Path(__file__).parents[1] / "data" / "snapshots"
TERMINAL_WIDTH = 120


def render_openapi_document():
    """Return the OpenAPI document, with one line for each operation and each schema."""
    document = dict(create_app().spec)
    paths, components = document.pop("paths"), document.pop("components")
    sections = {
        "document": document,
        **{f"{method.upper()} {path}": value for path in paths for method, value in paths[path].items()},
        **{f"{kind}/{name}": value for kind in components for name, value in components[kind].items()},
    }
    return "".join(f"{name} {json.dumps(sections[name], ensure_ascii=False)}\n" for name in sorted(sections))


def iter_help_texts(command, name, parent=None):
    context = click.Context(command, parent, name, terminal_width=TERMINAL_WIDTH, **command.context_settings)
    yield command.get_help(context)
    if isinstance(command, click.Group):
        for subcommand_name in command.list_commands(context):
            yield from iter_help_texts(command.get_command(context, subcommand_name), subcommand_name, context)


def render_command_help():
    return "\n\n".join(iter_help_texts(main, "kelma")) + "\n"


def render_export_columns():
    (token_line,) = write_corpus_jsonl([LabelledPost(Post("كلمة"))], True)
    columns = {
        "terms, csv and xlsx": build_column_names(1, True, [("TAGGER", "LABEL")]),
        "terms, jsonl": serialize_entry(Entry("t1", "كلمة", "كلمة"), True),
        "tokens, jsonl": json.loads(token_line),
    }
    return "".join(f"{export}: {' '.join(names)}\n" for export, names in columns.items())


RENDERERS = {
    "openapi.txt": render_openapi_document,
    "help.txt": render_command_help,
    "columns.txt": render_export_columns,
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["KELMA_HOME"] = home
        for file_name, render in RENDERERS.items():
            (SNAPSHOT_DIRECTORY / file_name).write_text(render(), "utf-8")
