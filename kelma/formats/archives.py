"""Expand directories, archives and compressed files into the files that contain rows."""

import bz2
import contextlib
import functools
import gzip
import io
import lzma
import re
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import IO, Any

from kelma.errors import KelmaError, Message
from kelma.formats.limits import EXPANSION_ALLOWANCE_BYTES, MAX_ARCHIVE_DEPTH, MAX_EXPANSION_RATIO, MAX_NESTED_MEMBERS

# Of the scripts in an X archive, only the tweets match: the others contain private messages and likes. XLS and ODS are
# unsupported, but match so that they are reported instead of silently skipped.
EXTENSIONS = "jsonl?|ndjson|csv|tsv|tab|xlsx|xlsm|xls|ods|xml|txt|parquet|zip|tar|tgz|tbz2|txz"
COMPRESSION_SUFFIX = re.compile(r"\.(gz|bz2|xz)$", re.I)
SUPPORTED_NAME = re.compile(rf"(.*\.({EXTENSIONS})|tweets?(-part\d+)?\.js)(\.(gz|bz2|xz))?", re.I)
IGNORED_NAME = re.compile(r"\.|~\$|__MACOSX$|(readme|licen[cs]e)\.txt$", re.I)
# The directories of a Facebook or Instagram account export. Only its posts, comments and chats are read.
META_DIRECTORY = re.compile(
    r"(?:^|/)(?:your_(?:facebook|instagram)_activity|your_activity_across_facebook|messages/inbox)/"
)
META_POSTS_NAME = re.compile(r"(?:your_posts|posts_\d|(?:post_|reels_|your_)?comments|group_posts|threads_and).*\.json")
META_CHAT_PATH = re.compile(r"(?:^|/)messages/[^/]++/[^/]++/message_\d+\.json$")
CORRUPTION_ERRORS = (
    OSError,
    EOFError,
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    NotImplementedError,
)
DOCUMENT_PARTS = {"[Content_Types].xml", "mimetype"}  # Word and OpenDocument files are zip files too
UNSUPPORTED_FORMAT = Message("It is not a kind of file that kelma reads. Save it as CSV, XLSX, JSON or text.")
EXPANSION_TOO_LARGE = Message(
    "It unpacks to over {limit} times its size. If you trust it, unpack it first.", limit=MAX_EXPANSION_RATIO
)
PRIVATE_CHATS_LEFT_OUT = Message("Private chats were left out. Include them with {option}.", option="--private-chats")
# zipfile decompresses bzip2 and LZMA without a limit, whatever size a member declares.
BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
MEMBER_SIGNATURE = b"PK\x01\x02"
ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
# The compression level, and then the marker of a block or, in an empty file, of the end.
BZIP2_SIGNATURES = tuple(b"BZh%d%b" % (level, marker) for level in range(1, 10) for marker in (b"1AY&SY", b"\x17rE8P"))
DECOMPRESSORS: dict[tuple[bytes, ...], Callable[[IO[bytes]], Any]] = {
    (b"\x1f\x8b",): gzip.open,
    BZIP2_SIGNATURES: bz2.open,
    (b"\xfd7zXZ\x00",): lzma.open,
}
TAR_SIGNATURES, TAR_SIGNATURE_OFFSET = (b"ustar\x00", b"ustar  \x00"), 257
MAX_TAR_HEADER_BYTES = 2**13  # of a long name or an extended header, which tarfile reads whole
MAX_TAR_GLOBAL_HEADERS = 20  # tarfile copies them to every member
TOO_MANY_MEMBERS = Message("It holds over {limit:,} files. Unpack it first.", limit=MAX_NESTED_MEMBERS)


@dataclass(frozen=True)
class InputFile:
    """A named byte stream that can be opened more than once, on disk or inside an archive."""

    name: str
    open: Callable[[], IO[bytes]]
    max_unpacked_bytes: int
    depth: int = 0  # number of enclosing archives
    is_private: bool = False  # it is a private chat in a whole-account export

    @property
    def suffix(self) -> str:
        return PurePosixPath(COMPRESSION_SUFFIX.sub("", self.name.lower())).suffix

    def read_head(self, size: int) -> bytes:
        """Return the first `size` bytes."""
        with self.open() as stream:
            return stream.read(size)


def create_input_file(path: Path, name: str | None = None) -> InputFile:
    """Return the file at `path`, with an expansion limit based on its size. Messages refer to it as `name`."""
    max_unpacked_bytes = max(EXPANSION_ALLOWANCE_BYTES, MAX_EXPANSION_RATIO * path.stat().st_size)
    return InputFile(name or str(path), lambda: path.open("rb"), max_unpacked_bytes)


def list_input_paths(path: Path) -> list[Path]:
    """Return `path` if it is a file, or else the supported files under that directory."""
    if not path.is_dir():
        return [path]
    names = _select_names(child.relative_to(path).as_posix() for child in path.rglob("*") if child.is_file())
    if not names:
        raise KelmaError(f"{path} holds no file of a kind that kelma reads.")
    return sorted(path / name for name in names)


def is_private_chat(name: str) -> bool:
    """Return whether `name`, a path relative to a directory or an archive, is a chat of a whole-account export."""
    return bool(META_CHAT_PATH.search(name))


def _select_names(names: Iterable[str]) -> set[str]:
    """Return those of the relative paths `names`, of one directory or archive, that may contain posts."""
    supported = {name for name in names if _is_supported_name(name)}
    if not any(map(META_DIRECTORY.search, supported)):
        return supported
    return {name for name in supported if is_private_chat(name) or META_POSTS_NAME.match(PurePosixPath(name).name)}


def _is_supported_name(name: str) -> bool:
    """Return whether the relative path `name` has a supported extension and no ignored component."""
    parts = PurePosixPath(name).parts
    return bool(parts and SUPPORTED_NAME.fullmatch(parts[-1])) and not any(IGNORED_NAME.match(part) for part in parts)


def unpack_file(file: InputFile) -> Iterator[InputFile]:
    """Yield the files inside `file` recursively, or `file` itself if it is not an archive."""
    head = file.read_head(TAR_SIGNATURE_OFFSET + 8)
    decompress = next((function for prefixes, function in DECOMPRESSORS.items() if head.startswith(prefixes)), None)
    is_zip = head.startswith(ZIP_SIGNATURES)
    if not (decompress or is_zip or head.startswith(TAR_SIGNATURES, TAR_SIGNATURE_OFFSET)):
        yield file
    elif file.depth >= MAX_ARCHIVE_DEPTH:
        raise KelmaError(
            Message("It holds archives nested over {limit} deep. Unpack it first.", limit=MAX_ARCHIVE_DEPTH)
        )
    elif decompress:
        yield from unpack_file(
            replace(file, open=lambda: io.BufferedReader(BoundedDecompressor(file, decompress)), depth=file.depth + 1)
        )
    else:
        with _make_seekable(file, is_zip) as seekable:
            yield from _unpack_zip(seekable) if is_zip else _unpack_tar(seekable)


@contextlib.contextmanager
def open_seekable(file: InputFile) -> Iterator[IO[bytes]]:
    """Open `file` for random access."""
    with _make_seekable(file, is_zip=False) as seekable, seekable.open() as stream:
        yield stream


@contextlib.contextmanager
def _make_seekable(file: InputFile, is_zip: bool) -> Iterator[InputFile]:
    """Yield `file`, or a temporary copy if it is nested, so that a backward seek does not decompress it again."""
    if not file.depth:
        yield file
        return
    with tempfile.NamedTemporaryFile(prefix="kelma-") as copy, file.open() as stream:
        member_count = 0
        while chunk := stream.read(2**20):
            member_count += chunk.count(MEMBER_SIGNATURE) if is_zip else 0
            if member_count > MAX_NESTED_MEMBERS:
                raise KelmaError(TOO_MANY_MEMBERS)
            copy.write(chunk)
        copy.flush()
        yield replace(file, open=create_input_file(Path(copy.name)).open)


def _unpack_zip(file: InputFile) -> Iterator[InputFile]:
    """Yield the supported members of the zip `file`, or `file` itself if it is an XLSX workbook."""
    with file.open() as stream, zipfile.ZipFile(stream) as archive:
        # zipfile never reads past the size that a member declares.
        total_size = sum(member.file_size for member in archive.infolist())
        if total_size > file.max_unpacked_bytes:
            raise KelmaError(EXPANSION_TOO_LARGE)
        if any(member.compress_type not in BOUNDED_METHODS for member in archive.infolist()):
            raise KelmaError(Message("It is compressed with a method other than Deflate. Unpack it first."))
        if "xl/workbook.xml" in archive.namelist():
            yield file
            return
        if DOCUMENT_PARTS & set(archive.namelist()):
            raise KelmaError(UNSUPPORTED_FORMAT)
        if any(member.flag_bits & 1 and _is_supported_name(member.filename) for member in archive.infolist()):
            raise KelmaError(Message("It is locked with a password. Unpack it first."))
        members = [
            (member.filename, member.file_size, functools.partial(archive.open, member))
            for member in archive.infolist()
        ]
        yield from _unpack_members(file, members)


def _unpack_tar(file: InputFile) -> Iterator[InputFile]:
    """Yield the supported regular files in the tar `file`. Nothing is extracted to disk, and no link is followed."""
    with file.open() as stream:
        reader = TarReader(stream)
        members: list[tuple[str, int, Any]] = []
        try:
            archive = tarfile.TarFile(fileobj=reader)  # type: ignore[arg-type]
            for count, member in enumerate(archive, 1):
                if count > MAX_NESTED_MEMBERS:
                    raise KelmaError(TOO_MANY_MEMBERS)
                if len(archive.pax_headers) > MAX_TAR_GLOBAL_HEADERS or member.size < 0 or member.issparse():
                    raise tarfile.ReadError("unsupported header")
                member.pax_headers = {}
                if member.isfile():
                    name = member.name.removeprefix("./")
                    members.append((name, member.size, functools.partial(archive.extractfile, member)))
        except (RecursionError, ValueError, IndexError) as error:
            raise tarfile.ReadError("invalid header") from error
        reader.max_read_bytes = None
        yield from _unpack_members(file, members)


def _unpack_members(file: InputFile, members: list[tuple[str, int, Any]]) -> Iterator[InputFile]:
    """Unpack the supported `members` of `file`, each a name, a size and an opener. They share its size limit."""
    total_size, names = sum(size for _, size, _ in members), _select_names(name for name, _, _ in members)
    if not names:
        raise KelmaError(UNSUPPORTED_FORMAT)
    for name, size, opener in sorted(members, key=lambda member: member[0]):
        if name in names:
            max_bytes = file.max_unpacked_bytes * size // max(total_size, 1)
            yield from unpack_file(
                InputFile(f"{file.name}/{name}", opener, max_bytes, file.depth + 1, is_private_chat(name))
            )


class TarReader:
    """Passes a stream to tarfile, and refuses an oversized header while the members are listed."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.stream, self.seek, self.tell, self.seekable = stream, stream.seek, stream.tell, stream.seekable
        self.max_read_bytes: int | None = MAX_TAR_HEADER_BYTES

    def read(self, size: int) -> bytes:
        if self.max_read_bytes and not 0 <= size <= self.max_read_bytes:
            raise tarfile.ReadError("header too large")
        return self.stream.read(size)


class BoundedDecompressor(io.RawIOBase):
    """Decompresses a file and counts the output bytes, because a declared size cannot be trusted."""

    def __init__(self, file: InputFile, decompress: Callable[[IO[bytes]], Any]) -> None:
        self.max_unpacked_bytes, self.compressed = file.max_unpacked_bytes, file.open()
        self.decompressed = decompress(self.compressed)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self.decompressed.tell() > self.max_unpacked_bytes:
            raise KelmaError(EXPANSION_TOO_LARGE)
        data = self.decompressed.read1(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self.compressed.close()
        super().close()
