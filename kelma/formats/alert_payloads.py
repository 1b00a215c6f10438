"""Serialize alerts as webhook bodies and as an Atom feed (RFC 4287)."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from html import escape
from typing import Any

from lxml import etree

from kelma.formats.json_lines import encode_json
from kelma.formats.redaction import filter_web_url, mask_personal_data
from kelma.formats.tbx import INVALID_XML_CHARACTER, XML_LANG

ATOM_NAMESPACE = "http://www.w3.org/2005/Atom"
EXCERPT_CONTEXT_LENGTH = 200  # characters on each side of the term
TITLES_BY_KIND = {"new_word": "New word", "spreading": "Spreading", "watched": "Watched"}


@dataclass(frozen=True, slots=True)
class Example:
    """A use of an alert's term. It has no author, and `text` and `url` are masked as in an export."""

    text: str
    start: int
    end: int
    relevance: float | None
    source: str
    url: str | None
    created_at: datetime


@dataclass(frozen=True, slots=True)
class Alert:
    """An alert as the API, webhooks and feeds serialize it."""

    id: int
    uuid: str
    kind: str
    term: str
    term_id: int
    reason: str
    authors: int
    times: float | None
    created_at: datetime
    examples: Sequence[Example]
    posts: int = 0  # posts that raised it, counting one per author and no near-duplicates


def build_excerpt(text: str, start: int, end: int) -> tuple[str, int, int]:
    """Return the masked context of `text[start:end]`, and the use's start and end offsets in it.

    The whole text is masked first, because a truncated link or number might no longer be recognized.
    """
    masked, masked_term = mask_personal_data(text), mask_personal_data(text[start:end])
    expected_start = len(mask_personal_data(text[:start]))
    start = expected_start if masked.startswith(masked_term, expected_start) else masked.find(masked_term)
    start, end = (start, start + min(len(masked_term), EXCERPT_CONTEXT_LENGTH)) if start >= 0 else (0, 0)
    left_context, right_context = masked[:start], masked[end:]
    left_context = (
        left_context
        if len(left_context) <= EXCERPT_CONTEXT_LENGTH
        else "… " + left_context[-EXCERPT_CONTEXT_LENGTH:].partition(" ")[2]
    )
    right_context = (
        right_context
        if len(right_context) <= EXCERPT_CONTEXT_LENGTH
        else right_context[:EXCERPT_CONTEXT_LENGTH].rpartition(" ")[0] + " …"
    )
    return left_context + masked[start:end] + right_context, len(left_context), len(left_context) + end - start


def build_webhook_body(alert: Alert) -> bytes:
    """Return the JSON body of the webhook request for `alert`."""
    event = {"type": f"alert.{alert.kind}", "timestamp": alert.created_at, "data": asdict(alert)}
    return encode_json(event, separators=(",", ":"))


def write_atom(alerts_with_urls: Sequence[tuple[Alert, str]], page_url: str) -> bytes:
    """Return an Atom feed of `alerts_with_urls`, which pairs each alert with the URL of its term's page.

    The feed is identified by `page_url`. Its own URL contains a secret key, and so is omitted.
    """
    feed = etree.Element(f"{{{ATOM_NAMESPACE}}}feed", {XML_LANG: "en"}, nsmap={None: ATOM_NAMESPACE})
    updated_at = max((alert.created_at for alert, _ in alerts_with_urls), default=datetime.now(UTC))
    _add_metadata(feed, page_url, "kelma alerts", updated_at, page_url)
    _add_element(_add_element(feed, "author"), "name", "kelma")
    for alert, term_url in alerts_with_urls:
        entry = _add_element(feed, "entry")
        _add_metadata(
            entry, f"urn:uuid:{alert.uuid}", f"{TITLES_BY_KIND[alert.kind]}: {alert.term}", alert.created_at, term_url
        )
        _add_element(entry, "category", term=alert.kind)
        _add_element(entry, "summary", alert.reason)
        _add_element(
            entry,
            "content",
            f"<p>{escape(alert.reason)}</p>" + "".join(map(_format_blockquote, alert.examples)),
            type="html",
        )
    return etree.tostring(feed, encoding="utf-8", xml_declaration=True)


def _add_metadata(element: Any, atom_id: str, title: str, updated: datetime, url: str) -> None:
    """Add the id, title, updated and link children to the feed or entry `element`."""
    _add_element(element, "id", atom_id)
    _add_element(element, "title", title)
    _add_element(element, "updated", updated.isoformat(timespec="seconds"))
    _add_element(element, "link", href=url)


def _add_element(parent: Any, name: str, text: str | None = None, **attributes: str) -> Any:
    """Append the Atom element `name` to `parent`, replacing the characters of `text` that XML forbids."""
    element = etree.SubElement(parent, f"{{{ATOM_NAMESPACE}}}{name}", attributes)
    element.text = text and INVALID_XML_CHARACTER.sub("\ufffd", text)
    return element


def _format_blockquote(example: Example) -> str:
    """Return `example` as an HTML blockquote, with the term in bold."""
    text, start, end = example.text, example.start, example.end
    highlighted = f"{escape(text[:start])}<b>{escape(text[start:end])}</b>{escape(text[end:])}"
    attribution = escape(f"{example.source}, {example.created_at:%Y-%m-%d %H:%M} UTC")
    if url := filter_web_url(example.url):
        attribution = f'<a href="{escape(url)}">{attribution}</a>'
    return f'<blockquote><p dir="rtl" lang="ar">{highlighted}</p><p>{attribution}</p></blockquote>'
