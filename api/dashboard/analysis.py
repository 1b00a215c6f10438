"""The page that labels pasted text. It embeds the evidence, so changing a threshold does not rerun the model."""

from flask import Blueprint, abort, current_app, render_template, request
from flask.typing import ResponseReturnValue
from itsdangerous import BadData, URLSafeSerializer

from kelma.api.dashboard.access import require_permission
from kelma.api.dashboard.arguments import ThresholdsForm, parse_arguments
from kelma.records import Thresholds
from kelma.rendering.i18n import gettext as _
from kelma.services.model.analysis import MAX_WORD_COUNT, ExaminedText, examine_texts, label_examined_texts
from kelma.services.system.thresholds import get_thresholds

blueprint = Blueprint("analyse", __name__, url_prefix="/analyse")


@blueprint.get("")
@require_permission("read")
def show_form() -> ResponseReturnValue:
    """Render the empty analysis form."""
    return render_template("analyse.html", max_words=MAX_WORD_COUNT)


@blueprint.post("")
@require_permission("read")
def analyze_text() -> ResponseReturnValue:
    """Have a worker examine the form's `text`, and render its labels at the stored thresholds."""
    (examined,) = examine_texts([request.form["text"].replace("\r\n", "\n")])
    return _render_report(examined, get_thresholds())


@blueprint.post("/labels")
@require_permission("read")
def relabel_text() -> ResponseReturnValue:
    """Render the labels for the form's signed `evidence` at the submitted thresholds."""
    try:
        examined = ExaminedText.from_json(_create_evidence_serializer().loads(request.form["evidence"]))
    except BadData:
        abort(400, _("This form has expired. Reload the page and try again."))
    return _render_report(examined, Thresholds(**parse_arguments(ThresholdsForm, request.form)))


def _render_report(examined: ExaminedText, thresholds: Thresholds) -> str:
    """Render the labels of `examined` at `thresholds`, with its signed evidence in a hidden field."""
    (tokens,) = label_examined_texts([examined], thresholds)
    context = {"text": examined.text, "tokens": tokens, "thresholds": thresholds, "max_words": MAX_WORD_COUNT}
    context["egyptian_probability"] = examined.egyptian_probability
    return render_template("analyse.html", evidence=_create_evidence_serializer().dumps(examined.to_json()), **context)


def _create_evidence_serializer() -> URLSafeSerializer:
    """Create the serializer that signs the evidence embedded in the page."""
    return URLSafeSerializer(current_app.config["SECRET_KEY"], "analyse")
