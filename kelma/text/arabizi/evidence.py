"""Limit what an Arabizi word's evidence may claim, since its Arabic spelling is kelma's and not the author's."""

from kelma.records import Evidence, Span

MIN_CONFIDENCE = 0.9


def discount_transliteration(span: Span, evidence: Evidence) -> Evidence:
    """Return the `evidence` for `span`. Arabizi is never a slip, and is doubted only if its spelling is certain."""
    if span.transliteration_confidence is None:
        return evidence
    if span.transliteration_confidence < MIN_CONFIDENCE:
        return Evidence("transliterated", relevance=evidence.relevance)
    return Evidence(
        evidence.basis,
        evidence.doubt * (1 - evidence.slip),
        relevance=evidence.relevance,
        class_probabilities=evidence.class_probabilities,
    )
