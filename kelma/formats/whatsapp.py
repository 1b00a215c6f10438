"""Read a WhatsApp chat export, from Android or iOS, in an English or Arabic locale."""

import itertools
import re
from collections.abc import Iterable, Iterator

from kelma.formats.columns import Problem, Row
from kelma.formats.decoding import DECODING_ERROR, format_line_location, has_undecodable_byte
from kelma.formats.limits import MAX_ROW_LENGTH

MARKS = "\u200e\u200f\u061c\u202a-\u202e\u2066-\u2069\ufeff"
DIRECTION_MARK = re.compile(f"[{MARKS}]")
GAP = rf"[\s{MARKS}]{{0,4}}"
MONTH_NAME = r"[^\W\d_]{3,9}"
DATE = (
    rf"\d{{1,4}}{GAP}[/.-]{GAP}\d\d?(?:{GAP}[/.-]{GAP}\d{{1,4}})?"
    rf"|(?:\d\d? {MONTH_NAME}|{MONTH_NAME} \d\d?)[,،]? \d{{4}}"
)
DAY_PERIOD = r"[AaPp]\.?\s?[Mm]\.?|[صم][ء-ي\u064b]{0,5}|in the (?:morning|afternoon|evening)|at night|noon|midnight"
TIME = rf"(?:[صم]{GAP})?\d\d?[:.]\d\d(?:[:.]\d\d)?(?:{GAP}(?:{DAY_PERIOD}))?"
# iOS puts the date in brackets, and Android follows it with a dash, as old iOS versions do with a colon.
# Text copied from the web app has the time first.
MESSAGE_START = re.compile(
    rf"{GAP}(?P<bracket>\[)?{GAP}(?:(?P<date>{DATE}){GAP}[,،]?{GAP}(?<!\d)(?P<time>{TIME})"
    rf"|(?P<first_time>{TIME})[,،]{GAP}(?P<last_date>{DATE})){GAP}(?(bracket)\]|[-–:])\s"
)
SENDER = re.compile(r'([^:"“«\n]{1,100}):(?:\s|$)')
# Android writes a group's events without a sender, but a group's name may have a colon.
GROUP_EVENT = re.compile(
    r"\b(?:changed (?:the|this) (?:group|subject)|created group)\b"
    r"|(?:تغيير|غيّ?رت?) (?:اسم|موضوع|وصف|الموضوع)|أنشأت? (?:ال)?مجموعة"
)
# What the app writes in place of a message, or on the first line of one with an attachment.
NOTICE = re.compile(
    r"<[^<>]*>|null|POLL:|استطلاع(?: رأي)?:|(?:live )?location(?: shared|: http.*)|الموقع(?: الجغرافي)?: http.*"
    r"|.{1,200} \((?:file attached|الملف مرفق|ملف مرفق)\)"
    r"|(?:.{1,200} • .{1,40} )?(?:image|video|audio|sticker|GIF|document|contact card|video note) omitted"
    r"|(?:.{1,200} • .{1,40} )?(?:تم استبعاد|لم يتم إدراج) (?:ال|جه|بطاقة|صورة|ملف|مقطع)\w*(?: \w+){0,2}"
    r"|(?:This message was deleted|You deleted this message|Waiting for this message)(?: by admin)?\.?"
    r"|(?:تم حذف|لقد حذفت|أنت حذفت|حذفت|لقد قمت بحذف|في انتظار) هذه الرسالة\.?"
    r"|Missed (?:group )?(?:voice|video) call.*|مكالمة (?:صوتية|فيديو)(?: جماعية)? (?:فائتة|لم يتم الرد).*"
    r"|Messages (?:and calls|to this \w+) are .{0,20}end-to-end encr.*|(?:إن )?الرسائل والمكالمات .{0,30}مشفرة.*",
    re.I,
)
# iOS writes a group's events as messages that start with a direction mark.
ARABIC_EVENT = re.compile(
    r"\b(?:أنشأ|أضاف|أضفت|تمت إضافت|أزال|أزلت|تمت إزالت|غادر|انضم|غير|تغير|تم تغيير|قام|مكالمة|أصبحت|ثبت)(?:ت|ك|\b)"
)
TRAILING_NOTICE = re.compile(
    rf"[{MARKS}]?<(?:This message was edited|تم تعديل هذه الرسالة|(?:attached|الم\u064f?رفق|مرفق): [^<>]{{1,200}})>\s*$"
    r"|\u200e(?:image|video|GIF|document) omitted\s*$|[\u200e\u200f]تم استبعاد \w{1,20}\s*$"
)
NAMED_MENTION = re.compile("@\u2068[^\u2068\u2069]{1,100}\u2069")
POLL_OPTION = re.compile(r"(?:OPTION|الخيار|خيار): ")
MAX_TITLE_LINES = 3


def is_whatsapp_chat(head: str) -> bool:
    """Return whether the text that starts with `head` is a chat export."""
    lines = [line for line in head.split("\n", 200)[:200] if line.strip()]
    starts = [MESSAGE_START.match(line) for line in lines]
    has_sender = any(start and SENDER.match(start.string, start.end()) for start in starts)
    return has_sender and bool(starts[0] or (any(starts[: MAX_TITLE_LINES + 1]) and sum(map(bool, starts)) > 1))


def read_whatsapp_rows(lines: Iterable[tuple[int, str]]) -> Iterator[Row | Problem]:
    """Yield a row for each message in the numbered `lines`, without notices and media placeholders."""
    for number, start, body in _split_messages(lines):
        sender = SENDER.match(body)
        sender = None if sender and GROUP_EVENT.search(sender[1]) else sender
        if has_undecodable_byte(body):
            yield Problem(format_line_location(number), DECODING_ERROR)
        elif sender and (text := _remove_notices(body[sender.end() :], is_ios=bool(start["bracket"]))):
            author = " ".join(DIRECTION_MARK.sub("", sender[1]).split()).removeprefix("~").strip()
            fields = {"text": text, "author": author, "date": _format_timestamp(start), "source": "whatsapp"}
            yield Row(format_line_location(number), fields, "chat")


def _split_messages(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, re.Match[str], str]]:
    """Yield the line number, timestamp and remaining text of each message, which may span `lines`."""
    first_number, start, parts, length = 0, None, [], 0
    for number, line in itertools.chain(lines, [(0, "")]):
        next_start = MESSAGE_START.match(line)
        if next_start or not number:
            if start:
                yield first_number, start, "".join(parts)
            first_number, start, parts, length = number, next_start, [line[next_start.end() if next_start else 0 :]], 0
        elif start and length < MAX_ROW_LENGTH // 16:  # far over the length at which a post is rejected
            parts.append(line)
            length += len(line)


def _remove_notices(text: str, is_ios: bool) -> str:
    """Return what the sender typed in the message `text`. A mention loses the contact's name."""
    first_line, _, other_lines = text.partition("\n")
    plain_line = re.sub("[\u064b-\u0652]", "", DIRECTION_MARK.sub("", first_line)).strip()
    is_marked = is_ios and text.startswith(("\u200e", "\u200f"))
    if NOTICE.fullmatch(plain_line[:500]):
        text = "".join(
            line for line in other_lines.splitlines(True) if not POLL_OPTION.match(line.lstrip("\u200e\u200f"))
        )
    elif is_marked and (text[0] == "\u200e" or ARABIC_EVENT.search(plain_line)):
        return ""
    return NAMED_MENTION.sub("@user", TRAILING_NOTICE.sub("", text)).strip()


def _format_timestamp(start: re.Match[str]) -> str:
    """Return the date and time in `start` for `parse_date`. Arabic locales never put the month first."""
    date = start["date"] or start["last_date"]
    numbers = re.findall(r"\d+", date)
    time = re.sub(r"(?<=\d)\.(?=\d)", ":", DIRECTION_MARK.sub("", start["time"] or start["first_time"]))
    time = re.sub(r"(?<=[AaPp])\.?\s?([Mm])\.?", r"\1", time)
    time = re.sub(r"^([صم])\s*(.*)", r"\2 \1", time)
    time = re.sub(r"in the morning|midnight|(?:(?<=^12:\d\d)|(?<=^[1-5]:\d\d))\sat night", " AM", time)
    time = re.sub(r"in the \w+|at night|noon", "PM", time)
    if re.search(MONTH_NAME, date):
        return f"{date} {time}"
    if len(numbers) == 3 and len(numbers[0]) < 4 and re.search("[،صم٠-٩]", start[0]) and int(numbers[1]) <= 12:
        numbers = [str(int(numbers[2]) % 2000 + 2000), numbers[1], numbers[0]]
    return f"{'/'.join(numbers)} {time}"
