"""Search the latest posts for expressions, track the fixed and the rising ones as terms, and rank the fixed ones."""

from collections.abc import Iterator, Mapping

from sqlalchemy import Connection, Row

from kelma.db.bulk import update_singleton_row
from kelma.db.engine import snapshot, transaction
from kelma.db.locks import counts_transaction
from kelma.db.ranking.period_totals import PeriodSizes
from kelma.db.tables.trends import trend_state
from kelma.db.terms import phrases
from kelma.db.terms.grouping import create_phrase_terms, find_term_ids_by_key
from kelma.db.trends.expressions import list_phrase_terms, read_latest_posts, store_cohesions
from kelma.db.trends.queues import QueueEntry
from kelma.terms.trends.expressions import CONFIG, Expression, find_base_expression, find_expressions, rank_expression
from kelma.terms.trends.records import Counts
from kelma.terms.trends.significance import compute_z_score
from kelma.workers.time_budget import YieldCallback

# A small sample is searched after a few posts, to notice a rising phrase at once, and a full one after many.
SMALL_SAMPLE_POSTS = 500
FULL_SAMPLE_POSTS = 20_000
SAMPLE_WORDS_PER_POST = 20
FULL_SEARCH_DRIFT_FRACTION = 0.05
FULL_SEARCH_INTERVAL_POSTS = 5000
MIN_FIXED_SAMPLE_POSTS = 100
MIN_RISING_Z = 3.5
MIN_NEW_Z = 2.0
MAX_REFERENCE_USES = 300  # A phrase with more is established, so counting stops there.
MAX_NEW_PHRASES_PER_STEP = 300
# Past uses are counted under the counts lock, so each transaction takes few phrases.
MAX_PHRASES_PER_TRANSACTION = 25
MAX_USES_PER_TRANSACTION = 2000
MAX_USES_PER_STEP = 30_000
MIN_COHESION_CHANGE = 0.01


def track_new_expressions(state: Row, sizes: PeriodSizes, yield_callback: YieldCallback) -> bool:
    """Search for expressions if the stream has changed enough since `state`. Return False if some are left to track.

    A full search takes seconds, so it calls `yield_callback` between its stages.
    """
    full_interval = min(FULL_SEARCH_DRIFT_FRACTION * state.fully_searched_posts, FULL_SEARCH_INTERVAL_POSTS)
    is_full = abs(sizes.stream_posts - state.fully_searched_posts) >= max(full_interval, CONFIG.min_authors)
    if not is_full and abs(sizes.stream_posts - state.searched_posts) < CONFIG.min_authors:
        return True
    max_posts = FULL_SAMPLE_POSTS if is_full else SMALL_SAMPLE_POSTS
    end_stage = yield_callback if is_full else lambda: None
    end_stage()
    with snapshot() as db:
        sample = read_latest_posts(db, max_posts, SAMPLE_WORDS_PER_POST * max_posts)
    end_stage()
    expressions = find_expressions(sample)
    end_stage()
    measures_cohesion = is_full and len(sample) >= MIN_FIXED_SAMPLE_POSTS
    cohesions = {key: expression.cohesion for key, expression in expressions.items()} if measures_cohesion else {}
    with snapshot() as db:
        use_counts = _select_new_phrases(db, expressions, cohesions, sizes)
    batches = list(_split_into_batches(use_counts))
    for keys in batches:
        _track_phrases({key: expressions[key].text for key in keys})
    if measures_cohesion:
        _update_cohesions(cohesions, is_whole_stream=sizes.stream_posts <= max_posts)
    if sum(map(len, batches)) < len(use_counts):
        return False
    with transaction() as db:
        counters = ("searched_posts", "fully_searched_posts") if is_full else ("searched_posts",)
        update_singleton_row(db, trend_state, **dict.fromkeys(counters, sizes.stream_posts))
    return True


def _select_new_phrases(
    db: Connection, expressions: Mapping[str, Expression], cohesions: Mapping[str, float | None], sizes: PeriodSizes
) -> dict[str, int]:
    """Return the total use count of each of `expressions` that should become a term, rising ones first."""
    if not (keys := expressions.keys() - (find_term_ids_by_key(db, expressions) if expressions else {}).keys()):
        return {}
    reference_counts = phrases.count_phrase_uses(db, keys, "reference", MAX_REFERENCE_USES)
    unestablished = [key for key in keys if reference_counts[key] < MAX_REFERENCE_USES]
    window_counts = phrases.count_phrase_uses(db, unestablished, "window", phrases.MAX_PHRASE_USES)
    z_scores = {
        key: compute_z_score(Counts(count, sizes.window_words, reference_counts[key], sizes.reference_words))
        for key, count in window_counts.items()
    }
    rising = sorted((key for key in z_scores if z_scores[key] >= MIN_RISING_Z), key=lambda key: (-z_scores[key], key))
    fixed = sorted((key for key in keys if cohesions.get(key)), key=lambda key: (-expressions[key].uses, key))
    capacity = max(phrases.get_remaining_phrase_capacity(db), 0)
    # Fixed expressions never expire, so they leave some capacity to the phrases that rise later.
    fixed_capacity = max(capacity - len(rising) - phrases.BASE_PHRASE_CAPACITY // 2, 0)
    selected = list(dict.fromkeys([*rising[:capacity], *fixed[:fixed_capacity]]))
    use_counts = phrases.count_phrase_uses(db, selected, None, phrases.MAX_PHRASE_USES)
    return {key: use_counts[key] for key in selected if use_counts[key] < phrases.MAX_PHRASE_USES}


def _split_into_batches(use_counts: Mapping[str, int]) -> Iterator[list[str]]:
    """Yield the keys of `use_counts` in batches for one transaction each, up to the limits of a step."""
    batch: list[str] = []
    step_uses = batch_uses = 0
    for key, count in list(use_counts.items())[:MAX_NEW_PHRASES_PER_STEP]:
        if batch and (len(batch) == MAX_PHRASES_PER_TRANSACTION or batch_uses + count > MAX_USES_PER_TRANSACTION):
            yield batch
            batch, batch_uses = [], 0
        batch.append(key)
        batch_uses += count
        if (step_uses := step_uses + count) > MAX_USES_PER_STEP:
            break
    if batch:
        yield batch


def _track_phrases(texts: Mapping[str, str]) -> None:
    """Create a term for each key of `texts` that has none, unless its posts were deleted meanwhile."""
    with counts_transaction() as db:
        use_counts = phrases.count_phrase_uses(db, texts.keys() - find_term_ids_by_key(db, texts).keys(), None, 1)
        create_phrase_terms(db, [text for key, text in texts.items() if use_counts.get(key)])


def _update_cohesions(cohesions: Mapping[str, float | None], is_whole_stream: bool) -> None:
    """Store the `cohesions` that changed. If `is_whole_stream`, a phrase that was not found is no longer fixed."""
    changes = {}
    with transaction() as db:
        for term in list_phrase_terms(db):
            cohesion = cohesions.get(term.key, None if is_whole_stream else term.cohesion)
            if abs((cohesion or 0) - (term.cohesion or 0)) > MIN_COHESION_CHANGE:
                changes[term.key] = cohesion
    if changes:
        with counts_transaction() as db:
            store_cohesions(db, changes)


def rank_expressions(db: Connection, sizes: PeriodSizes) -> dict[int, QueueEntry]:
    """Return the queue entry of each fixed expression, by term id."""
    fixed = {term.key: term for term in list_phrase_terms(db) if term.cohesion and term.uses >= CONFIG.min_authors}
    entries = {}
    for key, term in fixed.items():
        counts = Counts(term.window_uses, sizes.window_words, 0, sizes.reference_words)
        is_new = not term.reference_uses and compute_z_score(counts) >= MIN_NEW_Z
        base_key = find_base_expression(key, fixed)
        entries[term.id] = QueueEntry(
            rank_expression(key, term.cohesion, term.uses, is_new), fixed[base_key].id if base_key else None
        )
    return entries
