"""Undo what tools do to a post's text: wrong decoding, escapes, written line breaks and HTML."""

import contextlib
import html
import json
import re

from lxml import etree
from lxml import html as lxml_html

from kelma.errors import KelmaError, Message

ARABIC_LETTER = re.compile("[ء-ي]")
# Two fast searches that find every text which `repair_encoding` could change.
SUSPECT_CHARACTER = re.compile("[\\\\<?\xa1-\xff\ufffd]")
SUSPECT_LETTERS = re.compile("[طظ].[طظ]")

ARABIC_ESCAPE = re.compile(r"\\u06|\\xd[89]|<U\+[0-9A-F]{4}|<d[89]><", re.I)
STRING_LITERAL = re.compile(r"""[bu]?(['"])(.*)\1""", re.S)
ESCAPE = re.compile(
    r"""(?P<bytes>(?:\\x[0-9a-f]{2}|<[89a-f][0-9a-f]>)++)|\\(?P<character>[\\'"/nrt])"""
    r"|(?:\\u|\\U(?=000)|<U\+)(?P<code>(?<=U)[0-9a-f]{8}|(?<=\+)[0-9a-fA-F]{4,8}>|[0-9a-fA-F]{4})"
)
CONTROL_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
# The lead bytes of Arabic in UTF-8, as Windows-1252, Mac Roman and code page 437 show them, or garbled twice.
UTF8_AS_WESTERN = re.compile("(?:[ØÙÿŸ╪┘][^\x00-\x3e\x40-\x7e]){2}|Ã[˜™\x98\x99][ÂÃâ]")
UTF8_AS_ARABIC = re.compile("[طظ][\xa0-\xbf\u0152-\u02c6\u2000-\u2122،؛؟\u0679-\u06d2]")
ARABIC_AS_WESTERN = re.compile("[Á-í]{3}")
LOST_WORD = re.compile("(?<![?\ufffd])[?\ufffd]{2,}+")
GARBLED_TEXT = Message(
    "Its text is garbled: UTF-8 was opened in another encoding, and some bytes were lost. Use the original file."
)
LOST_TEXT = Message(
    "Its text is garbled: its letters were saved as question marks. Save the original file again as UTF-8."
)

WRITTEN_LINE_BREAK = re.compile(r"(?:\\r)?\\n|(?:<CR>)?<LF>|\[NEWLINE\]")
WINDOWS_PATH = re.compile(r"\b[A-Za-z]:\\(?!n\W|n[^\x00-\x7f])")
HTML_TAG = re.compile(r"<br ?/?>|<(?:a|img|span|div|p) [\w-]{1,20}=|</(?:p|div|span)>", re.I)
INLINE_END_TAG = re.compile(r"</(?:b|i|u|s|em|strong|del)>", re.I)
HTML_ENTITY = re.compile(r"&(?:[A-Za-z][A-Za-z0-9]{1,10}|#\d{1,7}|#[xX][0-9A-Fa-f]{1,6});")
MAX_ESCAPE_DEPTH = 5


def repair_encoding(text: str) -> str:
    """Return `text` with escaped or wrongly decoded Arabic restored. Raises KelmaError if its letters are lost."""
    if text.count("ط") + text.count("ظ") > 1 and SUSPECT_LETTERS.search(text):
        text = _repair_utf8_as_arabic(text)
    if not SUSPECT_CHARACTER.search(text):
        return text
    if ARABIC_ESCAPE.search(text):
        text = _decode_escapes(text)
    if UTF8_AS_WESTERN.search(text):
        import ftfy  # slow to import

        text = ftfy.fix_encoding(text)
        if UTF8_AS_WESTERN.search(text) or text.count("\ufffd") > 1:
            raise KelmaError(GARBLED_TEXT)
    elif not ARABIC_LETTER.search(text):
        length = len("".join(text.split()))
        if ARABIC_AS_WESTERN.search(text) and 3 * len(re.findall("[Á-í]", text)) > length:
            with contextlib.suppress(UnicodeError):
                return text.encode("cp1252").decode("cp1256")
        lost_words = LOST_WORD.findall(text)
        if len(lost_words) > 2 and 2 * sum(map(len, lost_words)) > length:
            raise KelmaError(LOST_TEXT)
    return text


def _repair_utf8_as_arabic(text: str) -> str:
    """Return `text` decoded again if it is UTF-8 that was read as Windows-1256, which ftfy does not detect."""
    pair_count = len(UTF8_AS_ARABIC.findall(text))
    if pair_count < 2 or 3 * (text.count("ط") + text.count("ظ")) < len(ARABIC_LETTER.findall(text)):
        return text
    repaired = text.encode("cp1256", "replace").decode(errors="replace")
    if "\ufffd" not in repaired.rstrip().removesuffix("\ufffd"):  # A length limit may have split the last letter.
        return repaired
    if pair_count > 3:
        raise KelmaError(GARBLED_TEXT)
    return text


def _decode_escapes(text: str) -> str:
    """Return `text` with the escapes of Python, JSON and R decoded, and without the quotes of a string literal."""

    def decode_escape(match: re.Match[str]) -> str:
        if match["bytes"]:
            return bytes.fromhex(re.sub(r"\\x|[<>]", "", match["bytes"])).decode(errors="replace")
        if match["code"]:
            return chr(min(int(match["code"].rstrip(">"), 16), 0x10FFFF))
        return CONTROL_ESCAPES.get(match["character"], match["character"])

    literal = STRING_LITERAL.fullmatch(text.strip())
    decoded = ESCAPE.sub(decode_escape, literal[2] if literal and text.isascii() else text)
    return decoded.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # joins surrogate pairs


def restore_line_breaks(text: str) -> str:
    r"""Return `text` with a line break for each written `\n` or `<LF>`, unless it has real ones."""
    return text if "\n" in text or WINDOWS_PATH.search(text) else WRITTEN_LINE_BREAK.sub("\n", text)


def join_text_segments(text: str) -> str:
    """Return the text of the JSON segments in `text`, as Google Takeout writes a comment, or else `text` itself."""
    with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
        segments = json.loads(f"[{text}]")
        return "".join(segment["text"] for segment in segments[0].get("takeoutSegments", segments))
    return text


def remove_html(text: str, is_cell: bool) -> str:
    """Return `text` without HTML tags and entities, which each tool that handled it may have escaped again.

    A tag such as <b> alone is taken as typed by the author, unless it is unescaped and in a table (`is_cell`).
    """
    for depth in range(MAX_ESCAPE_DEPTH):
        previous_text, text = text, _remove_html_layer(text, is_cell and not depth)
        if text == previous_text or not ("&" in text or "<" in text):
            break
    return text


def _remove_html_layer(text: str, is_cell: bool) -> str:
    if HTML_TAG.search(text) or (is_cell and INLINE_END_TAG.search(text)):
        with contextlib.suppress(etree.LxmlError, ValueError, AssertionError):
            # A bare ampersand is escaped, since the parser would read the `&copy=1` of a link as an entity.
            root = lxml_html.fragment_fromstring(re.sub(r"&(?![#\w]{2,11};)", "&amp;", text), create_parent="div")
            for element in root.iterdescendants("br", "p", "div", "li"):
                element.tail = "\n" + (element.tail or "").removeprefix("\n")
            return str(root.text_content())
    return HTML_ENTITY.sub(_decode_entity, text)


def _decode_entity(match: re.Match[str]) -> str:
    """Return the character of the entity in `match`, or the match itself if only a prefix of it is an entity."""
    decoded = html.unescape(match[0])
    return decoded if len(decoded) <= 2 else match[0]
