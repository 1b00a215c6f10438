"""The one rule that turns evidence, thresholds and a decision into a label and its reason."""

from kelma.records import Basis, Decision, Evidence, Label, Span, Thresholds, Token, Verdict, WordClass

DOUBT_THRESHOLD = 0.5
FIRST_ARABIC_CHARACTER = "\u0600"
MIN_CONFIDENCE = 0.3  # A less likely correction is not offered.

NORMAL_REASONS: dict[Basis, str] = {
    "listed": "Known word.",
    "inflected": "Valid inflection or spelling of a known word.",
    "unknown": "Not in the lexicon, but more likely a rare word than a misspelling or a new word.",
    "loanword": "Established loanword.",
    "name": "Probable proper name.",
    "laughter": "Laughter or an interjection.",
    "cut_off": "The post is truncated in this word.",
    "masked": "Masked spelling of a known word.",
    "foreign": "The post is not in Arabic.",
    "transliterated": "Arabizi whose Arabic spelling is uncertain.",
}
UNCORRECTED_REASON = "Possibly misspelled, but no correction is likely enough."
TERM_REASONS: dict[WordClass | None, str] = {
    "name": NORMAL_REASONS["name"],
    "noise": "Probably a run-together hashtag, a fragment or other noise.",
}
UNCORRECTED_CLASSES = ("novel", *TERM_REASONS)  # `judge` gives no use of such a term the label `misspelled`
VERDICT_LABELS: dict[Verdict, tuple[Label, str]] = {
    "novel": ("novel", "Reviewers accepted it as a new word."),
    "new_meaning": ("new_meaning", "Reviewers accepted this sense as new."),
    "misspelled": ("misspelled", "Reviewers marked it as a misspelling."),
    "normal": ("normal", "Reviewers marked it as a normal word."),
    "name": ("normal", "Reviewers marked it as a proper name."),
    "foreign": ("normal", "Reviewers marked it as foreign."),
    "noise": ("normal", "Reviewers marked it as noise."),
}
FLAG_REASONS = {
    "slip": "Spelt close to a known word that fits this context.",
    "listed_slip": "In the lexicon, but a much more frequent word with a similar spelling fits better.",
    "split": "Second part of a split word. The first part has the correction.",
    "coinage": "Probably a new word, by its form and context.",
    "loanword": "Probably a new word, spelt like an English one.",
    "term": "Probably a new word, by all the uses of its term.",
    "sense": "This use belongs to a sense that is absent from the reference.",
    "misfit": "Known word that does not fit this context.",
}


def _get_correction(evidence: Evidence) -> str | None:
    """Return the correction in `evidence`. Storage reads an empty one as None, but keeps its confidence."""
    return evidence.correction or (None if evidence.confidence is None else "")


def judge(
    evidence: Evidence,
    thresholds: Thresholds,
    decision: Decision | None = None,
    in_new_sense: bool = False,
    term_class: WordClass | None = None,
) -> tuple[Label, str]:
    """Return the label and reason for one use, from its `evidence` and the `thresholds`.

    `decision` is the one that covers the use: its own, else its sense's, else its term's. `in_new_sense` says whether
    the use belongs to a new sense. `term_class` is the class from all the uses of its term, which outweighs one use.
    """
    if decision:
        return VERDICT_LABELS[decision.verdict]
    if term_class == "novel" and evidence.basis != "transliterated":
        return "novel", FLAG_REASONS["term"]
    if term_class in TERM_REASONS and not in_new_sense:
        return "normal", TERM_REASONS[term_class]
    is_doubtful = evidence.doubt > DOUBT_THRESHOLD
    is_slip = _get_correction(evidence) is not None and (
        evidence.slip >= thresholds.novel or term_class == "misspelled"
    )
    if is_slip and (is_doubtful if evidence.confidence is None else evidence.confidence >= MIN_CONFIDENCE):
        if not evidence.correction:
            return "misspelled", FLAG_REASONS["split"]
        return "misspelled", FLAG_REASONS["listed_slip" if evidence.basis == "listed" else "slip"]
    if is_doubtful:
        if is_slip:
            return "normal", UNCORRECTED_REASON
        if not term_class:
            return "novel", FLAG_REASONS["loanword" if evidence.basis == "loanword" else "coinage"]
    if in_new_sense:
        return "new_meaning", FLAG_REASONS["sense"]
    is_known = evidence.basis in ("listed", "inflected")
    if is_known and evidence.relevance is not None and evidence.relevance < thresholds.meaning:
        return "new_meaning", FLAG_REASONS["misfit"]
    return "normal", NORMAL_REASONS[evidence.basis]


def label_token(
    text: str,
    span: Span,
    evidence: Evidence,
    thresholds: Thresholds,
    decision: Decision | None = None,
    in_new_sense: bool = False,
    term_class: WordClass | None = None,
) -> Token:
    """Return the token at `span` of `text`, labelled by `judge`."""
    label, reason = judge(evidence, thresholds, decision, in_new_sense, term_class)
    correction, confidence = _get_correction(evidence), evidence.confidence
    if decision and decision.correction is not None:
        correction, confidence = decision.correction, 1.0
    return Token(
        text=text[span.start : span.end],
        start=span.start,
        end=span.end,
        word=span.word,
        label=label,
        relevance=evidence.relevance,
        correction=correction if label == "misspelled" else None,
        reason=reason,
        reviewed=decision is not None,
        confidence=confidence if label == "misspelled" else None,
        script="latin" if text[span.start : span.start + 1] < FIRST_ARABIC_CHARACTER else "arabic",
    )
