"""Rank the `misspelled` queue: the most frequent slips, each with its correction."""

from collections import Counter

from kelma.records import Thresholds, WordClass
from kelma.terms.ranking.reasons import REASONS, Ranking
from kelma.terms.ranking.term_statistics import TermStatistics, remove_near_duplicates
from kelma.words.labels import judge


def rank_misspelled(statistics: TermStatistics, thresholds: Thresholds, word_class: WordClass | None) -> Ranking | None:
    """Rank a term of `word_class` as misspelled if half of its uses in `statistics` are slips at `thresholds`."""
    misspelled_uses = [
        occurrence
        for occurrence in statistics.occurrences
        if occurrence.correction and judge(occurrence.evidence, thresholds, term_class=word_class)[0] == "misspelled"
    ]
    if not misspelled_uses or 2 * len(misspelled_uses) < len(statistics.occurrences):
        return None
    correction = Counter(occurrence.correction or "" for occurrence in misspelled_uses).most_common(1)[0][0]
    scale = statistics.uses / len(statistics.occurrences)
    values: dict[str, str | int] = {
        "correction": correction,
        "slips": round(len(misspelled_uses) * scale),
        "uses": statistics.uses,
    }
    # Confidence only breaks ties between equally frequent slips.
    confidence = max(occurrence.doubt * occurrence.slip for occurrence in misspelled_uses)
    return Ranking(
        round(len(remove_near_duplicates(misspelled_uses)) * scale) + confidence / 2, REASONS["slip"], values
    )
