"""Targets, which are the followed channels and videos, and the parser for their URLs, handles and ids."""

import contextlib
import re
import unicodedata
from dataclasses import dataclass
from typing import Literal, get_args
from urllib.parse import parse_qs, unquote, urlsplit

import regex

from kelma.errors import KelmaError, Message

TargetKind = Literal["channel", "video"]
TargetState = Literal["pending", "following", "comments_disabled", "not_found", "duplicate", "failed"]
TARGET_KINDS: tuple[TargetKind, ...] = get_args(TargetKind)
TARGET_STATES: tuple[TargetState, ...] = get_args(TargetState)

MAX_TARGET_COUNT = 200
MAX_BASELINE_SIZE = 1_000_000  # comments of one target
MAX_TITLE_LENGTH = 200
MAX_QUOTED_LENGTH = 80
VIDEO_ID = re.compile(r"[\w-]{11}", re.ASCII)
CHANNEL_ID = re.compile(r"UC[\w-]{22}", re.ASCII)
HANDLE = regex.compile(r"@[\p{L}\p{M}\p{N}_.·-]{1,30}")
USERNAME = re.compile(r"user/[\w.-]{1,50}", re.ASCII)  # a legacy form of channel URL
YOUTUBE_HOST = re.compile(r"(?:(?:www|m|music|studio)\.)?youtube(?:-nocookie)?\.com")
SHORT_LINK_HOSTS = ("youtu.be", "www.youtu.be")
VIDEO_PATH_PREFIXES = ("shorts", "live", "embed", "v", "video", "watch")
EMBEDDED_LIST_NAMES = ("videoseries", "live_stream")  # They follow /embed/, and have the length of a video id.
ENCLOSING_CHARACTERS = " \t\r\n<>\"',،"


@dataclass(frozen=True, kw_only=True)
class TargetStatus:
    """What the listener reports about the target `reference`."""

    reference: str
    state: TargetState
    title: str | None
    comments: int  # sent to the stream
    baseline_comments: int
    baseline_complete: bool


def parse_reference(text: str) -> str:
    """Return the canonical reference in `text`: a video id, a channel id, `@handle` or `user/NAME`.

    `text` is one of these, or a URL that contains one. Raises KelmaError for anything else.
    """
    with contextlib.suppress(ValueError):
        cleaned_text = _remove_format_characters(text).strip(ENCLOSING_CHARACTERS)
        if reference := _match_reference(cleaned_text) or _extract_url_reference(cleaned_text):
            return reference
    raise KelmaError(
        Message(
            "Can't identify a channel or video from {text!r}. Give a channel's @handle, or the address of a video.",
            text=text[:MAX_QUOTED_LENGTH],
        )
    )


def get_target_kind(reference: str) -> TargetKind:
    """Return the kind of target that the canonical `reference` names."""
    return "video" if VIDEO_ID.fullmatch(reference) else "channel"


def build_target_url(reference: str) -> str:
    """Return the URL of the page that the canonical `reference` names."""
    prefix = "watch?v=" if VIDEO_ID.fullmatch(reference) else "channel/" if CHANNEL_ID.fullmatch(reference) else ""
    return f"https://www.youtube.com/{prefix}{reference}"


def _remove_format_characters(text: str) -> str:
    """Return `text` in NFC, without the directional marks that are copied along with it from a right-to-left page."""
    return regex.sub(r"\p{Cf}", "", unicodedata.normalize("NFC", text))


def _match_reference(text: str) -> str | None:
    """Return `text` in its canonical case if it is a reference, or else None."""
    if HANDLE.fullmatch(text) or USERNAME.fullmatch(text):
        return text.lower()
    return text if VIDEO_ID.fullmatch(text) or CHANNEL_ID.fullmatch(text) else None


def _extract_url_reference(text: str) -> str | None:
    """Return the reference in the URL `text`, whose scheme is optional, or None if it has none."""
    url = urlsplit(text if re.match("https?://", text, re.IGNORECASE) else f"https://{text}")
    first_segment, second_segment, *_ = [*_remove_format_characters(unquote(url.path)).strip("/").split("/"), ""]
    if url.hostname in SHORT_LINK_HOSTS:
        return _match_video_id(first_segment.partition("&")[0])
    if not YOUTUBE_HOST.fullmatch(url.hostname or ""):
        return None
    if first_segment in VIDEO_PATH_PREFIXES:
        return _match_video_id(second_segment or parse_qs(url.query).get("v", [""])[0])
    if first_segment == "channel":
        return second_segment if CHANNEL_ID.fullmatch(second_segment) else None
    if first_segment == "user":
        return _match_reference(f"user/{second_segment}")
    # The API cannot look up a custom URL, /c/NAME, and the handle @NAME may belong to another channel.
    return _match_reference(first_segment) if first_segment.startswith("@") else None


def _match_video_id(text: str) -> str | None:
    """Return `text` if it is a video id, or else None."""
    return text if VIDEO_ID.fullmatch(text) and text not in EMBEDDED_LIST_NAMES else None
