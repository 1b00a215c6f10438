"""Read XML. No DTD and no entity is ever fetched."""

import itertools
from collections.abc import Iterator
from typing import IO, Any

from lxml import etree

from kelma.errors import KelmaError, Message
from kelma.formats.archives import InputFile
from kelma.formats.column_content import find_text_columns
from kelma.formats.column_names import REPLY_KEYS, normalize_dotted_name
from kelma.formats.columns import ColumnSpec, Row
from kelma.formats.decoding import format_line_location, open_text
from kelma.formats.limits import MAX_ROW_LENGTH, MAX_XML_ATTRIBUTES, MAX_XML_NODES

SAMPLE_SIZE_ELEMENTS = 1000
RECORD_TOO_LARGE = Message(
    "It has a record of over {bytes:,} bytes, {elements:,} elements or {attributes:,} attributes.",
    bytes=MAX_ROW_LENGTH,
    elements=MAX_XML_NODES,
    attributes=MAX_XML_ATTRIBUTES,
)


def read_xml_rows(file: InputFile, columns: ColumnSpec, encoding: str | None) -> Iterator[Row]:
    """Yield a row for each element of `file` that has the main column as a child, an attribute or its own text."""
    with open_text(file, encoding) if encoding else file.open() as stream:
        tag = _detect_row_tag(BoundedXmlParser(stream, encoding), columns)
    with open_text(file, encoding) if encoding else file.open() as stream:
        parser = BoundedXmlParser(stream, encoding)
        # Parent of the previous row. Its other children are rows too if they have the main column: <post>, <reply>.
        row_parent = None
        for element in parser if tag else ():
            is_sibling = row_parent is not None and element.getparent() is row_parent
            if element.tag == tag or (is_sibling and _has_main_column(element, columns)):
                row_parent = element.getparent()
                yield Row(format_line_location(element.sourceline), _extract_fields(element, columns))
                parser.discard_row(element)


def _detect_row_tag(parser: "BoundedXmlParser", columns: ColumnSpec) -> str | None:
    """Return the tag of the row elements, from the first elements of `parser`, or None for an empty document."""
    sample = list(itertools.islice(parser, SAMPLE_SIZE_ELEMENTS))
    for element in sample:
        parent = element.getparent()
        if (
            columns.main_role in columns.match_names([_get_local_name(element.tag)])
            and "".join(element.itertext()).strip()
        ):
            is_only_one = parent is not None and len(parent.findall(element.tag)) == 1
            is_column = is_only_one and (parent.getparent() is not None or len(parent) > 1)
            return str(parent.tag if is_column else element.tag)
        if columns.main_role in columns.match_names(map(_get_local_name, element.attrib)):
            return str(element.tag)
    if columns.infers_main_column and not columns.overrides and (tag := _infer_row_tag(sample)):
        return tag
    if len(sample) > 1:
        raise KelmaError(
            columns.format_missing_error(
                columns.main_role, dict.fromkeys(_get_local_name(element.tag) for element in sample)
            )
        )
    return None


def _infer_row_tag(sample: list[Any]) -> str | None:
    """Return the tag of the elements in `sample` that have Arabic prose as an attribute, a child or their own text."""
    values: dict[tuple[str, str], list[str]] = {}  # by row tag and column name
    for element in sample:
        parent = element.getparent()
        is_column = parent is not None and parent.getparent() is not None and len(parent.findall(element.tag)) == 1
        values.setdefault((parent.tag if is_column else element.tag, element.tag), []).append(element.text or "")
        for name, value in element.attrib.items():
            values.setdefault((element.tag, name), []).append(value)
    return next((tag for tag, _ in find_text_columns(values)), None)


def _has_main_column(element: Any, columns: ColumnSpec) -> bool:
    """Return whether an attribute or a child of `element` matches the main role of `columns`."""
    return columns.main_role in columns.match_names(
        map(_get_local_name, [*element.attrib, *(child.tag for child in element)])
    )


def _extract_fields(element: Any, columns: ColumnSpec) -> dict[str, Any]:
    """Return the attributes and children of `element` by local name, recursing into nested elements."""
    fields: dict[str, Any] = {_get_local_name(name): value for name, value in element.attrib.items()}
    for child in element:
        if len(child) and normalize_dotted_name(_get_local_name(child.tag)) in REPLY_KEYS:
            fields.setdefault(_get_local_name(child.tag), [_extract_fields(reply, columns) for reply in child])
            continue
        is_text = columns.main_role in columns.match_names([_get_local_name(child.tag)]) or not (
            len(child) or child.text is None
        )
        fields.setdefault(
            _get_local_name(child.tag), _extract_text(child) if is_text else _extract_fields(child, columns) or None
        )
    if columns.main_role not in columns.match_names(fields) and (element.text or "").strip():
        fields[_get_local_name(element.tag)] = _extract_text(element)
    return fields


def _extract_text(element: Any) -> str:
    """Return all the text in `element`, with a newline for each <br>."""
    for line_break in element.iter("{*}br"):
        line_break.text = "\n"
    return "".join(element.itertext())


def _get_local_name(tag: str) -> str:
    """Return `tag` without its namespace."""
    return tag.rpartition("}")[2]


class BoundedXmlParser:
    """Yields each element at its end tag. libxml2 itself rejects entity expansion attacks and nesting over 256 deep."""

    def __init__(self, stream: IO[Any], encoding: str | None) -> None:
        """Wrap `stream`, which is text if `encoding` is given.

        Text is passed to libxml2 as UTF-8, because it lacks many of Python's codecs.
        """
        self.stream, self.encoding, self.record_bytes = stream, encoding and "utf-8", 0
        self.element_count = self.retained_count = 0

    def __iter__(self) -> Iterator[Any]:
        parser_options = {
            "resolve_entities": "internal",
            "no_network": True,
            "remove_comments": True,
            "remove_pis": True,
        }
        try:
            for _, element in etree.iterparse(self, encoding=self.encoding, **parser_options):
                self.element_count += 1
                if self.element_count > MAX_XML_NODES or len(element.attrib) > MAX_XML_ATTRIBUTES:
                    raise KelmaError(RECORD_TOO_LARGE)
                yield element
        except etree.XMLSyntaxError as error:
            raise KelmaError(
                Message("It is not valid XML: {reason}. The rest was not read.", reason=error.msg)
            ) from error

    def read(self, size: int) -> bytes:
        """Return up to `size` units of the stream as bytes, for lxml. Raises KelmaError if the record is too large."""
        self.record_bytes += size
        if self.record_bytes > MAX_ROW_LENGTH:
            raise KelmaError(RECORD_TOO_LARGE)
        data = self.stream.read(size)
        return data.encode(errors="surrogateescape") if isinstance(data, str) else data

    def discard_row(self, element: Any) -> None:
        """Free the row `element` and every element before it, and reset the per-record counters."""
        self.record_bytes = 0
        element.clear(keep_tail=True)
        if next(element.iterancestors(element.tag), None) is not None:
            # A reply nested in a post that is still being parsed. Its empty element remains, and counts towards that
            # post.
            self.element_count = self.retained_count = self.retained_count + 1
            return
        self.element_count = self.retained_count = 0
        for node in (element, *element.iterancestors()):
            while node.getprevious() is not None:
                del node.getparent()[0]
