"""Compare one word form's window with its reference: embed its uses, test its candidate sense, and cluster."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from kelma.terms.ranking.reasons import REASONS, Ranking
from kelma.terms.senses.candidate_uses import CandidateSense, select_candidate_uses
from kelma.terms.senses.clustering import Sense, extend_reviewed_senses, find_senses
from kelma.terms.senses.config import SenseConfig
from kelma.terms.senses.context_model import ContextModel
from kelma.terms.senses.sampling import Neighbours, Use, WordForm, draw_sample
from kelma.terms.senses.screening import Features, Screening, screen_form
from kelma.terms.senses.semantic_shift import Sample, compute_shift_features

# Returns the samples of some uses. It may leave out those that it cannot embed now.
EmbedUses = Callable[[Sequence[Use]], list[Sample]]


@dataclass(frozen=True, slots=True)
class Comparison:
    form: WordForm
    reviewed_senses: Mapping[tuple[int, int], int]  # by the key of each use that is in one
    screening: Screening | None
    candidate: CandidateSense | None
    features: Features  # the model's; empty without a candidate


@dataclass(frozen=True)
class FormComparer:
    """`reviewed_ids` and `new_ids` are the ids of the stored senses that are reviewed, and of those that are new."""

    context_model: ContextModel
    embed_uses: EmbedUses
    reviewed_ids: Collection[int]
    new_ids: Collection[int]
    config: SenseConfig

    def compare_form(self, form: WordForm, reference_neighbours: Mapping[Neighbours, int]) -> Comparison:
        """Test `form` for a new sense, among the uses that are in no reviewed sense."""
        reviewed_senses = {}
        if self._has_reviewed_sense(form):
            reviewed_senses = extend_reviewed_senses(self.embed_uses(self._select_uses(form)), self.reviewed_ids)
        open_uses = [use for use in form.uses if not (use.in_window and use.key in reviewed_senses)]
        screening = screen_form(replace(form, uses=open_uses), self.context_model, self.config)
        if screening and (candidate := select_candidate_uses(form.key, screening, reference_neighbours, self.config)):
            window, reference = self.embed_uses(candidate.window_uses), self.embed_uses(candidate.reference_uses)
            if min(len(window), len(reference)) >= self.config.min_independent_uses:
                features = compute_shift_features(window, reference) | {"dropped_fraction": candidate.dropped_fraction}
                return Comparison(form, reviewed_senses, screening, candidate, features)
        return Comparison(form, reviewed_senses, screening, None, {})

    def find_form_senses(self, comparison: Comparison, is_discovery: bool) -> list[Sense]:
        """Return the senses of the compared form. It has none unless `is_discovery`, or one of them is reviewed."""
        candidate = comparison.candidate if is_discovery else None
        if not (candidate or comparison.reviewed_senses):
            return []
        new_uses, reference_uses = (candidate.window_uses, candidate.reference_uses) if candidate else ([], [])
        samples = self.embed_uses(self._select_uses(comparison.form, [*new_uses, *reference_uses]))
        return find_senses(samples, set(new_uses), comparison.reviewed_senses, self.new_ids)

    def _has_reviewed_sense(self, form: WordForm) -> bool:
        return any(use.sense_id in self.reviewed_ids for use in form.uses)

    def _select_uses(self, form: WordForm, compared_uses: Sequence[Use] = ()) -> list[Use]:
        """Return the uses of `form` to assign to senses: `compared_uses`, the latest, and some of each stored sense."""
        config, sense_counts = self.config, Counter[int]()
        anchors = []
        for use in form.uses:
            if use.sense_id:
                sense_counts[use.sense_id] += 1
                anchors += [use] * (sense_counts[use.sense_id] <= config.anchors_per_sense)
        count = config.reviewed_use_count if self._has_reviewed_sense(form) else config.labelled_use_count
        latest = sorted((use for use in form.uses if use.in_window), key=lambda use: -use.post_id)[:count]
        reference = draw_sample(form.uses, False, config.random_reference_use_count)
        return list(dict.fromkeys([*compared_uses, *anchors, *latest, *reference]))


def build_ranking(comparison: Comparison, senses: Sequence[Sense], score: float) -> Ranking:
    """Return the ranking of a compared form with a new sense among its `senses`."""
    window_counts = [sum(use.in_window for use in sense.uses) for sense in senses]
    values: dict[str, str | int] = {
        "word": comparison.form.word,
        "new": sum(count for count, sense in zip(window_counts, senses, strict=True) if sense.is_new),
        "window": sum(window_counts),
        "reference": comparison.form.reference_use_count,
    }
    is_name = comparison.candidate and comparison.candidate.is_name
    return Ranking(score, REASONS["name_sense" if is_name else "sense"], values)
