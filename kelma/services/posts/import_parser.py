"""Parse files into validated posts, without using the database."""

import contextlib
import itertools
from collections.abc import Generator, Iterable
from dataclasses import dataclass, field, replace

import regex

from kelma.errors import Message
from kelma.formats.archives import PRIVATE_CHATS_LEFT_OUT, InputFile
from kelma.formats.columns import Problem
from kelma.formats.posts import HASH_LENGTH, ParsedPost, ReadOptions, read_posts
from kelma.records import Post
from kelma.services.posts.validation import (
    CONTROL_CHARACTER,
    MAX_FIELD_LENGTHS,
    InvalidPost,
    compute_content_hash,
    sanitize_text,
    validate_post,
)

ARABIC_LETTER = regex.compile(r"[\p{Script=Arabic}&&\p{Lo}]", regex.V1)
MAX_STORED_PROBLEMS = 20
MAX_STORED_NOTES = 20
MAX_PREVIEW_ROWS = 1000
MAX_TRACKED_HASHES = 50_000
NO_POSTS = Message("It has no posts: it is empty, or has only a header, notices or private chats.")
NO_ARABIC_POSTS = Message("None of its posts is in Arabic. Check the text column and the encoding.")


@dataclass(kw_only=True)
class ImportCounts:
    """The number of rows with each outcome."""

    added: int = 0
    repeated: int = 0
    rejected: int = 0
    not_arabic: int = 0
    unreadable: int = 0  # files that could not be read to their end
    problems: list[str] = field(default_factory=list)  # at most MAX_STORED_PROBLEMS
    notes: list[str] = field(default_factory=list)  # how the files were understood. They are not stored

    @property
    def row_count(self) -> int:
        return self.added + self.repeated + self.rejected + self.not_arabic

    def record_problem(self, problem: Problem) -> None:
        """Count `problem` as a rejected row or an unreadable file, and keep its message if it is among the first."""
        self.rejected += problem.location is not None
        self.unreadable += problem.location is None
        if len(self.problems) < MAX_STORED_PROBLEMS:
            self.problems.append(sanitize_text(str(problem)))

    def record_note(self, note: str) -> None:
        """Keep `note` if it is new, and among the first or the one on private chats."""
        if note not in self.notes and (len(self.notes) < MAX_STORED_NOTES or note == PRIVATE_CHATS_LEFT_OUT):
            self.notes.append(sanitize_text(note))


@dataclass(frozen=True, slots=True)
class PostWithHashedContent(Post):
    """A post whose content hash covers `hashed_content`, and not its own fields. See `ParsedPost`."""

    hashed_content: Post = field(kw_only=True)


@dataclass(frozen=True)
class Preview:
    posts: list[Post]
    problems: list[Problem]
    notes: list[str]


def iter_arabic_posts(
    files: Iterable[InputFile], options: ReadOptions, counts: ImportCounts
) -> Generator[Post | Problem, None, None]:
    """Yield the posts and problems in `files`, read with `options`, and record the skipped rows in `counts`.

    A row that is neither Arabic nor Arabizi is only counted. A file without a post is a problem.
    """
    for file in files:
        initial_not_arabic, has_result = counts.not_arabic, False
        own_hashes: dict[str, str] = {}
        for parsed in read_posts(file, options, counts.record_note):
            item = _validate_parsed_post(parsed, own_hashes) if isinstance(parsed, ParsedPost) else parsed
            if isinstance(item, Problem):
                counts.record_problem(item)
                has_result = True
                yield item
            elif ARABIC_LETTER.search(item.text) or _is_arabizi(item.text):
                has_result = True
                yield item
            else:
                counts.not_arabic += 1
        if not has_result:
            problem = Problem(None, NO_ARABIC_POSTS if counts.not_arabic > initial_not_arabic else NO_POSTS, file.name)
            counts.record_problem(problem)
            yield problem


def _is_arabizi(text: str) -> bool:
    from kelma.text.arabizi.posts import is_arabizi  # wordfreq is slow to import, and many files never need it

    return is_arabizi(text)


def _validate_parsed_post(parsed: ParsedPost, own_hashes: dict[str, str]) -> Post | Problem:
    """Return the validated post of `parsed`, or a Problem if it is invalid. A file's posts share `own_hashes`."""
    try:
        try:
            post = validate_post(parsed.post)
        except InvalidPost:
            parsed.post = _drop_invalid_fields(parsed.post)
            post = validate_post(parsed.post)
    except InvalidPost as error:
        return Problem(parsed.record.row.location, Message("Its {error}", error=str(error)), parsed.file)
    if parsed.hashed_content:
        with contextlib.suppress(InvalidPost):
            post = _apply_hashed_content(
                post, parsed, validate_post(replace(parsed.hashed_content, id=parsed.post.id)), own_hashes
            )
    return append_content_hash(post) if parsed.post.id and not parsed.has_unique_id else post


def _drop_invalid_fields(post: Post) -> Post:
    """Return `post` without each optional field that cannot be stored."""
    names = [name for name in ("id", "author", "url") if len(getattr(post, name) or "") > MAX_FIELD_LENGTHS[name]]
    names += ["id"] if CONTROL_CHARACTER.search(post.id or "") else []
    return replace(post, **dict.fromkeys(names))  # type: ignore[arg-type]


def _apply_hashed_content(post: Post, parsed: ParsedPost, content: Post, own_hashes: dict[str, str]) -> Post:
    """Return the validated `post` of `parsed` with the hash of the validated `content`.

    Without an id, posts that differ only in a column which the hash does not cover would count as one. So the first
    has that hash, which `own_hashes` maps to its own, and each later one keeps its own.
    """
    if not parsed.post.id and content.id and post.id:
        if own_hashes.get(content.id, post.id) != post.id:
            return post
        if len(own_hashes) < MAX_TRACKED_HASHES:
            own_hashes[content.id] = post.id
    fields = post.text, content.id, post.author, post.created_at, post.source, post.url
    return PostWithHashedContent(*fields, hashed_content=content)


def append_content_hash(post: Post) -> Post:
    """Return `post` with an id of the form `ID~HASH`, because rows of different files can have the same id."""
    return replace(post, id=f"{truncate_file_id(post.id or '')}~{_compute_file_hash(post)}")


def _compute_file_hash(post: Post) -> str:
    return compute_content_hash(post.hashed_content if isinstance(post, PostWithHashedContent) else post)


def truncate_file_id(file_id: str) -> str:
    """Return the part of `file_id` that fits in an id of the form `ID~HASH`."""
    return file_id[: MAX_FIELD_LENGTHS["id"] - HASH_LENGTH - 1]


def is_same_post(post: Post, stored_text: str) -> bool:
    """Return whether `post` and `stored_text` are one post, ignoring escaping, link expansion and truncation."""
    if (post.id or "").endswith(_compute_file_hash(post)):
        return True  # The id was derived from this row, so the stored post has been edited since.
    shorter, longer = sorted(map(_extract_letters, (post.text, stored_text)), key=len)
    return longer == shorter or (longer.startswith(shorter) and "…" in post.text + stored_text)


def _extract_letters(text: str) -> str:
    """Return the Arabic letters of `text`, or those of its Arabizi words if it has none."""
    from kelma.text.tokenization import tokenize  # as in `_is_arabizi`

    return "".join(ARABIC_LETTER.findall(text)) or "".join(span.word for span in tokenize(text))


def preview_file(file: InputFile, options: ReadOptions, limit: int = 10) -> Preview:
    """Return the first `limit` posts and problems of `file`, read with `options`."""
    counts = ImportCounts()
    result = Preview([], [], counts.notes)
    with contextlib.closing(iter_arabic_posts([file], options, counts)) as items:
        for item in itertools.islice(items, MAX_PREVIEW_ROWS):
            if isinstance(item, Post):
                result.posts.append(item)
            elif len(result.problems) < limit:
                result.problems.append(item)
            if len(result.posts) == limit:
                break
    return result
