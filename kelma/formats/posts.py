"""Read posts from any file."""

import functools
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from kelma.errors import KelmaError, Message
from kelma.formats.archives import InputFile
from kelma.formats.authors import extract_author, extract_standard_author
from kelma.formats.column_inference import Inference
from kelma.formats.column_names import STANDARD_ALIASES
from kelma.formats.columns import ColumnSpec, Problem, Row, format_scalar, normalize_name, normalize_text
from kelma.formats.dates import AmbiguousDateError, DateOrder, infer_date_order, join_date_parts, parse_date
from kelma.formats.parse_diagnostics import ReadingNotes
from kelma.formats.platforms import is_tweet_id
from kelma.formats.post_ids import (
    TWEET_LINK,
    UNIQUE_ID,
    TweetLinkRegistry,
    clean_post_id,
    is_http_url,
    resolve_post_url,
)
from kelma.formats.post_records import PostRecord, iter_post_records
from kelma.formats.rows import read_members, read_rows
from kelma.formats.text_repair import join_text_segments, remove_html, repair_encoding, restore_line_breaks
from kelma.records import FILE_SOURCE, Post

TWEET_COLUMN_NAMES = (
    "tweet, tweets, tweet_id, tweet_text, tweet_date, tweet_url, id_str, retweet_count, "
    "التغريدة, التغريدات, نص التغريدة, معرف التغريدة, رقم التغريدة, تويتة"
)
TWEET_COLUMN_KEYS = {normalize_name(name) for name in TWEET_COLUMN_NAMES.split(", ")}
SOURCE_NAME = re.compile(r"\A[\w .-]{1,64}\Z")  # a `source` column may instead contain links or HTML
# An id that is not unique across files is stored as `ID~HASH`, with this many hexadecimal digits.
HASH_LENGTH = 24
HASHED_ID = re.compile(rf"(.*)~[0-9a-f]{{{HASH_LENGTH}}}")


@dataclass(frozen=True)
class ReadOptions:
    """User-specified options for reading a file of posts."""

    columns: Mapping[str, str] = field(default_factory=dict)  # column name, path or number, by Post field
    source: str | None = None
    date: datetime | None = None  # default for rows without a date
    date_order: DateOrder | None = None
    encoding: str | None = None
    private_chats: bool = False  # also read the private chats of a whole-account export


@dataclass(slots=True)
class ParsedPost:
    """A post with the file name and record that it was read from."""

    post: Post
    file: str
    record: PostRecord
    has_unique_id: bool  # False for a row number or a rounded id, which another post may have too
    # What the content hash covers, where that is not `post`: the columns with standard names, as they were written.
    # So finding more columns, or cleaning a text, changes no id.
    hashed_content: Post | None = None


def read_posts(
    file: InputFile, options: ReadOptions, report_note: Callable[[str], object] = lambda note: None
) -> Iterator[ParsedPost | Problem]:
    """Return the posts and problems in `file`, which may be an archive, read with `options`.

    `report_note` is called with each message on how the file was understood.
    """
    return read_members(file, lambda member: iter(PostReader(member, options, ReadingNotes(member.name, report_note))))


class PostReader:
    """Reads the posts of one unpacked file."""

    def __init__(self, file: InputFile, options: ReadOptions, notes: ReadingNotes) -> None:
        self.file, self.options, self.notes = file, options, notes
        self.columns = ColumnSpec(STANDARD_ALIASES, options.columns, "--text-column", infers_main_column=True)
        self.link_registry, self.has_shared_links = TweetLinkRegistry(), False

    def __iter__(self) -> Iterator[ParsedPost | Problem]:
        """Yield the posts and problems. An ambiguous date raises KelmaError, which ends the file."""
        try:
            for record in self._iter_records(self.notes):
                if isinstance(record, Problem):
                    yield record
                    continue
                try:
                    parsed = self._parse_record(record)
                except AmbiguousDateError as error:
                    raise KelmaError(
                        Message(
                            "At {place}, {error} Say which with {option}.",
                            place=record.row.location,
                            error=str(error),
                            option="--date-order dmy or mdy",
                        )
                    ) from error
                except KelmaError as error:
                    yield Problem(record.row.location, str(error))
                else:
                    yield parsed
        finally:
            self.notes.report_counts()

    def _iter_records(self, notes: ReadingNotes) -> Iterator[PostRecord | Problem]:
        def iter_rows() -> Iterator[Row | Problem]:
            for row in read_rows(self.file, self.columns, self.options.encoding, notes.record_ambiguous_quotes):
                if isinstance(row, Row) and row.is_private and not self.options.private_chats:
                    notes.private_count += 1
                else:
                    yield row

        def apply_inference(inference: Inference) -> None:
            notes.report_columns(inference)
            if notes is self.notes:  # not while the file is reread for its date order
                self.has_shared_links = inference.has_shared_links

        return iter_post_records(iter_rows(), self.columns, apply_inference, notes.record_annotator_comments)

    @functools.cached_property
    def _file_date_order(self) -> DateOrder | None:
        """Reread the file, and return the date order of its unambiguous dates, or None unless they all agree."""
        records = self._iter_records(ReadingNotes(self.file.name, lambda note: None))
        dates = (record.values.get("created_at") for record in records if isinstance(record, PostRecord))
        date_orders = set(map(infer_date_order, dates)) - {None}
        return date_orders.pop() if len(date_orders) == 1 else None

    def _parse_record(self, record: PostRecord) -> ParsedPost:
        """Return the post of `record`. Raises KelmaError if it has no readable text."""
        values, mapping = record.values, record.mapping
        written_text, text = _extract_text(record)
        author = extract_author(values["author"]) if "author" in values else None
        created_at = self._parse_record_date(record) if "created_at" in values else None
        written_url = format_scalar(values["url"]) if "url" in values else None
        url = resolve_post_url(written_url) if written_url else None
        standard_values, hashed_content = values, None
        if mapping is None or record.row.kind == "chat":
            self.notes.report_platform(values["source"])
        elif mapping.standard_paths is not None:
            if mapping.has_nonstandard_fields:
                standard_values = mapping.standard_mapping.extract_values(record.fields)
                written_url = format_scalar(standard_values.get("url"))
            is_rewritten = text != written_text or author != values.get("author") or url != written_url
            if is_rewritten or standard_values is not values:
                hashed_content = self._build_hashed_content(written_text, standard_values, values, created_at)
        post_id, source, has_unique_id = self._identify_post(record, text, url, written_url)
        post = Post(text, post_id, author, created_at, source, url)
        return ParsedPost(post, self.file.name, record, has_unique_id, hashed_content)

    def _build_hashed_content(
        self, text: str, standard_values: Mapping[str, Any], values: Mapping[str, Any], created_at: datetime | None
    ) -> Post:
        """Return a post of `text` and `standard_values`. `created_at` is the parsed date of `values`."""
        standard_date, url = standard_values.get("created_at"), format_scalar(standard_values.get("url"))
        if standard_date is not values.get("created_at") or "time" in values:
            try:
                created_at = None if standard_date is None else self._parse_date(standard_date)
            except KelmaError:
                created_at = None
        author = extract_standard_author(standard_values.get("author"))
        return Post(text, None, author, created_at, url=url if url and is_http_url(url) else None)

    def _parse_record_date(self, record: PostRecord) -> datetime | None:
        """Return the date of `record`, or note why it is unreadable and return None."""
        value = record.values["created_at"]
        if "time" in record.values:
            value = join_date_parts(value, record.values["time"], record.values.get("time_zone"))
        try:
            return None if value is None or value == "" else self._parse_date(value)
        except KelmaError as error:
            # An ambiguous date ends the file, unless its column was only inferred to be the date.
            standard_paths = record.mapping.standard_paths if record.mapping else None
            if isinstance(error, AmbiguousDateError) and (standard_paths is None or "created_at" in standard_paths):
                raise
            self.notes.record_unreadable_date(record.row.location, error)
            return None

    def _parse_date(self, value: Any) -> datetime | None:
        try:
            return parse_date(value, self.options.date_order)
        except AmbiguousDateError:
            return parse_date(value, self._file_date_order)

    def _identify_post(
        self, record: PostRecord, text: str, url: str | None, written_url: str | None
    ) -> tuple[str | None, str, bool]:
        """Return the id and source of `record`, and whether that id is unique across files.

        `url` supplies a tweet's id if the record has no unique one, unless a row with another `text` shares it.
        Otherwise only `written_url` is considered.
        """
        raw_id, source = record.values.get("id"), self.options.source
        if type(raw_id) is str and raw_id.isascii() and raw_id.isdecimal():
            post_id: str | None = raw_id
        elif post_id := format_scalar(raw_id):
            post_id = clean_post_id(post_id)
        if not source and "source" in record.values:
            source_cell = format_scalar(record.values["source"])
            source = source_cell if source_cell and SOURCE_NAME.match(source_cell) else None
        is_unique = bool(post_id and UNIQUE_ID.match(post_id))
        # A table of tweets has the same ids as X's own files. Its `source` column, if any, names the app.
        link = written_url if is_unique else url
        if link and (match := TWEET_LINK.match(link)):
            tweet_id = match[1] if link.isascii() else clean_post_id(match[1])
            if post_id == tweet_id or (not is_unique and self._claim_tweet_id(tweet_id, text)):
                return tweet_id, "x", True
        if is_unique and not link:
            is_from_x = "twitter" in source.lower() if source else _has_tweet_column(tuple(record.fields))
            source = "x" if is_from_x and is_tweet_id(post_id or "") else source
        return post_id, source or FILE_SOURCE, is_unique and not isinstance(raw_id, float)

    def _claim_tweet_id(self, tweet_id: str, text: str) -> bool:
        """Return whether the post with `text` is the tweet that it links to, and count it if it is not."""
        is_own_link = not self.has_shared_links and self.link_registry.claim_tweet_id(tweet_id, text)
        self.notes.shared_link_count += not is_own_link
        return is_own_link


def _extract_text(record: PostRecord) -> tuple[str, str]:
    """Return the text of `record` as it was written, and without markup. Raises KelmaError if there is none."""
    value, kind = record.values.get("text"), record.row.kind
    text = written_text = normalize_text(repair_encoding(value)) if isinstance(value, str) else format_scalar(value)
    if text is None and isinstance(value, dict | list):
        raise KelmaError(Message("Its text is a list or an object, and should be text."))
    if text and kind == "cells" and text.startswith('{"'):
        text = normalize_text(join_text_segments(text))
    if text and kind != "chat" and ("&" in text or "<" in text or "\\" in text or "[" in text):
        text = restore_line_breaks(text) if kind != "record" else text
        # A platform's own JSON has a known escaping, which `platforms` has undone. A table may have added to it.
        text = normalize_text(remove_html(text, kind == "cells") if record.mapping or kind == "cells" else text)
    if not text or not written_text:
        raise KelmaError(Message("Its text is empty."))
    return written_text, text


@functools.lru_cache(maxsize=256)
def _has_tweet_column(column_names: tuple[str, ...]) -> bool:
    """Return whether `column_names` show that the rows are tweets. Other platforms have ids of the same length."""
    return not TWEET_COLUMN_KEYS.isdisjoint(map(normalize_name, column_names))
