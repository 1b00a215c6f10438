"""The HTML dashboard. Each module with a blueprint holds the views of one page."""

from datetime import timedelta

import fontpkg_ibm_plex_sans_arabic as font
from apiflask import APIFlask, HTTPError
from apiflask.types import ResponseReturnValueType
from flask import Blueprint, Response, render_template, request, send_from_directory
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import CSRFProtect

from kelma.api.dashboard import (
    access,
    alerts,
    analysis,
    disagreements,
    display_labels,
    entries,
    imports,
    language,
    overview,
    post,
    queues,
    recent_posts,
    settings,
    sign_in,
    term,
    trends,
    votes,
)
from kelma.api.dashboard.csrf import check_form
from kelma.api.dashboard.navigation import build_current_url
from kelma.api.errors import build_json_error_response
from kelma.rendering.environment import configure_environment

PAGE_MODULES = (
    sign_in,
    overview,
    queues,
    term,
    trends,
    votes,
    entries,
    disagreements,
    post,
    recent_posts,
    alerts,
    analysis,
    imports,
    settings,
)

assets = Blueprint("assets", __name__, static_folder="static", template_folder="templates")
shared_assets = Blueprint(
    "shared_assets",
    "kelma.rendering",
    static_folder="static",
    static_url_path="/static/shared",
    template_folder="templates",
)


@assets.get("/fonts/<name>")
def get_font(name: str) -> Response:
    """Serve the bundled font file `name`."""
    return send_from_directory(font.ROOT / "files", name, max_age=int(timedelta(days=30).total_seconds()))


def init_app(app: APIFlask) -> None:
    """Register the dashboard's pages, template helpers and error page on `app`."""
    access.init_app(app)
    language.init_app(app)
    _enable_csrf_protection(app)
    configure_environment(app.jinja_env)
    app.jinja_env.globals.update(display_labels=display_labels, build_current_url=build_current_url)
    app.error_callback = _render_error
    for blueprint in (assets, shared_assets, *(module.blueprint for module in PAGE_MODULES)):
        app.register_blueprint(blueprint)


def _enable_csrf_protection(app: APIFlask) -> None:
    """Enable CSRF checks on the dashboard's blueprints. A CSRF token is valid for as long as its session.

    The API is exempt, since it uses bearer tokens and no cookies.
    """
    app.config.update(WTF_CSRF_CHECK_DEFAULT=False, WTF_CSRF_TIME_LIMIT=None)
    csrf = CSRFProtect(app)

    @app.before_request
    def check_csrf_token() -> ResponseReturnValue | None:
        """Run `check_form` on requests to the dashboard's pages."""
        return check_form(csrf) if request.blueprint in (module.blueprint.name for module in PAGE_MODULES) else None


def _render_error(error: HTTPError) -> ResponseReturnValueType:
    """Render `error` as JSON for API and monitoring paths, and as an HTML page for the others."""
    if request.path.startswith(("/api/", "/healthz", "/livez", "/readyz", "/metrics")):
        return build_json_error_response(error)
    html = render_template("error.html", status=error.status_code, cause=error.message)
    return html, error.status_code, error.headers
