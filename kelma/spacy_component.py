"""The spaCy pipeline component `kelma`, which needs the `spacy` extra."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from spacy.language import Language
from spacy.tokens import Doc, Token
from spacy.util import minibatch

if TYPE_CHECKING:
    from kelma.detector import Detector


class CorrectionComponent:
    """Sets `doc._.corrected_text`, `doc._.edits` and `token._.correction`. The document's text does not change."""

    def __init__(self, detector: "Detector", options: dict[str, Any]) -> None:
        self.detector, self.options = detector, options

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 256) -> Iterator[Doc]:
        """Annotate `docs`, correcting `batch_size` of them at once."""
        for batch in minibatch(docs, batch_size):
            results = self.detector.correct([doc.text for doc in batch], **self.options)
            for doc, corrected in zip(batch, results, strict=True):
                edits = corrected.edits if corrected else ()
                doc._.corrected_text, doc._.edits = str(corrected), list(map(asdict, edits))
                for edit in edits:
                    for index, token in enumerate(doc.char_span(edit.start, edit.end, alignment_mode="expand")):
                        token._.correction = "" if index else edit.replacement
                yield doc


@Language.factory("kelma", default_config={"model": None, "options": {}})
def create_component(nlp: Language, name: str, model: str | None, options: dict[str, Any]) -> CorrectionComponent:
    """Load `model`. `options` are the keyword arguments of `Detector.correct`."""
    from kelma.detector import Detector  # spaCy imports this module for every pipeline, and torch is slow to import.

    return CorrectionComponent(Detector(model), options)


Doc.set_extension("corrected_text", default=None, force=True)
Doc.set_extension("edits", default=None, force=True)
Token.set_extension("correction", default=None, force=True)
