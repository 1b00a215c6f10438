"""The JSON API. Each module holds the views of one resource, on its own blueprint.

The OpenAPI document publishes the views' docstrings, their endpoint names (as operation ids), their URL parameters and
the class names of body schemas. Changing any of these changes generated clients.
"""

from apiflask import APIFlask

from kelma.api.v1 import (
    alerts,
    analysis,
    decisions,
    entries,
    exports,
    imports,
    listeners,
    monitoring,
    posts,
    reports,
    retention,
    system,
    taggers,
    terms,
    trends,
    webhooks,
    youtube,
)

RESOURCE_MODULES = (
    posts,
    listeners,
    youtube,
    analysis,
    terms,
    trends,
    decisions,
    entries,
    imports,
    retention,
    exports,
    reports,
    alerts,
    webhooks,
    taggers,
    system,
)


def init_app(app: APIFlask) -> None:
    """Register the API's blueprints on `app`."""
    for module in RESOURCE_MODULES:
        app.register_blueprint(module.blueprint, url_prefix="/api/v1")
    app.register_blueprint(monitoring.blueprint)
