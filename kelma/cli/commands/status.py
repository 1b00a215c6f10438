"""The `kelma status` command, which prints the running processes and their progress."""

import dataclasses
import json
from typing import Any

import click

from kelma.runtime.address import find_running_site_url
from kelma.runtime.processes import is_job_registered
from kelma.runtime.system import has_remote_worker, open_system
from kelma.runtime.terminal import escape_text


@click.command("status")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def print_status(as_json: bool) -> None:
    """Print what is running, the counts of posts, and the model."""
    from kelma.services.system.status import get_status

    with open_system() as system:
        has_worker = is_job_registered("worker") or has_remote_worker(system)
        process_fields = {"home": str(system.home), "web": find_running_site_url(), "worker": has_worker}
        fields: dict[str, Any] = process_fields | dataclasses.asdict(get_status())
    if as_json:
        click.echo(json.dumps(fields, default=lambda timestamp: timestamp.isoformat()))
        return
    sources = {f"source {source['source']}": _format_source_status(source) for source in fields.pop("sources")}
    pending = {f"pending {work['kind']}": _format_progress(work) for work in fields.pop("pending")}
    for name, value in (fields | pending | sources).items():
        if value is not None:
            text = ("yes" if value else "no") if isinstance(value, bool) else escape_text(value)
            click.echo(f"{name.replace('_', ' '):17} {text}")


def _format_progress(work: dict[str, Any]) -> str:
    if work["remaining"] is None:
        return "yes"
    remaining = f"{work['remaining']:,} {work['unit']} left"
    if work["total"] is None:
        return remaining
    return f"{remaining}, {100 * (work['total'] - work['remaining']) // work['total']}% done"


def _format_source_status(source: dict[str, Any]) -> str:
    timestamps = {
        name: f"{value:%Y-%m-%d %H:%M:%S} UTC" for name, value in source.items() if name.endswith("_at") and value
    }
    parts = [
        f"silent since {timestamps['reported_at']}" if source["state"] == "silent" else source["state"],
        f"last event {timestamps.get('last_event_at', 'never')}",
        ", ".join(f"{source[name]:,} {name}" for name in ("accepted", "edited", "deleted", "rejected")),
        f"{source['spool_bytes']:,} bytes spooled",
        source["error"] and f"last error {timestamps.get('error_at', '')}: {source['error']}",
    ]
    return "; ".join(filter(None, parts))
