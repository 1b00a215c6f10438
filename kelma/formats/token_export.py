"""Write labelled posts, token by token, as JSON Lines and CoNLL."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC

import regex

from kelma.formats.control_characters import replace_control_characters
from kelma.formats.json_lines import encode_json_line
from kelma.formats.redaction import MASKS
from kelma.records import Post, PostTag, Token

# Between the Arabic words: a mask, a link, a mention, a number, a word of another script, or one emoji or sign.
NON_ARABIC_TOKEN = regex.compile(
    "|".join(MASKS.values()) + r"|(?:https?://|www\.)\S+|@\w+|\d+(?:[.,:/٫٬]\d+)+"
    r"|[\p{L}\p{N}][\p{L}\p{N}\p{M}'’]*|(?![\s\p{Cf}\p{Cc}])(?:\p{RI}{2}|\S(?:[\p{M}\p{Emoji_Modifier}\U000e0020-\U000e007f]|\u200d\S)*)"
)
NON_ARABIC_LABEL = "other"


@dataclass(frozen=True, slots=True)
class CorpusToken:
    """A token of any script, at offset `start` of the exported text."""

    text: str
    start: int
    token: Token | None = None  # set only for an Arabic word

    @property
    def label(self) -> str:
        return self.token.label if self.token else NON_ARABIC_LABEL

    @property
    def labelled_by(self) -> str:
        return "" if not self.token else "reviewer" if self.token.reviewed else "model"


@dataclass(frozen=True, slots=True)
class LabelledPost:
    """A post with its tokens and tags, ready to export."""

    post: Post
    tokens: Sequence[CorpusToken] = ()
    removed: bool = False
    tags: Sequence[PostTag] = ()


def build_corpus_tokens(
    text: str, tokens: Iterable[Token], redact: Callable[[str], str]
) -> tuple[str, list[CorpusToken]]:
    """Return the redacted `text` and all its tokens, with offsets into the redacted text.

    `redact` is applied to the text between the Arabic `tokens`.
    """
    parts, corpus_tokens, input_offset, output_offset = [], [], 0, 0
    for token in [*tokens, None]:
        gap = redact(text[input_offset : token.start if token else None])
        corpus_tokens += [
            CorpusToken(match[0], output_offset + match.start()) for match in NON_ARABIC_TOKEN.finditer(gap)
        ]
        parts.append(gap)
        output_offset += len(gap)
        if token:
            corpus_tokens.append(CorpusToken(token.text, output_offset, token))
            parts.append(token.text)
            input_offset, output_offset = token.end, output_offset + len(token.text)
    return "".join(parts), corpus_tokens


def write_corpus_jsonl(posts: Iterable[LabelledPost], include_authors: bool) -> Iterator[bytes]:
    """Yield a JSON line for each of `posts`, with its author if `include_authors` is true.

    A missing string is "" and never null, because readers such as Arrow infer column types from the first rows.
    """
    for labelled_post in posts:
        post, tokens = labelled_post.post, labelled_post.tokens
        yield encode_json_line(
            {
                "id": post.id,
                "source": post.source,
                # Microseconds make Arrow infer a string column, which a later post without a date requires.
                "created_at": post.created_at.astimezone(UTC).isoformat("T", "microseconds") if post.created_at else "",
                "url": post.url or "",
                **({"author": post.author or ""} if include_authors else {}),
                "removed": labelled_post.removed,
                "tags": [f"{tag.tagger}:{tag.label}" for tag in labelled_post.tags],
                "tag_confidences": [tag.confidence for tag in labelled_post.tags],
                "text": post.text,
                "tokens": [item.text for item in tokens],
                "starts": [item.start for item in tokens],
                "ends": [item.start + len(item.text) for item in tokens],
                "words": [item.token.word if item.token else "" for item in tokens],
                "labels": [item.label for item in tokens],
                "labelled_by": [item.labelled_by for item in tokens],
                "corrections": [(item.token and item.token.correction) or "" for item in tokens],
                "confidences": [item.token and item.token.confidence for item in tokens],
                "relevances": [item.token and item.token.relevance for item in tokens],
            }
        )


def write_conll(posts: Iterable[LabelledPost], include_authors: bool) -> Iterator[bytes]:
    """Yield a CoNLL block for each of `posts`, with its author if `include_authors` is true.

    A comment line starts with "# ". The token # is followed by a tab, so it is not read as a comment.
    """
    for labelled_post in posts:
        post = labelled_post.post
        metadata = {"id": post.id, "source": post.source, "created_at": post.created_at and post.created_at.isoformat()}
        metadata |= {
            "url": post.url,
            "author": post.author if include_authors else None,
            "removed": "yes" if labelled_post.removed else None,
        }
        for tag in labelled_post.tags:
            metadata |= {f"tag:{tag.tagger}": tag.label, f"tag_confidence:{tag.tagger}": str(tag.confidence)}
        lines = [f"# {name} = {' '.join(value.split())}" for name, value in metadata.items() if value]
        for item in labelled_post.tokens:
            cells = item.text, item.label, item.token and item.token.correction, item.labelled_by
            lines.append("\t".join("_".join((cell or "_").split()) for cell in cells))
        yield replace_control_characters("\n".join([*lines, "", ""])).encode()
