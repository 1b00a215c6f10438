"""Redact handles, email addresses, profile links and phone numbers from published text."""

import re
from urllib.parse import quote, unquote

from kelma.formats.post_ids import TWEET_LINK

# A link to one of these, or to a subdomain, usually names an account.
PROFILE_DOMAINS = """
    twitter.com x.com nitter.net facebook.com fb.com fb.me fb.watch m.me messenger.com instagram.com instagr.am ig.me
    threads.net threads.com tiktok.com t.me telegram.me telegram.dog wa.me wa.link whatsapp.com bsky.app youtube.com
    linkedin.com lnkd.in snapchat.com reddit.com pinterest.com pin.it twitch.tv kick.com discord.gg discord.com vk.com
    soundcloud.com github.com medium.com quora.com kwai.com likee.video signal.me linktr.ee about.me behance.net
    ask.fm curiouscat.me curiouscat.live tellonym.me ngl.link paypal.me patreon.com ipn.eg
    fxtwitter.com vxtwitter.com fixupx.com xcancel.com
""".split()  # noqa: SIM905
# On these, the subdomain is the account.
ACCOUNT_DOMAINS = "bsky.social t.me tumblr.com blogspot.com wordpress.com substack.com github.io sarahah.com".split()  # noqa: SIM905

# Every repetition is bounded or ends its match, so that a search takes linear time.
HOST_LABEL = r"(?:[a-z0-9-]{1,63}+\.)"
DIRECTION_MARKS = r"[\u061c\u200b-\u200f\u202a-\u202e\u2066-\u2069]{0,3}"
PROFILE_LINK = (
    rf"(?<![A-Za-z0-9])(?=[a-z0-9])(?:(?:tg|whatsapp|viber|fb|instagram)://\S+|(?:https?://)?(?:"
    rf"{HOST_LABEL}{{0,3}}(?:{'|'.join(map(re.escape, PROFILE_DOMAINS))})\.?{DIRECTION_MARKS}"
    rf"(?::\d{{1,5}})?(?:[/?]|#!)\S+|"
    rf"{HOST_LABEL}{{1,3}}(?:{'|'.join(map(re.escape, ACCOUNT_DOMAINS))})(?![a-z0-9])(?:[/?]\S*)?))"
)
DIGIT = r"[\d⁰¹²³⁴-⁹₀-₉①-⑨⓪⓿❶-❾➀-➈➊-➒]"
SEPARATOR = r"[ \t\u00a0\u0640\u061c\u2000-\u2015\u202a-\u202f\u2060-\u2069\u20e3\u2212\ufe0f\ufeff.()/\\_*|~·•-]"
YEAR = r"(?:19|20|١٩|٢٠|۱۹|۲۰|14|١٤)\d\d"
DATE = rf"(?:{YEAR}[./-]\d\d?[./-]\d\d?|\d\d?[./-]\d\d?[./-]{YEAR}|{YEAR} ?[/-] ?{YEAR})"
# Eleven digits with a mobile prefix are a phone number, whatever separates them.
ANY_SEPARATOR = r"(?:[\W_\u0640]{0,6})"
MOBILE_PREFIX = r"(?:(?<!\d)|\+[2٢۲２])[0٠۰０]"  # the trunk prefix, or Egypt's country code
MOBILE_NUMBER = rf"{MOBILE_PREFIX}{ANY_SEPARATOR}[1١۱１](?:{ANY_SEPARATOR}\d){{9}}(?:{SEPARATOR}{{0,3}}\d)*+"
PERSONAL_DATA = re.compile(
    rf"(?P<URL>{PROFILE_LINK})"
    r"|(?P<EMAIL>(?<![A-Za-z0-9._+-])[A-Za-z0-9._+-]++@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+)"
    r"|(?P<USER>[@＠]\w+(?:\.[A-Za-z0-9_-]+)*)"
    rf"|(?P<date>(?<!\d){DATE}(?:[ -]{{1,3}}{DATE})?(?![ ./-]?\d{{3}}|[./-]?\d))"
    rf"|(?P<PHONE>{MOBILE_NUMBER}|\+?\(?{DIGIT}(?:{SEPARATOR}{{0,3}}{DIGIT}){{7,}})",
    re.I,
)
ACCOUNT_LINK = re.compile(rf"/@|{PROFILE_LINK}", re.I)
# The forms in which those sites link to a post without its account's name.
ANONYMOUS_POST_LINK = re.compile(
    r"https?://(?:www\.|m\.)?(?:bsky\.app/profile/did:|youtube\.com/(?:watch\?(?!.*channel=)|shorts/)"
    r"|instagram\.com/(?:p|reel)/|facebook\.com/(?:\d+_\d+|reel/|watch/?\?|groups/[^/]+/(?:posts|permalink)/)"
    r"|reddit\.com/r/(?!u_))"
)
WEB_URL = re.compile(r"https?://[^\s/\x00-\x1f\x7f-\x9f][^\x00-\x1f\x7f-\x9f]*", re.I | re.A)
MASKS = {"URL": "<URL>", "EMAIL": "<EMAIL>", "USER": "@USER", "PHONE": "<PHONE>"}


def mask_personal_data(text: str) -> str:
    """Return `text` with profile links, email addresses, handles and phone numbers replaced by `MASKS`.

    A phone number is eight or more digits, in any script, that are not a date.
    """
    return PERSONAL_DATA.sub(lambda match: MASKS.get(match.lastgroup or "", match[0]), text)


def find_masked_offsets(text: str) -> set[int]:
    """Return the offsets of the characters in `text` that `mask_personal_data` replaces."""
    return {
        offset for match in PERSONAL_DATA.finditer(text) if match.lastgroup in MASKS for offset in range(*match.span())
    }


def anonymize_url(url: str | None, author: str | None) -> str | None:
    """Return `url` in a form that identifies no account, or None if it contains a handle or the name of `author`.

    A link to a tweet is rewritten to X's anonymous form.
    """
    if tweet_match := TWEET_LINK.match(url or ""):
        return f"https://x.com/i/status/{tweet_match[1]}"
    decoded_url = unquote(url or "").casefold()
    has_author_name = author and author.casefold().lstrip("@") in re.split(r"[/?&=#@]", decoded_url)
    has_account_name = ACCOUNT_LINK.search(decoded_url) and not ANONYMOUS_POST_LINK.match(decoded_url)
    return None if has_author_name or has_account_name else filter_web_url(url)


def filter_web_url(url: str | None) -> str | None:
    """Return `url` if it is an HTTP or HTTPS link, or else None: a scheme such as `javascript:` can run code."""
    return url if url and WEB_URL.fullmatch(url) else None


def encode_web_url(url: str | None) -> str | None:
    """Return `url` percent-encoded, without quotation marks or backslashes, or None if it is not HTTP or HTTPS."""
    return quote(url, safe=":/?#@!$&'()*+,;=%") if url and filter_web_url(url) else None
