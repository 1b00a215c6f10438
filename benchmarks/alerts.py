"""Replay a stream with injected bursts, and report the alerts' delay and the false positives."""

import argparse
import itertools
import json
import os
import random
import statistics
import tempfile
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from kelma.db.engine import transaction
from kelma.db.system.backlog import get_pending_work, is_ranking_due
from kelma.db.tables.posts import posts as post_rows
from kelma.db.terms.grouping import find_term_id
from kelma.formats.archives import create_input_file
from kelma.formats.posts import ReadOptions
from kelma.records import Post
from kelma.runtime.system import open_system
from kelma.samples import load_sample_baseline, load_sample_posts
from kelma.services.alerts.detection import process_alert_queue
from kelma.services.alerts.listing import list_alerts
from kelma.services.alerts.watchlist import add_watches
from kelma.services.posts.import_parser import ImportCounts, iter_arabic_posts
from kelma.services.posts.ingest import ingest_posts
from kelma.text.frequencies import get_general_frequency, load_spelling_frequencies
from kelma.text.normalization import ALPHABET, normalize_orthography
from kelma.text.tokenization import clean_word, tokenize
from kelma.words.baseline import Baseline
from kelma.words.clitics import find_headword
from kelma.words.lexicon import Lexicon
from kelma.workers.dispatcher import Worker
from kelma.workers.tasks.label_posts import URGENT_PRIORITIES
from kelma.workers.tasks.rank_terms import rank_stale_terms

BURST_KINDS = ("made-up word", "ordinary word", "hashtag", "watched made-up word", "watched ordinary word")
INITIAL_GAP_POSTS = 40
GAP_DECAY = 0.85  # ratio of each gap between an injected term's uses to the previous gap
RANKING_INTERVAL_POSTS = 1000  # Ranking finds the phrases that alerts then track.
SAMPLE_GOLD_TERMS = {  # from kelma/samples/README.md
    "new words": "كرينج ريفيوهات هايب فايبز اوفرثينك بيشير ريلز توكسيك بسكرول جوستنج ريدفلاج انفلونسرز"
    " أنتخة فيسبوكجي مفيصل",
    "rising": "#رجعوا_النت الكابل",
    "spam": "رشاقكس",
}
GENERAL_LEXICON = Lexicon(Baseline())
FIXED_DATE = datetime(2024, 1, 15, tzinfo=UTC)


@dataclass
class InjectedBurst:
    kind: str
    term: str
    post_indices: list[int] = field(default_factory=list)


def _read_posts(path: Path) -> list[Post]:
    """Return the Arabic posts in the file at `path`."""
    return [
        post
        for post in iter_arabic_posts([create_input_file(path)], ReadOptions(), ImportCounts())
        if isinstance(post, Post)
    ]


def _generate_neologism(rng: random.Random) -> str:
    """Return a random blend of two words that is out of vocabulary, with or without its clitics."""
    words = [
        word for word in itertools.islice(load_spelling_frequencies(), 30_000) if len(word) > 5 and word[:2] != "ال"
    ]
    while True:
        word = normalize_orthography(rng.choice(words)[:3] + rng.choice(ALPHABET[1:27]) + rng.choice(words)[-2:])
        if (
            not (get_general_frequency(word) or get_general_frequency(find_headword(word, GENERAL_LEXICON)))
            and clean_word(word) == word
        ):
            return word


def _inject_bursts(stream: list[Post], bursts_per_kind: int, use_count: int, seed: int) -> list[InjectedBurst]:
    """Inject `bursts_per_kind` bursts of `use_count` uses into `stream`, in place, starting after its first tenth.

    Each use replaces one word of a post that has no other injected term.
    """
    rng, used_indices = random.Random(seed), set()
    counts = Counter(span.word for post in stream for span in tokenize(post.text))
    ordinary_words = [
        word for word, _ in counts.most_common(2000)[200:] if len(word) > 3 and get_general_frequency(word) > 1e-5
    ]
    gaps = [INITIAL_GAP_POSTS * GAP_DECAY**use for use in range(use_count)]
    bursts = []
    for kind in BURST_KINDS * bursts_per_kind:
        word = (
            ordinary_words.pop(rng.randrange(len(ordinary_words))) if "ordinary" in kind else _generate_neologism(rng)
        )
        bursts.append(InjectedBurst(kind, f"#{word}_{_generate_neologism(rng)}" if kind == "hashtag" else word))
        index = rng.randint(len(stream) // 10, max(len(stream) - int(1.5 * sum(gaps)), len(stream) // 10))
        for gap in gaps:
            while index < len(stream) and (index in used_indices or len(tokenize(stream[index].text)) < 4):
                index += 1
            if index >= len(stream):
                break
            text, span = stream[index].text, rng.choice(tokenize(stream[index].text))
            new_text = f"{text[: span.start]} {bursts[-1].term} {text[span.end :]}"
            stream[index] = replace(stream[index], text=new_text)
            used_indices.add(index)
            bursts[-1].post_indices.append(index)
            index += 1 + int(rng.expovariate(1 / gap))
    return bursts


def _load_baseline(worker: Worker, baseline: list[Post]) -> None:
    """Ingest `baseline`, and step `worker` until it has loaded the model and processed every post."""
    for start in range(0, len(baseline), 1000):
        ingest_posts(baseline[start : start + 1000], baseline=True)
    while True:
        worker.senses_budget.due_at = float("inf")
        did_work = worker.run_next_step()
        with transaction() as db:
            if problem := (state := get_pending_work(db)).problem:
                raise SystemExit(problem)
            if worker.loaded and not (state.is_model_change_pending or state.has_posts):
                return
        time.sleep(0 if did_work else 0.5)


def _replay_stream(worker: Worker, stream: list[Post], batch_size: int) -> tuple[list[tuple[int, object]], float]:
    """Ingest `stream` in batches of `batch_size`, and detect alerts after each batch.

    Return each alert with the index of the latest post, and the CPU seconds of detection. The steps run in a fixed
    order, and each post is received at its creation time, so the result is independent of the wall clock.
    """
    alerts_by_post, cpu_seconds = [], 0.0
    for start in range(0, len(stream), batch_size):
        ingest_posts(stream[start : start + batch_size])
        with transaction() as db:
            update = post_rows.update().where(post_rows.c.priority.is_not(None))
            db.execute(update.values(received_at=post_rows.c.created_at))
        while worker.label_posts(*URGENT_PRIORITIES):
            pass
        start_time = time.process_time()
        process_alert_queue(worker.loaded.detector.get_headword)
        cpu_seconds += time.process_time() - start_time
        last_alert_id = alerts_by_post[-1][1].id if alerts_by_post else 0
        alerts_by_post += [
            (min(start + batch_size, len(stream)) - 1, alert) for alert in list_alerts(10_000, after=last_alert_id)
        ]
        while start % RANKING_INTERVAL_POSTS + batch_size >= RANKING_INTERVAL_POSTS and _is_ranking_pending():
            rank_stale_terms()
    return alerts_by_post, cpu_seconds


def _is_ranking_pending() -> bool:
    """Return whether a ranking step is due."""
    with transaction() as db:
        return is_ranking_due(db)


def _find_term_ids(text: str) -> set[int]:
    """Return the term ids of `text` and of each word in it."""
    with transaction() as db:
        return {find_term_id(db, word) for word in [text, *(span.word for span in tokenize(text))]} - {None}


def _report_delays(bursts: list[InjectedBurst], alerts_by_post: list) -> set[int]:
    """Print the detection delay of each kind of burst, and return the ids of the alerts that `bursts` explain."""
    delays, explained_ids = defaultdict(list), set()
    for burst in bursts:
        term_ids = _find_term_ids(burst.term)
        matches = [
            (post_index, alert)
            for post_index, alert in alerts_by_post
            if post_index >= burst.post_indices[0] and term_ids & _find_term_ids(alert.term)
        ]
        explained_ids |= {alert.id for _, alert in matches}
        if matches:
            delays[burst.kind].append(
                (matches[0][0] - burst.post_indices[0], sum(index <= matches[0][0] for index in burst.post_indices))
            )
        else:
            print(
                f"Missed: the {burst.kind} {burst.term}, in posts {burst.post_indices[0]} to {burst.post_indices[-1]}"
            )
    print(f"\n{'Injected':24}{'found':>10}{'delay in posts: median':>26}{'worst':>8}{'uses by then: median':>24}")
    for kind in BURST_KINDS:
        post_delays, use_counts = zip(*delays[kind] or [(float("nan"),) * 2], strict=True)
        detected = f"{len(delays[kind])} of {len(bursts) // len(BURST_KINDS)}"
        print(
            f"{kind:24}{detected:>10}{statistics.median(post_delays):26.0f}"
            f"{max(post_delays):8.0f}{statistics.median(use_counts):24.0f}"
        )
    print(f"Alerts beyond the first for a burst: {len(explained_ids) - sum(map(len, delays.values()))}")
    return explained_ids


def _report_gold_terms(gold_terms: dict[str, list[str]], alerts: list) -> set[int]:
    """Print how many of `gold_terms` raised an alert, and return the ids of those `alerts`."""
    explained_ids = set()
    print("\nIn the stream already")
    for name, words in gold_terms.items():
        alert_ids = [
            [alert.id for alert in alerts if _find_term_ids(word) & _find_term_ids(alert.term)] for word in words
        ]
        explained_ids |= set(itertools.chain(*alert_ids))
        print(f"{name:24}{sum(map(bool, alert_ids)):>4} of {len(words)} alerted")
    return explained_ids


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stream", nargs="?", type=Path, help="a file of posts; by default the model-written samples")
    parser.add_argument("--baseline", type=Path, help="a file of older posts; the samples have their own")
    parser.add_argument("--no-baseline", action="store_true", help="start with no data")
    parser.add_argument("--key", type=Path, help='JSON, {"group": [words]}: known bursts in the stream')
    parser.add_argument("--plants", type=int, help="bursts to inject of each kind; by default one per 1,000 posts")
    parser.add_argument("--uses", type=int, default=20, help="uses in each burst")
    parser.add_argument("--watch", type=int, default=50, help="number of watched control words, with no burst")
    parser.add_argument("--batch", type=int, default=10, help="posts per batch")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    stream = _read_posts(arguments.stream) if arguments.stream else load_sample_posts(FIXED_DATE)
    stream = [
        replace(post, created_at=post.created_at or FIXED_DATE + timedelta(minutes=index))
        for index, post in enumerate(stream)
    ]
    stream.sort(key=lambda post: post.created_at)
    baseline = (
        _read_posts(arguments.baseline) if arguments.baseline else [] if arguments.stream else load_sample_baseline()
    )
    baseline = [] if arguments.no_baseline else baseline
    gold_terms = {} if arguments.stream else {name: words.split() for name, words in SAMPLE_GOLD_TERMS.items()}
    gold_terms = json.loads(arguments.key.read_text("utf-8")) if arguments.key else gold_terms
    common_words = sorted(
        {span.word for post in stream for span in tokenize(post.text) if get_general_frequency(span.word) > 3e-5}
    )
    control_words = random.Random(arguments.seed).sample(common_words, min(arguments.watch, len(common_words)))
    bursts = _inject_bursts(stream, arguments.plants or max(len(stream) // 1000, 1), arguments.uses, arguments.seed)
    days = max((stream[-1].created_at - stream[0].created_at) / timedelta(days=1), 1e-9)

    with tempfile.TemporaryDirectory(prefix="kelma-alerts-", dir="/tmp") as directory:
        Path(directory).chmod(0o755)
        os.environ.update(KELMA_HOME=f"{directory}/home", DATABASE_URL="", REDIS_URL="")
        with open_system():
            _load_baseline(worker := Worker(), baseline)
            add_watches([*control_words, *(burst.term for burst in bursts if "watched" in burst.kind)])
            alerts_by_post, cpu_seconds = _replay_stream(worker, stream, arguments.batch)
            print(f"{worker.loaded.model}: {len(stream):,} posts over {days:.1f} days, baseline of {len(baseline):,}")
            print(f"Alert detection took {1000 * cpu_seconds / len(stream):.2f} ms of the worker's CPU for each post")
            explained_ids = _report_delays(bursts, alerts_by_post)
            other_alerts = [alert for _, alert in alerts_by_post if alert.id not in explained_ids]
            explained_ids |= _report_gold_terms(gold_terms, other_alerts)
    false_positives = [(post_index, alert) for post_index, alert in alerts_by_post if alert.id not in explained_ids]
    kind_counts = dict(Counter(alert.kind for _, alert in false_positives))
    daily_rate = len(false_positives) / days
    print(f"\nFalse positives (not injected): {len(false_positives)}, or {daily_rate:.2f} per day {kind_counts}")
    for post_index, alert in false_positives:
        example = " ".join(alert.examples[0].text.split())
        print(f"  post {post_index}, {alert.kind}: {alert.term}. {alert.reason} | {example}")


if __name__ == "__main__":
    main()
