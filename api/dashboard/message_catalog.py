"""Synchronize ar.po with the source: `python -m kelma.api.dashboard.message_catalog` adds and removes messages."""

import ast
import fnmatch
import os
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from babel.messages import Catalog, extract, pofile

from kelma.rendering.i18n import OPTION_LABELS
from kelma.services.alerts.webhook_client import OUTCOME_MESSAGES
from kelma.services.reviews.entries import PARTS_OF_SPEECH, REGISTERS
from kelma.terms.alerts.burst_detection import ALERT_REASONS
from kelma.terms.classification.explanation import CLASS_REASONS
from kelma.terms.ranking.reasons import REASONS, SHORTFALLS
from kelma.words.labels import FLAG_REASONS, NORMAL_REASONS, TERM_REASONS, UNCORRECTED_REASON, VERDICT_LABELS

PACKAGE_DIRECTORY = Path(str(files("kelma")))
SOURCE_DIRECTORIES = ("api/dashboard", "rendering", "formats")
CATALOG_PATH = PACKAGE_DIRECTORY / "rendering" / "ar.po"
EXTRACTION_METHODS = [("**.py", "python"), ("**.html", "jinja2.ext:babel_extract")]
JINJA_OPTIONS = {"trimmed": "true", "newstyle_gettext": "true", "silent": "false"}


def extract_messages() -> Catalog:
    """Extract the messages of the views and templates, and the library's message templates that pages display."""
    catalog = Catalog()
    for directory in SOURCE_DIRECTORIES:
        for _, _, message, *_ in extract.extract_from_dir(
            PACKAGE_DIRECTORY / directory, EXTRACTION_METHODS, {"**.html": JINJA_OPTIONS}
        ):
            catalog.add(tuple(filter(None, message)) if isinstance(message, tuple) else message)
    decision_reasons = [reason for _, reason in VERDICT_LABELS.values()]
    for templates in (
        [*NORMAL_REASONS.values(), UNCORRECTED_REASON],
        decision_reasons,
        FLAG_REASONS.values(),
        TERM_REASONS.values(),
        REASONS.values(),
        CLASS_REASONS.values(),
        ALERT_REASONS.values(),
        OUTCOME_MESSAGES.values(),
        SHORTFALLS.values(),
        PARTS_OF_SPEECH,
        REGISTERS,
        OPTION_LABELS.values(),
        _extract_message_templates(),
    ):
        for template in templates:
            catalog.add(template)
    return catalog


def _extract_message_templates() -> Iterator[str]:
    """Yield the template of every `kelma.errors.Message` in the package."""
    # os.walk follows the links to api/ and db/, which Path.rglob does not.
    for directory, _, names in sorted(os.walk(PACKAGE_DIRECTORY, followlinks=True)):
        for name in sorted(fnmatch.filter(names, "*.py")):
            source = Path(directory, name).read_text("utf-8")
            for node in ast.walk(ast.parse(source if "Message(" in source else "")):
                match node:
                    case ast.Call(func=ast.Name("Message"), args=[ast.Constant(str(template))]):
                        yield template


def load_arabic_catalog() -> Catalog:
    """Load the Arabic translations from ar.po."""
    with CATALOG_PATH.open("rb") as file:
        return pofile.read_po(file)


if __name__ == "__main__":
    arabic_catalog = load_arabic_catalog()
    arabic_catalog.update(extract_messages(), no_fuzzy_matching=True, update_creation_date=False)
    with CATALOG_PATH.open("wb") as file:
        pofile.write_po(file, arabic_catalog, width=120, ignore_obsolete=True)
