"""Endpoints for the system's status and its stored settings."""

from dataclasses import asdict, fields, replace
from typing import Any

from apiflask import APIBlueprint, Schema
from apiflask.fields import Boolean, DateTime, Integer, String
from apiflask.validators import OneOf

from kelma.api.v1.auth import require_permission
from kelma.api.v1.fields import build_date_field, build_fraction_field
from kelma.api.v1.listeners import Source
from kelma.api.v1.schemas import ResponseSchema, build_nested_list_field, describe_field
from kelma.records import Thresholds
from kelma.services.system import status
from kelma.services.system.settings import set_period_dates
from kelma.services.system.thresholds import get_dates, get_thresholds, get_thresholds_and_dates, set_thresholds
from kelma.terms.ranking.periods import PeriodDates

blueprint = APIBlueprint("system", __name__)


class PendingWork(ResponseSchema):
    kind = String(validate=OneOf(status.WORK_KINDS))
    remaining = Integer(allow_none=True, **describe_field("Null if the work has no count"))
    total = Integer(
        allow_none=True, **describe_field("Including what is done. An estimate for terms, and null if unknown")
    )
    unit = String(allow_none=True, **describe_field("posts, terms or uses"))


class Status(ResponseSchema):
    queued = Integer(**describe_field("This count and the next two leave out the baseline"))
    done = Integer()
    failed = Integer()
    idle = Boolean(**describe_field("No work of any kind is left, and the rankings include every post"))
    model = String(allow_none=True)
    notice = String(allow_none=True, **describe_field("Why the model is not the default one"))
    problem = String(allow_none=True, **describe_field("Why the workers can't label"))
    baseline = Integer(**describe_field("Posts in the baseline"))
    rescoring = Integer(**describe_field("Posts still to be scored again, after a change of model or baseline"))
    oldest_queued_at = DateTime(allow_none=True)
    sources = build_nested_list_field(Source, "Each live source that has had a listener")
    untagged = Integer(**describe_field("Posts that wait for an enabled tagger, once for each"))
    tagger_problem = String(allow_none=True, **describe_field("Why a tagger can't tag. Nothing else stops for it"))
    pending = build_nested_list_field(PendingWork, "Each kind of work that is left, most urgent first. Empty when idle")


class ThresholdChanges(Schema):
    novel_threshold = build_fraction_field(
        "A doubtful word is misspelled if its correction is at least this likely, and else novel"
    )
    meaning_threshold = build_fraction_field("A known word has a new meaning if its relevance is under this")


class SettingChanges(ThresholdChanges):
    window_start = build_date_field("A UTC day, included. Null leaves it to kelma", allow_none=True)
    window_end = build_date_field("Likewise", allow_none=True)
    reference_start = build_date_field("Likewise", allow_none=True)
    reference_end = build_date_field("Likewise", allow_none=True)


class Settings(ResponseSchema, SettingChanges):
    pass


@blueprint.get("/status")
@require_permission("read")
@blueprint.output(Status)
def get_status() -> status.Status:
    """Get the processing status."""
    return status.get_status()


@blueprint.get("/settings")
@require_permission("read")
@blueprint.output(Settings)
def get_settings() -> dict[str, Any]:
    """Read the thresholds, the window and the reference."""
    return _serialize_settings(*get_thresholds_and_dates())


@blueprint.patch("/settings")
@require_permission("administer")
@blueprint.input(SettingChanges)
@blueprint.output(Settings)
@blueprint.doc(responses={409: "With the stored dates, a period would end before it starts, or overlap the other"})
def change_settings(json_data: dict[str, Any]) -> dict[str, Any]:
    """Change the settings that are given.

    Labels follow at once, and the queues when the workers have ranked them again.
    """
    if date_changes := {field.name: json_data[field.name] for field in fields(PeriodDates) if field.name in json_data}:
        set_period_dates(replace(get_dates(), **date_changes))
    if json_data.keys() - date_changes:
        set_thresholds(apply_threshold_changes(get_thresholds(), json_data))
    return _serialize_settings(*get_thresholds_and_dates())


def _serialize_settings(thresholds: Thresholds, dates: PeriodDates) -> dict[str, Any]:
    """Return `thresholds` and `dates` under the field names of `Settings`."""
    return {"novel_threshold": thresholds.novel, "meaning_threshold": thresholds.meaning} | asdict(dates)


def apply_threshold_changes(thresholds: Thresholds, changes: dict[str, Any]) -> Thresholds:
    """Return `thresholds` with any `novel_threshold` and `meaning_threshold` in `changes` applied."""
    return Thresholds(
        changes.get("novel_threshold", thresholds.novel), changes.get("meaning_threshold", thresholds.meaning)
    )
