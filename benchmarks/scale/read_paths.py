"""The read-only benchmarks: storage, pages, exports, the report and the glossary."""

import os
import statistics
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import get_args

from sqlalchemy import func, select, text

from benchmarks.scale.measurements import Measurement
from benchmarks.scale.system import (
    BenchmarkConfig,
    Client,
    count_labelled_posts,
    get_max_rss_megabytes,
    iter_ticks,
    run_command,
    run_server,
)
from kelma.db.engine import transaction
from kelma.db.tables.posts import posts
from kelma.db.tables.senses import senses
from kelma.db.tables.terms import terms
from kelma.db.terms.concordance import Order, Period
from kelma.db.terms.queries import SORTS
from kelma.records import QUEUES
from kelma.services.accounts.sign_in import create_link

MAX_PAGE_MILLISECONDS = 200
MAX_REPORT_SECONDS = 10
MAX_GLOSSARY_SECONDS = 10
GLOSSARY_ENTRY_COUNT = 500
GLOSSARY_TOP_TERM_COUNT = 20  # The other entries are evenly spaced among the next most frequent terms.
GLOSSARY_RANK_STEP = 40
REQUEST_COUNT = 3
STATIC_PATHS = ("/", "/live", "/about", "/analyse", "/settings", "/uploads", "/disagreements", "/api/v1/status")
EXPORTS = (("terms", "csv"), ("terms", "xlsx"), ("terms", "tbx"), ("tokens", "jsonl"), ("tokens", "conll"))


def measure_storage(config: BenchmarkConfig) -> Iterator[Measurement]:
    """Yield the bytes stored per post, in total and for the six largest tables."""
    statement = "SELECT relname, pg_total_relation_size(relid) FROM pg_stat_user_tables ORDER BY 2 DESC"
    with transaction() as db:
        tables, post_count = db.execute(text(statement)).all(), count_labelled_posts()
    limit = 3000 if post_count >= 1_000_000 else None
    yield Measurement("Storage for a post, with indexes", sum(size for _, size in tables) / post_count, "bytes", limit)
    yield from (Measurement(f"  of which {name}", size / post_count, "bytes") for name, size in tables[:6])


def measure_pages(config: BenchmarkConfig) -> Iterator[Measurement]:
    """Yield the latency of the slowest page of each kind, and of any other page over the limit."""
    with run_server("web") as (client, _):
        client.send_request("GET", create_link())
        for kind, paths in _build_page_paths().items():
            latencies = sorted(((_measure_page_latency(client, path), path) for path in paths), reverse=True)
            yield Measurement(
                f"{kind}, the slowest of {len(paths)}: {latencies[0][1]}", latencies[0][0], "ms", MAX_PAGE_MILLISECONDS
            )
            other_measurements = (
                Measurement(f"  {path}", latency, "ms", MAX_PAGE_MILLISECONDS) for latency, path in latencies[1:]
            )
            yield from (measurement for measurement in other_measurements if measurement.is_out_of_bounds)


def _measure_page_latency(client: Client, path: str) -> float:
    """Return the median latency of GET `path`, in milliseconds."""

    def time_request() -> float:
        start_time = time.perf_counter()
        client.send_request("GET", path)
        return 1000 * (time.perf_counter() - start_time)

    return statistics.median(time_request() for _ in range(REQUEST_COUNT))


def _build_page_paths() -> dict[str, list[str]]:
    """Return the paths to time, grouped by kind of page."""
    with transaction() as db:
        most_frequent = select(terms.c.id, terms.c.term).order_by(terms.c.uses.desc()).limit(1)
        conditions = (
            terms.c.uses > 0,
            terms.c.uses <= 3,
            terms.c.kind == "phrase",
            terms.c.id.in_(select(senses.c.term_id)),
        )
        sample_terms = list({term for condition in conditions for term in db.execute(most_frequent.where(condition))})
        post_id = db.scalar(select(func.min(posts.c.id)).filter_by(state="done"))
    now = datetime.now(UTC)
    filters = [f"sort={sort}" for sort in SORTS] + [
        *(f"since={(now - timedelta(2)).date()}", f"until={(now - timedelta(25)).date()}", "source=bluesky"),
        *("source=none", "min_egyptian=0.9", "min_score=3", "verdict=novel", "offset=2000", "q=است"),
    ]
    searches = [term.term for term in sample_terms] + ["الم", "المست", "است", "ان شاء الله", "في كل"]
    concordance_filters = [f"order={order}" for order in get_args(Order)] + [
        f"period={period}" for period in get_args(Period)
    ]
    return {
        "Pages": [*STATIC_PATHS, f"/posts/{post_id}"],
        "Queues": [f"/queues?queue={queue}&{query}" for queue in QUEUES for query in filters],
        "Lists in the API": [f"/api/v1/terms?{query}" for query in [*filters, *(f"queue={queue}" for queue in QUEUES)]],
        "Overviews": [
            f"/?{query}" for query in (f"since={now.date()}", f"until={(now - timedelta(20)).date()}", "source=bluesky")
        ],
        "Stories": ["/stories", "/api/v1/stories"],
        "Searches": [f"{path}?q={word}" for path in ("/terms", "/api/v1/terms") for word in searches],
        "Terms": [
            path.format(term.id)
            for term in sample_terms
            for path in ("/terms/{}?queue=misspelled", "/terms/{}/panel", "/api/v1/terms/{}")
        ],
        "Concordances": [
            f"{path.format(term.id)}?{query}"
            for term in sample_terms
            for path in ("/terms/{}", "/api/v1/terms/{}/uses")
            for query in [*concordance_filters, f"variant={term.term}"]
        ],
    }


def measure_exports(config: BenchmarkConfig) -> Iterator[Measurement]:
    """Yield each export's peak memory over that of an empty export. Each runs for at most `config.seconds`."""

    def measure_peak_memory(*arguments: str) -> float:
        samples = []
        with run_command("export", *arguments, "--output", os.devnull) as process:
            for _ in iter_ticks(config.seconds, 0.05):
                if process.poll() is not None:
                    break
                samples.append(get_max_rss_megabytes(process))
        return max(samples)

    empty_megabytes = measure_peak_memory("terms", "--format", "xlsx", "--source", "none")
    yield Measurement("Memory of an export of nothing", empty_megabytes, "MB")
    for kind, file_format in EXPORTS:
        extra_arguments = ["--all"] if kind == "tokens" else []
        yield Measurement(
            f"  and more for all {kind}, as {file_format}",
            measure_peak_memory(kind, "--format", file_format, *extra_arguments) - empty_megabytes,
            "MB",
            50,
        )


def measure_report(config: BenchmarkConfig) -> Iterator[Measurement]:
    """Yield the duration of `kelma report`, including its start, for the whole stream and for its last week."""
    week_start = (datetime.now(UTC) - timedelta(6)).date()
    for name, arguments in (("the whole stream", []), ("the last week", ["--since", week_start])):
        start_time = time.perf_counter()
        with run_command("report", *arguments, "--output", os.devnull) as process:
            process.wait()
        yield Measurement(f"A report on {name}", time.perf_counter() - start_time, "s", MAX_REPORT_SECONDS)


def measure_glossary(config: BenchmarkConfig) -> Iterator[Measurement]:
    """Yield the duration of a glossary's export, including its start. The terms are accepted only while it is timed."""
    with transaction() as db:
        query = select(terms.c.id).where(terms.c.verdict.is_(None)).order_by(terms.c.uses.desc(), terms.c.id)
        ranked_ids = db.scalars(query.limit(GLOSSARY_ENTRY_COUNT * GLOSSARY_RANK_STEP)).all()
        term_ids = [*ranked_ids[:GLOSSARY_TOP_TERM_COUNT], *ranked_ids[GLOSSARY_TOP_TERM_COUNT::GLOSSARY_RANK_STEP]]
        term_ids = term_ids[:GLOSSARY_ENTRY_COUNT]
        statement = terms.update().where(terms.c.id.in_(term_ids))
        db.execute(statement.values(verdict="novel"))
    try:
        for file_format in ("html", "docx"):
            start_time = time.perf_counter()
            with run_command("export", "terms", "--format", file_format, "--output", os.devnull) as process:
                process.wait()
            name = f"A glossary of {len(term_ids):,} entries, as {file_format}"
            yield Measurement(name, time.perf_counter() - start_time, "s", MAX_GLOSSARY_SECONDS)
    finally:
        with transaction() as db:
            db.execute(statement.values(verdict=None))
