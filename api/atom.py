"""The Atom feed of alerts. It is authenticated by a feed key, never by a token or a session."""

from apiflask import APIFlask
from flask import Response, request, url_for
from werkzeug.wrappers import Response as BaseResponse

from kelma.formats.alert_payloads import write_atom
from kelma.services.alerts.feed_keys import FEED_PATH, is_valid_feed_key
from kelma.services.alerts.listing import list_alerts

MAX_FEED_ENTRIES = 200


def init_app(app: APIFlask) -> None:
    """Register the feed's route on `app`, hidden from the OpenAPI document."""
    app.add_url_rule(FEED_PATH, view_func=app.doc(hide=True)(_get_alerts_feed))


def _get_alerts_feed() -> BaseResponse:
    """Return the Atom feed of recent alerts, or a 401 if the feed key is invalid.

    The key is the `key` query parameter or, to keep it out of proxy logs, the HTTP Basic password.
    """
    feed_key = request.args.get("key") or (request.authorization and request.authorization.password) or ""
    if not is_valid_feed_key(feed_key):
        message = "The feed's key is missing, wrong or revoked. `kelma feed create NAME` makes one.\n"
        return Response(message, 401, {"WWW-Authenticate": 'Basic realm="kelma alerts"'}, "text/plain")
    alerts_with_urls = [
        (alert, url_for("term.show_term", term_id=alert.term_id, _external=True))
        for alert in list_alerts(MAX_FEED_ENTRIES)
    ]
    response = Response(
        write_atom(alerts_with_urls, url_for("alert_pages.show_alerts", _external=True)),
        mimetype="application/atom+xml",
    )
    response.add_etag()
    return response.make_conditional(request)
