"""Recognize the ids of posts in the forms that tools and spreadsheets give them."""

import itertools
import re

TWEET_LINK = re.compile(r"https?://(?:\w+\.)?(?:twitter|x)\.com/[\w/]+/status(?:es)?/(\d+)")
# A tweet's link without a scheme or a host, or on a Nitter server.
PARTIAL_TWEET_LINK = re.compile(
    r"(?:https?://nitter\.[\w.-]++|(?:www\.|mobile\.)?(?:twitter|x)\.com)?/?((?:\w++|i/web)/status(?:es)?/\d++)(?:[/?#]|$)"
)
SPREADSHEET_INTEGER = re.compile(r"'?(\d+)(?:\.0+)?")
# Characters that keep a spreadsheet from rounding a long number: x123, '123', ="123", ID:123.
GUARDED_INTEGER = re.compile(r"""(?:x|id[ :_]{0,2}|=?["']{1,3}|[`\[_#])(\d{15,20})["'\]]{0,3}|(\d{15,20})['_L]""", re.I)
GROUPED_INTEGER = re.compile(r"\d{1,3}(?:[,.'’٬\s]\d{3}){5,6}")  # with thousands separators
# An id of 16 or more characters is taken to be unique across files, unless a spreadsheet rounded it to 15 digits.
UNIQUE_ID = re.compile(r"(?!\d{15}0+$|\d([.,]\d+)?[eE]\+?\d+$).{16,}", re.S)
# Arabic and Persian digits and separators, and the direction marks that come with them.
ASCII_NUMERALS = str.maketrans(
    "٠١٢٣٤٥٦٧٨٩۰۱۲۳۴۵۶۷۸۹٫٬", "0123456789" * 2 + ".,", "\u061c\u200e\u200f\u202a\u202b\u202c"
)
MAX_TRACKED_LINKS = 10_000
COMPARED_TEXT_LENGTH = 200
COMPARED_LETTER_COUNT = 20
LINK_OR_MENTION = re.compile(r"https?://\S+|\ART\b|@\w+|&\w+;")


class TweetLinkRegistry:
    """Remembers the first text that had each recent tweet link. A link identifies only the rows with that text."""

    def __init__(self) -> None:
        self.texts_by_id: dict[str, str] = {}

    def claim_tweet_id(self, tweet_id: str, text: str) -> bool:
        """Return whether `text` is the first with a link to `tweet_id`, or a copy of it, which may be truncated."""
        if len(self.texts_by_id) >= MAX_TRACKED_LINKS:
            self.texts_by_id = dict(itertools.islice(self.texts_by_id.items(), MAX_TRACKED_LINKS // 2, None))
        text = text[:COMPARED_TEXT_LENGTH]
        first_text = self.texts_by_id.setdefault(tweet_id, text)
        return first_text == text or _extract_first_letters(first_text) == _extract_first_letters(text)


def _extract_first_letters(text: str) -> str:
    return "".join(filter(str.isalpha, LINK_OR_MENTION.sub("", text)))[:COMPARED_LETTER_COUNT]


def clean_post_id(post_id: str) -> str:
    """Return `post_id` without the characters that a spreadsheet, or a guard against one, added to an integer.

    Its digits become ASCII, unless it has other non-ASCII characters than those of a number.
    """
    if not post_id.isascii() and (ascii_id := post_id.translate(ASCII_NUMERALS)).isascii():
        post_id = ascii_id
    if GROUPED_INTEGER.fullmatch(post_id):
        return str(int(re.sub(r"\D", "", post_id)))
    match = SPREADSHEET_INTEGER.fullmatch(post_id) or GUARDED_INTEGER.fullmatch(post_id)
    return match[1] or match[2] if match else post_id


def resolve_post_url(url: str) -> str | None:
    """Return `url` as an HTTP link, completing that of a tweet, or None if it is not one."""
    if match := "/status" in url and PARTIAL_TWEET_LINK.match(url):
        return f"https://x.com/{match[1]}"
    return url if is_http_url(url) else None


def is_http_url(url: str) -> bool:
    """Return whether `url` has the HTTP or HTTPS scheme."""
    return url[:8].lower().startswith(("http://", "https://"))
