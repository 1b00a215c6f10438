"""Measure sense detection without any service, on a reference and a window.

    python -m benchmarks.senses                                 # the model-written samples
    python -m benchmarks.senses REFERENCE WINDOW --plant 30     # your posts, with pseudo-word senses

A planted sense gives a word some of the window's uses of another. It fits its contexts worse than a real one does, so
also read the other terms that are listed.
"""

import argparse
import time
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.sense_streams import ScreenedStream, plant_senses, read_sequences
from kelma.samples import load_sample_baseline, load_sample_posts
from kelma.terms.senses.config import DEFAULT_CONFIG
from kelma.terms.senses.selection import select_discoveries, select_suspects
from kelma.text.context_window import WordSequence


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("reference", nargs="?", type=Path, help="older posts, as JSON Lines with a text field")
    parser.add_argument("window", nargs="?", type=Path, help="newer posts")
    parser.add_argument("--plant", type=int, default=0, help="the number of senses to plant")
    parser.add_argument("--seed", type=int, default=0, help="the seed that chooses them")
    arguments = parser.parse_args()
    reference, window = (
        read_sequences(path) if path else [WordSequence.from_text(post.text) for post in sample_posts]
        for path, sample_posts in (
            (arguments.reference, load_sample_baseline()),
            (arguments.window, load_sample_posts(datetime.now(UTC))),
        )
    )
    planted_keys = plant_senses(reference, window, arguments.plant, arguments.seed)

    start = time.process_time()
    stream = ScreenedStream(reference, window)
    null = stream.estimate_null(DEFAULT_CONFIG)
    tested = stream.compare_suspects(select_suspects(stream.evidence, null, DEFAULT_CONFIG))
    discoveries = select_discoveries(tested, null, DEFAULT_CONFIG)
    for (_, key), score in discoveries.items():
        print(f"{score:.1f}", key, "planted" * (key in planted_keys), sep="\t")
    found_count = sum(key in planted_keys for _, key in discoveries)
    print(f"Planted: {found_count} of {len(planted_keys)}. Other terms: {len(discoveries) - found_count}.")
    print(f"CPU time, with loading the model: {time.process_time() - start:.0f} s")


if __name__ == "__main__":
    main()
