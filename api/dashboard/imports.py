"""Pages that upload a file, preview it, import it and show its progress."""

import math
import uuid

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user
from marshmallow import Schema

from kelma.api.dashboard.access import get_current_account, require_permission
from kelma.api.dashboard.arguments import parse_arguments
from kelma.api.dashboard.navigation import redirect_to_next
from kelma.api.dashboard.upload_storage import delete_upload, get_upload_path, store_upload
from kelma.api.v1.fields import build_boolean_field, build_choice_field, build_string_field
from kelma.errors import KelmaError
from kelma.formats.archives import InputFile, create_input_file
from kelma.formats.dates import parse_date
from kelma.formats.decoding import resolve_encoding
from kelma.formats.posts import ReadOptions
from kelma.rendering.i18n import gettext as _
from kelma.services.posts.import_parser import preview_file
from kelma.services.posts.imports import count_import_posts, import_files, list_imports, move_import, remove_import
from kelma.services.system.status import get_import_progress

blueprint = Blueprint("uploads", __name__, url_prefix="/uploads")

MAX_UPLOAD_MEGABYTES = 500
COLUMN_OPTIONS = ("text", "id", "author", "created_at", "url")
PAGE_SIZE_IMPORTS = 20
UPLOAD_ROUTE = "/<uuid:upload_id>"

ImportParameters = Schema.from_dict(
    {
        "name": build_string_field(255, "The original file name.", required=True),
        "kind": build_choice_field(
            ("stream", "baseline"), "The corpus that its posts are added to.", load_default="stream"
        ),
        "date_order": build_choice_field(("dmy", "mdy"), "The order of day and month in 03/04/2021."),
        "private_chats": build_boolean_field("As in `kelma ingest`.", load_default=False),
        **{
            name: build_string_field(200, "As in `kelma ingest`.")
            for name in (*COLUMN_OPTIONS, "source", "date", "encoding")
        },
    }
)


@blueprint.url_value_preprocessor
def raise_upload_size_limit(endpoint: str | None, values: object) -> None:
    """Raise the body size limit if `endpoint` is the upload form and the account is an admin.

    This runs before the CSRF check reads the body, so it must check the role itself.
    """
    if (
        endpoint == "uploads.upload_file"
        and current_user.is_authenticated
        and get_current_account().has_permission("administer")
    ):
        request.max_content_length = MAX_UPLOAD_MEGABYTES * 2**20


@blueprint.get("")
@require_permission("administer")
def show_uploads() -> ResponseReturnValue:
    """Render the upload form and the list of imports."""
    return _render_uploads_page()


@blueprint.post("")
@require_permission("administer")
def upload_file() -> ResponseReturnValue:
    """Store the uploaded file, and redirect to its preview."""
    file = request.files["file"]
    upload_id = store_upload(file)
    return redirect(
        url_for(".preview_upload", upload_id=upload_id, name=file.filename, kind=request.form.get("kind")), 303
    )


@blueprint.get(UPLOAD_ROUTE)
@require_permission("administer")
def preview_upload(upload_id: uuid.UUID) -> ResponseReturnValue:
    """Render the first posts of `upload_id`, parsed with the options in the query."""
    if not get_upload_path(upload_id).exists():
        return redirect(url_for(".show_uploads"))
    try:
        return _render_uploads_page(upload_id=upload_id, preview=preview_file(*_load_upload(upload_id)))
    except KelmaError as error:
        return _render_uploads_page(upload_id=upload_id, problem=str(error)), 422


@blueprint.post(UPLOAD_ROUTE)
@require_permission("administer")
def import_upload(upload_id: uuid.UUID) -> ResponseReturnValue:
    """Import the posts of `upload_id`, and render the resulting counts."""
    file, options = _load_upload(upload_id)
    record = import_files(request.args["name"], [file], options, baseline=request.args.get("kind") == "baseline")
    if not record.unreadable:  # Otherwise the file is kept, so it can be imported with other options.
        delete_upload(upload_id)
    return _render_uploads_page(finished_import=record)


@blueprint.post(f"{UPLOAD_ROUTE}/cancel")
@require_permission("administer")
def cancel_upload(upload_id: uuid.UUID) -> ResponseReturnValue:
    """Delete the file of `upload_id` without importing it."""
    delete_upload(upload_id)
    return redirect_to_next()


@blueprint.post("/<int:import_id>/move")
@require_permission("administer")
def move_posts(import_id: int) -> ResponseReturnValue:
    """Move the posts of `import_id` to the stream or the baseline, and flash how many were moved."""
    baseline = request.form["kind"] == "baseline"
    flash(_("Posts moved: %(count)s") % {"count": move_import(import_id, baseline)})
    if shared_count := count_import_posts(import_id, baseline=not baseline):
        flash(_("Posts not moved, as another import or the live stream has them: %(count)s") % {"count": shared_count})
    return redirect_to_next()


@blueprint.post("/<int:import_id>/remove")
@require_permission("administer")
def remove_posts(import_id: int) -> ResponseReturnValue:
    """Remove `import_id` and the posts that only it supplied, and flash their count."""
    flash(_("Posts removed: %(count)s") % {"count": remove_import(import_id)})
    return redirect_to_next()


def _render_uploads_page(**context: object) -> str:
    """Render the uploads page with one page of imports and the extra template `context`."""
    records = list_imports()
    page_count = max(math.ceil(len(records) / PAGE_SIZE_IMPORTS), 1)
    page_number = min(max(request.args.get("page", 1, type=int), 1), page_count)
    offset = (page_number - 1) * PAGE_SIZE_IMPORTS
    imports = [(record, get_import_progress(record.id)) for record in records[offset : offset + PAGE_SIZE_IMPORTS]]
    return render_template(
        "uploads.html",
        imports=imports,
        page_number=page_number,
        page_count=page_count,
        max_megabytes=MAX_UPLOAD_MEGABYTES,
        **context,
    )


def _load_upload(upload_id: uuid.UUID) -> tuple[InputFile, ReadOptions]:
    """Return the file `upload_id` and the parsing options from the query, or abort with a 404 if it is missing."""
    parameters, path = parse_arguments(ImportParameters, request.args), get_upload_path(upload_id)
    if not path.exists():
        abort(404, _("This upload is gone. Upload the file again."))
    columns = {name: parameters[name] for name in COLUMN_OPTIONS if name in parameters}
    date = parse_date(parameters["date"]) if "date" in parameters else None
    encoding = resolve_encoding(parameters["encoding"]) if "encoding" in parameters else None
    options = ReadOptions(
        columns, parameters.get("source"), date, parameters.get("date_order"), encoding, parameters["private_chats"]
    )
    return create_input_file(path, name=parameters["name"]), options
