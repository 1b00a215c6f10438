"""Select the language of each request."""

from flask import Flask, request, request_started

from kelma.rendering.i18n import LANGUAGES, current_language


def init_app(app: Flask) -> None:
    """Make `app` set the language before any other hook runs, so that error pages are translated too."""
    request_started.connect(_select_language, app)


def _select_language(app: Flask) -> None:
    """Use the language in the cookie, else the first supported one in Accept-Language, where ar-EG means Arabic."""
    accepted = [tag.partition("-")[0] for tag, _ in request.accept_languages]
    current_language.set(next(tag for tag in (request.cookies.get("language"), *accepted, "en") if tag in LANGUAGES))
