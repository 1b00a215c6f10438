"""Update senses and the `new_meaning` queue, one slice at a time.

Every changed term is screened by counts. The model then tests the best suspects, the likeliest first, and each slice
publishes its discoveries.
"""

import itertools
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sqlalchemy import Connection
from threadpoolctl import threadpool_limits

from kelma.db.engine import snapshot, transaction
from kelma.db.locks import CountsConnection, counts_transaction, try_acquire_lock
from kelma.db.ranking.period_totals import FittedSizes, PeriodSizes, get_period_sizes
from kelma.db.ranking.scores import store_rankings
from kelma.db.senses import evidence, forms, samples
from kelma.db.senses import storage as senses_db
from kelma.db.terms.row_versions import find_changed_terms, get_row_versions
from kelma.terms.ranking.reasons import Ranking
from kelma.terms.senses.clustering import Sense
from kelma.terms.senses.comparison import Comparison, FormComparer, build_ranking
from kelma.terms.senses.config import DEFAULT_CONFIG, SenseConfig
from kelma.terms.senses.context_model import ContextModel
from kelma.terms.senses.sampling import FormId, Use, WordForm
from kelma.terms.senses.screening import is_comparable, screen_form
from kelma.terms.senses.selection import EmpiricalNull, FormEvidence, select_discoveries, select_suspects
from kelma.terms.senses.semantic_shift import Sample
from kelma.text.context_window import WordSequence
from kelma.workers.time_budget import YieldCallback

if TYPE_CHECKING:
    from kelma.model.embeddings import UseEmbedder  # which imports torch

# Each slice is short, because a live post may be waiting for its end.
TERMS_SCREENED_PER_SLICE = 1000
USES_SCREENED_PER_SLICE = 4000
TERMS_COMPARED_PER_SLICE = 3
MAX_COMPARISON_SLICES = 10
# All waiting terms are screened before any is compared, so that the best suspects go first. This bounds a busy stream.
MAX_SCREENING_SLICES = 600
MAX_CONTEXT_MODEL_WORDS = 800_000  # from each period
CONTEXT_MODEL_TOLERANCE = 0.2  # the changed fraction of a period at which the context model is rebuilt
FIT_YIELD_INTERVAL_SECONDS = 0.1
SUBSTITUTES_PER_SENSE = 6
EXAMPLES_PER_SENSE = 4  # from which its substitutes are predicted


@dataclass
class SampleCache:
    """The embeddings of one slice. Without an `embedder`, a use that has no embedding is left out."""

    embedder: "UseEmbedder | None"
    embeddings: dict[tuple[tuple[int, int], WordSequence], tuple[bytes, float]] = field(default_factory=dict)
    used_samples: dict[tuple[int, int], Sample] = field(default_factory=dict)

    def embed_uses(self, uses: Sequence[Use]) -> list[Sample]:
        if self.embedder and (missing := [use for use in uses if (use.key, use.context) not in self.embeddings]):
            results = self.embedder.embed_masked([(use.context, use.word_index) for use in missing])
            self.embeddings |= {(use.key, use.context): result for use, result in zip(missing, results, strict=True)}
        results_by_use = {use: self.embeddings.get((use.key, use.context)) for use in uses}
        embedded = [Sample(use, *result) for use, result in results_by_use.items() if result]
        self.used_samples |= {sample.use.key: sample for sample in embedded}
        return embedded


@dataclass(frozen=True, slots=True)
class SliceResult:
    tested_forms: list[FormEvidence]
    discoveries: Mapping[FormId, float]  # among all tested forms, not only this slice's
    senses: Mapping[int, list[Sense]]  # by term id
    rankings: Mapping[int, Ranking | None]  # by term id; a term that is absent keeps its ranking


class SenseDetector:
    """Runs the steps of sense detection, and keeps the context model between them."""

    def __init__(self, config: SenseConfig = DEFAULT_CONFIG) -> None:
        self.config = config
        self._context_model = ContextModel([], [])
        self._fitted_sizes = FittedSizes()
        self._screened_slice_count = 0  # since the suspects were last chosen

    def refresh_senses(self, embedder: "UseEmbedder", yield_callback: YieldCallback = lambda: None) -> bool:
        """Screen one slice, or compare a few. Return False if no work waits, or another worker holds the lock."""
        # After each small product, numpy's idle threads would spin on the cores that the model needs next.
        with transaction() as lock_connection, threadpool_limits(1, "blas"):
            if not try_acquire_lock(lock_connection, "meanings"):
                return False
            self._update_context_model(yield_callback)
            return self._continue_screening() or self._compare_terms(embedder, yield_callback) or self._screen_slice()

    def _update_context_model(self, yield_callback: YieldCallback) -> None:
        with snapshot() as db:
            sizes = get_period_sizes(db)
        if not sizes.is_fit_outdated(self._fitted_sizes, CONTEXT_MODEL_TOLERANCE):
            return
        if min(sizes.reference_words, sizes.window_words) < self.config.min_uses_per_period:
            return  # No form can be compared.
        with ThreadPoolExecutor(1) as executor:  # The fit takes up to 15 seconds, and live posts must not wait for it.
            future = executor.submit(_fit_context_model, sizes)
            while wait([future], FIT_YIELD_INTERVAL_SECONDS).not_done:
                yield_callback()
        self._context_model = future.result()
        self._fitted_sizes = FittedSizes(sizes.window_words, sizes.reference_words, sizes.pruned_posts)

    def _continue_screening(self) -> bool:
        """Screen another slice if the suspects are still to be chosen. Return False if it is time to choose them."""
        with transaction() as db:
            needs_triage = evidence.needs_triage(db)
        return needs_triage and self._screened_slice_count < MAX_SCREENING_SLICES and self._screen_slice()

    def _screen_slice(self) -> bool:
        with snapshot() as db:
            if not (term_ids := evidence.list_stale_terms(db, TERMS_SCREENED_PER_SLICE, USES_SCREENED_PER_SLICE)):
                return False
            row_versions = get_row_versions(db, term_ids)
            word_forms = forms.read_forms(db, term_ids, lambda _, form: is_comparable(form, self.config))
        screened = [
            FormEvidence.from_screening(form_id, screening)
            for form_id, form in word_forms.items()
            if (screening := screen_form(form, self._context_model, self.config))
        ]
        with counts_transaction() as db:
            evidence.store_screenings(db, term_ids, screened, find_changed_terms(db, row_versions))
        self._screened_slice_count += 1
        return True

    def _compare_terms(self, embedder: "UseEmbedder", yield_callback: YieldCallback) -> bool:
        """Choose the suspects if more terms were screened, and compare a few slices of the queue."""
        with snapshot() as db:
            if not evidence.list_terms_to_compare(db, 1):
                return False
            screened, needs_triage = evidence.list_evidence(db), evidence.needs_triage(db)
            null = EmpiricalNull(screened, _compute_size_ratio(get_period_sizes(db)), self.config)
        if needs_triage:
            self._screened_slice_count = 0
            yield_callback()
            suspects = select_suspects(screened, null, self.config)
            with counts_transaction() as db:
                samples.replace_samples(db, evidence.store_suspects(db, suspects), [])
            yield_callback()
        for _ in range(MAX_COMPARISON_SLICES):
            if not self._compare_slice(embedder, null):
                break
            yield_callback()
        return True

    def _compare_slice(self, embedder: "UseEmbedder", null: EmpiricalNull) -> bool:
        """Compare terms without the counts lock. If one changed since, they are compared again without the model."""
        cache = SampleCache(embedder)
        with snapshot() as db:
            if not (term_ids := evidence.list_terms_to_compare(db, TERMS_COMPARED_PER_SLICE)):
                return False
            row_versions = get_row_versions(db, term_ids)
            result = self._compute_results(db, term_ids, null, cache)
        with counts_transaction() as db:
            if find_changed_terms(db, row_versions):
                cache = SampleCache(None, cache.embeddings)
                result = self._compute_results(db, term_ids, null, cache)
            senses_by_id = _store_results(db, term_ids, result)
            samples.replace_samples(db, term_ids, cache.used_samples.values())
            undescribed = {
                key: senses_by_id.get(key) for key in senses_db.list_senses_without_substitutes(db, term_ids)
            }
        _predict_substitutes(embedder, {sense_id: sense for sense_id, sense in undescribed.items() if sense})
        return True

    def _compute_results(
        self, db: Connection, term_ids: Sequence[int], null: EmpiricalNull, cache: SampleCache
    ) -> SliceResult:
        """Test the suspect forms of `term_ids`, judge them with all other tested forms, and find their senses."""
        comparer, word_forms = self._read_slice(db, term_ids, cache)
        comparisons = {
            form_id: comparer.compare_form(form, forms.count_reference_neighbours(db, form_id))
            for form_id, form in word_forms.items()
        }
        tested_forms = [
            FormEvidence.from_screening(form_id, comparison.screening, comparison.features)
            for form_id, comparison in comparisons.items()
            if comparison.screening
        ]
        other_forms = [form for form in evidence.list_evidence(db, is_tested_only=True) if form.term_id not in term_ids]
        discoveries = select_discoveries(other_forms + tested_forms, null, self.config)
        senses_by_form = {
            form_id: comparer.find_form_senses(comparison, form_id in discoveries)
            for form_id, comparison in comparisons.items()
        }
        senses: dict[int, list[Sense]] = {term_id: [] for term_id in term_ids}
        for (term_id, _), form_senses in senses_by_form.items():
            senses[term_id] += form_senses
        ranked_ids = senses_db.list_ranked_terms(db, term_ids)
        rankings = dict.fromkeys(term_ids) | self._rank_forms(comparisons, senses_by_form, discoveries)
        # A reviewed new sense keeps its term's ranking, so that an undo restores the term as it was.
        kept_ids = {term_id for term_id in ranked_ids if rankings[term_id]} - {term_id for term_id, _ in discoveries}
        return SliceResult(
            tested_forms, discoveries, senses, {key: rankings[key] for key in rankings.keys() - kept_ids}
        )

    def _read_slice(
        self, db: Connection, term_ids: Sequence[int], cache: SampleCache
    ) -> tuple[FormComparer, dict[FormId, WordForm]]:
        """Return a comparer and the forms of `term_ids` to compare, and add their stored embeddings to `cache`."""
        stored_senses = senses_db.list_stored_senses(db, term_ids)
        reviewed_ids = {sense.id for sense in stored_senses if sense.is_reviewed}
        reviewed_term_ids = {sense.term_id for sense in stored_senses if sense.is_reviewed}
        flagged_ids = evidence.list_flagged_forms(db, "is_suspect") | evidence.list_flagged_forms(db, "is_discovery")
        candidates = forms.read_forms(
            db,
            term_ids,
            lambda term_id, form: term_id in reviewed_term_ids or (term_id, form.key) in flagged_ids,
            with_samples=True,
        )
        word_forms = {
            form_id: form
            for form_id, form in candidates.items()
            if form_id in flagged_ids or any(use.sense_id in reviewed_ids for use in form.uses)
        }
        embeddings = samples.read_embeddings(db, term_ids)
        all_uses = itertools.chain.from_iterable(form.uses for form in word_forms.values())
        cache.embeddings |= {(use.key, use.context): embeddings[use.key] for use in all_uses if use.key in embeddings}
        new_ids = {sense.id for sense in stored_senses if sense.is_new}
        return FormComparer(self._context_model, cache.embed_uses, reviewed_ids, new_ids, self.config), word_forms

    def _rank_forms(
        self,
        comparisons: Mapping[FormId, Comparison],
        senses_by_form: Mapping[FormId, Sequence[Sense]],
        discoveries: Mapping[FormId, float],
    ) -> dict[int, Ranking]:
        """Return, by term id, the ranking of each term's best form that has a new sense, reviewed or not."""
        return {
            form_id[0]: build_ranking(comparisons[form_id], senses_by_form[form_id], discoveries.get(form_id, 0.0))
            for form_id in sorted(comparisons, key=lambda form_id: discoveries.get(form_id, 0.0))
            if any(sense.is_new for sense in senses_by_form[form_id])
        }


def _fit_context_model(sizes: PeriodSizes) -> ContextModel:
    """Fit a context model to the latest posts of both periods."""
    with snapshot() as db:
        reference_posts, window_posts = (
            forms.read_post_words(db, period, post_count * MAX_CONTEXT_MODEL_WORDS // word_count)
            for period, post_count, word_count in (
                ("reference", sizes.reference_posts, sizes.reference_words),
                ("window", sizes.window_posts, sizes.window_words),
            )
        )
    return ContextModel(reference_posts, window_posts)


def _compute_size_ratio(sizes: PeriodSizes) -> float:
    return max(sizes.window_words, 1) / max(sizes.reference_words, 1)


def _store_results(db: CountsConnection, term_ids: Sequence[int], result: SliceResult) -> dict[int, Sense]:
    """Store `result`, and return its senses by id. Other terms that it accepts or rejects are compared again."""
    senses_by_id: dict[int, Sense] = {}
    for term_id, senses in result.senses.items():
        senses_by_id.update(zip(senses_db.store_senses(db, term_id, senses), senses, strict=True))
    store_rankings(db, "new_meaning", result.rankings)
    reversed_ids = evidence.list_flagged_forms(db, "is_discovery") ^ result.discoveries.keys()
    evidence.enqueue_comparisons(db, {term_id: 0 for term_id, _ in reversed_ids})
    evidence.store_comparisons(db, term_ids, result.tested_forms, result.discoveries)
    return senses_by_id


def _predict_substitutes(embedder: "UseEmbedder", senses_by_id: Mapping[int, Sense]) -> None:
    if not senses_by_id:
        return
    examples = [
        [(use.context, use.word_index) for use in sense.uses[:EXAMPLES_PER_SENSE]] for sense in senses_by_id.values()
    ]
    predictions = embedder.predict_substitutes(examples, SUBSTITUTES_PER_SENSE)
    with counts_transaction() as db:
        for sense_id, substitutes in zip(senses_by_id, predictions, strict=True):
            senses_db.store_substitutes(db, sense_id, substitutes)
