"""Posts whose uncommon words have known classes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from kelma.text.normalization import normalize_orthography
from kelma.text.tokenization import clean_word

UNSURE = "unsure"


@dataclass(frozen=True)
class LabelledCorpus:
    texts: list[str]
    labels: dict[str, str]  # a class or UNSURE, by normalized word. Any other word is ordinary

    @classmethod
    def from_posts(cls, posts: Iterable[Mapping[str, Any]]) -> "LabelledCorpus":
        """Build the corpus from `posts`, each with a `text`, and `words` that each have a `word` and a `label`."""
        posts = list(posts)
        labels = {
            normalize_orthography(clean_word(word["word"])): word["label"] for post in posts for word in post["words"]
        }
        return cls(list(dict.fromkeys(post["text"] for post in posts)), labels)

    def get_label(self, word: str) -> str:
        """Return the class of the cleaned `word`, or UNSURE."""
        return self.labels.get(normalize_orthography(word), "ordinary")
