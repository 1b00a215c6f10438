"""The endpoints that label or correct texts without storing them."""

from typing import Any

from apiflask import APIBlueprint, Schema
from apiflask.fields import Float, Integer, String
from apiflask.validators import OneOf

from kelma.api.v1.auth import require_permission
from kelma.api.v1.fields import build_boolean_field, build_choice_field, build_fraction_field, build_list_field
from kelma.api.v1.schemas import ResponseSchema, Token, build_nested_list_field, describe_field
from kelma.api.v1.system import ThresholdChanges, apply_threshold_changes
from kelma.records import DEPTHS
from kelma.services.model.analysis import (
    MAX_TEXT_COUNT,
    MAX_WORD_COUNT,
    examine_texts,
    label_examined_texts,
    request_corrections,
)
from kelma.services.system.thresholds import get_thresholds
from kelma.words.edits import EDIT_KINDS, CorrectionOptions

blueprint = APIBlueprint("analysis", __name__)


class Texts(ThresholdChanges):
    texts = build_list_field(String(), MAX_TEXT_COUNT, f"At most {MAX_WORD_COUNT:,} words in all")
    depth = build_choice_field(DEPTHS, "`full` scores every word, and `fast` only the close calls", load_default="full")


class Result(ResponseSchema):
    tokens = build_nested_list_field(Token)
    egyptian_probability = Float(**describe_field("The probability that the text is in Egyptian Arabic"))


class Results(ResponseSchema):
    results = build_nested_list_field(Result, "One for each text")


class CorrectionRequest(Schema):
    texts = build_list_field(String(), MAX_TEXT_COUNT, f"At most {MAX_WORD_COUNT:,} words in all")
    min_confidence = build_fraction_field(
        "A correction is applied if it is at least this likely", load_default=CorrectionOptions().min_confidence
    )
    depth = build_choice_field(
        DEPTHS, "`full` judges every word with the model, and `fast` only rare words", load_default="fast"
    )
    remove_lengthening = build_boolean_field("Remove tatweel and expressively repeated letters")
    remove_tashkeel = build_boolean_field("Remove short vowels and other diacritics")
    unify_spellings = build_boolean_field("Use the baseline's usual spelling of each word")
    transliterate = build_boolean_field("Write Arabizi in Arabic letters")


class Edit(ResponseSchema):
    start = Integer(**describe_field("In code points of the text as sent"))
    end = Integer()
    replacement = String()
    confidence = Float(**describe_field("The probability that the replacement is right"))
    kind = String(validate=OneOf(EDIT_KINDS))


class CorrectedText(ResponseSchema):
    text = String()
    edits = build_nested_list_field(Edit, "In order, and not overlapping")


class CorrectedTexts(ResponseSchema):
    results = build_nested_list_field(CorrectedText, "One for each text")


@blueprint.post("/analyze")
@require_permission("read")
@blueprint.input(Texts)
@blueprint.output(Results)
def analyze_texts(json_data: dict[str, Any]) -> dict[str, Any]:
    """Label each word of some texts.

    Nothing is stored. Reviewers' decisions apply, and a threshold that is left out is the stored one.
    """
    thresholds = apply_threshold_changes(get_thresholds(), json_data)
    examined_texts = examine_texts(json_data["texts"], json_data["depth"])
    results = [
        {"tokens": tokens, "egyptian_probability": examined.egyptian_probability}
        for examined, tokens in zip(examined_texts, label_examined_texts(examined_texts, thresholds), strict=True)
    ]
    return {"results": results}


@blueprint.post("/correct")
@require_permission("read")
@blueprint.input(CorrectionRequest)
@blueprint.output(CorrectedTexts)
def correct_texts(json_data: dict[str, Any]) -> dict[str, Any]:
    """Correct the spelling of some texts.

    Nothing is stored. Reviewers' decisions apply, and everything that is not corrected stays as it was.
    """
    results = request_corrections(json_data.pop("texts"), CorrectionOptions(**json_data))
    return {"results": [{"text": corrected.text, "edits": corrected.edits} for corrected in results]}
