"""Tell the user how a file was understood."""

import functools
from collections.abc import Callable, Iterable

from kelma.errors import KelmaError, Message
from kelma.formats.archives import PRIVATE_CHATS_LEFT_OUT
from kelma.formats.column_inference import Inference
from kelma.formats.columns import Problem
from kelma.formats.dates import AmbiguousDateError
from kelma.formats.paths import FieldPath, format_path

ROLE_LABELS = {
    "text": Message("text"),
    "id": Message("id"),
    "author": Message("author"),
    "created_at": Message("date"),
    "time": Message("time of day"),
    "time_zone": Message("time zone"),
    "url": Message("link"),
    "source": Message("source"),
}
PLATFORM_NAMES = {"x": "X", "telegram": "Telegram", "whatsapp": "WhatsApp"}
MAX_UNUSED_COLUMNS = 3


class ReadingNotes:
    """Builds the notes on one file, and passes each to `report_note`."""

    def __init__(self, file_name: str, report_note: Callable[[str], object]) -> None:
        self.file_name, self.report_note = file_name, report_note
        self.platforms: set[str] = set()
        self.private_count = self.unreadable_date_count = 0
        self.ambiguous_quote_count = self.annotator_comment_count = self.shared_link_count = 0
        self.first_date_problem = self.first_ambiguous_location = ""

    def _report(self, message: str) -> None:
        self.report_note(str(Problem(None, message, self.file_name)))

    def report_platform(self, name: str) -> None:
        """Note, once, that the file has posts in the format of the platform or source `name`."""
        if name not in self.platforms:
            self.platforms.add(name)
            self._report(Message("Read in the format of {platform}.", platform=PLATFORM_NAMES.get(name, name)))

    def report_columns(self, inference: Inference) -> None:
        """Note which column supplies each field, and the unused columns that resemble a date or an author."""
        if inference.mapping.platform:
            self.report_platform(inference.mapping.platform.name)
        if "text" not in inference.used_paths:
            return
        pairs = (
            Message("{field} from {column!r}", field=label, column=format_path(inference.used_paths[role]))
            for role, label in ROLE_LABELS.items()
            if role in inference.used_paths
        )
        self._report(Message("Took {fields}.", fields=_join_messages(pairs)))
        if paths := inference.unused_paths["created_at"]:
            self._report(
                Message(
                    "Not used, but like a date: {columns}. To use one, name it with {option}.",
                    columns=_format_paths(paths),
                    option="--date-column",
                )
            )
        if paths := inference.unused_paths["author"]:
            self._report(
                Message(
                    "Not used, but like an author: {columns}. To use one, name it with {option}.",
                    columns=_format_paths(paths),
                    option="--author-column",
                )
            )

    def record_unreadable_date(self, location: str, error: KelmaError) -> None:
        """Count the date at `location` that raised `error`."""
        if not self.unreadable_date_count:
            reason = str(error)
            if isinstance(error, AmbiguousDateError):
                reason = Message("{error} Say which with {option}.", error=reason, option="--date-order dmy or mdy")
            self.first_date_problem = str(Problem(location, reason))
        self.unreadable_date_count += 1

    def record_ambiguous_quotes(self, location: str) -> None:
        """Count the record at `location`, which may be several rows that stray quotes have joined."""
        self.first_ambiguous_location = self.first_ambiguous_location or location
        self.ambiguous_quote_count += 1

    def record_annotator_comments(self, count: int) -> None:
        """Count an annotation tool's comments, which were not read."""
        self.annotator_comment_count += count

    def report_counts(self) -> None:
        """Note what was left out, and what had more than one reading."""
        if self.ambiguous_quote_count:
            self._report(
                Message(
                    "Posts that span several lines between quotes: {count:,}. The first is at {place}. "
                    "If its lines are separate posts, remove its opening quote.",
                    count=self.ambiguous_quote_count,
                    place=self.first_ambiguous_location,
                )
            )
        if self.annotator_comment_count:
            self._report(
                Message(
                    "Comments left out as annotators' notes: {count:,}. If they are posts, rename their key 'replies'.",
                    count=self.annotator_comment_count,
                )
            )
        if self.shared_link_count:
            self._report(
                Message(
                    "Posts not identified by their tweet link, as rows with different texts share links: {count:,}.",
                    count=self.shared_link_count,
                )
            )
        if self.unreadable_date_count:
            self._report(
                Message(
                    "Posts kept without their unreadable date: {count:,}. The first is at {problem}",
                    count=self.unreadable_date_count,
                    problem=self.first_date_problem,
                )
            )
        if self.private_count:
            self.report_note(PRIVATE_CHATS_LEFT_OUT)


def _join_messages(messages: Iterable[Message]) -> Message:
    return functools.reduce(lambda first, second: Message("{first}, {second}", first=first, second=second), messages)


def _format_paths(paths: Iterable[FieldPath]) -> str:
    """Return the first few of `paths`, outermost first."""
    return ", ".join(repr(format_path(path)) for path in sorted(paths, key=len)[:MAX_UNUSED_COLUMNS])
