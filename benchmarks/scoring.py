"""Measure the scorer's throughput against minicons, its agreement with exact scores, and its memory."""

import argparse
import contextlib
import copy
import dataclasses
import functools
import json
import math
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from transformers import BertConfig, BertForMaskedLM

from kelma import Detector
from kelma.formats.archives import create_input_file
from kelma.formats.labelled_words import read_labelled_words
from kelma.model.encoder import build_float_linear
from kelma.model.loading import load_pretrained, select_device
from kelma.model.masked_lm import build_model
from kelma.model.scorer import Scorer
from kelma.records import LabelledWord
from kelma.samples import load_sample_posts
from kelma.text.context_window import WordSequence
from kelma.text.frequencies import get_general_frequency, load_spelling_frequencies
from kelma.text.normalization import ALPHABET

MODELS = ["FacebookAI/xlm-roberta-base", "google-bert/bert-base-multilingual-cased", "marbert-shape"]
LABELLED_WORDS_PATH = Path(__file__).parent / "data" / "labelled-words.jsonl"
SHORT_POST_COUNT = 20
LONG_POST_COUNT = 1
LONG_POST_WORDS = 50
GPU_MAX_POST_WORDS = 40  # minicons' memory is quadratic in the length of a post
GPU_POST_COUNT = 5000
GPU_REPEAT_COUNT = 3
MINICONS_POST_COUNT = 1000
MINICONS_BATCH_SIZES = (1, 4, 8, 16, 32, 64, 128)


def _save_marbert_sized_model(directory: Path) -> str:
    """Save a random BERT whose vocabulary is the 100,000 most frequent Arabic words. It is valid only for timing."""
    letters = ALPHABET + "ةى"
    suffixes = ["ال", "ات", "ين", "ها", "هم", "نا", "وا", "لي", "لك", *letters]
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *".،؟!:", *letters, *(f"##{suffix}" for suffix in suffixes)]
    vocabulary = list(dict.fromkeys([*tokens, *load_spelling_frequencies()]))[:100_000]
    (directory / "vocab.txt").write_text("\n".join(vocabulary), "utf-8")
    BertForMaskedLM(BertConfig(vocab_size=len(vocabulary))).save_pretrained(directory)
    return str(directory)


def _build_test_posts() -> dict[str, list[str]]:
    """Return short and long posts without punctuation, so that both libraries score the same words."""
    word_lists = [WordSequence.from_text(post.text).words for post in load_sample_posts(datetime.now(UTC))]
    remaining_words = [word for words in word_lists[200:] for word in words]
    long_posts = [
        remaining_words[start : start + LONG_POST_WORDS]
        for start in range(0, LONG_POST_COUNT * LONG_POST_WORDS, LONG_POST_WORDS)
    ]
    return {"short": list(map(" ".join, word_lists[:SHORT_POST_COUNT])), "long": list(map(" ".join, long_posts))}


def _time_kelma(model: str) -> dict[str, float]:
    """Return the throughput and peak memory of `analyze`, including tokenization, correction and labelling."""
    detector = Detector(model)
    detector.analyze(["صباح الخير يا زغبوطش"])
    rates = {size: _measure_throughput(detector.analyze, texts) for size, texts in _build_test_posts().items()}
    peak_gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    return rates | {"memory": peak_gigabytes}


def _load_minicons(model: str) -> Any:
    """Return the minicons scorer for `model` on kelma's device, after one warm-up call."""
    from minicons.scorer import MaskedLMScorer

    scorer = MaskedLMScorer(model, select_device().type)
    type(scorer.tokenizer).batch_encode_plus = type(scorer.tokenizer).__call__  # which transformers 5 dropped
    _score_with_minicons(scorer, 1, ["صباح الخير"])
    return scorer


def _score_with_minicons(scorer: Any, batch_size: int, texts: list[str]) -> None:
    for start in range(0, len(texts), batch_size):
        scorer.token_score(texts[start : start + batch_size], PLL_metric="within_word_l2r")


def _time_minicons(model: str) -> dict[str, float]:
    """Return the throughput of minicons with `model`, on the same posts."""
    score_texts = functools.partial(_score_with_minicons, _load_minicons(model), 1)
    return {size: _measure_throughput(score_texts, texts) for size, texts in _build_test_posts().items()}


def _measure_throughput(score: Callable[[list[str]], object], texts: list[str]) -> float:
    """Return the number of `texts` that `score` processes per second."""
    start_time = time.perf_counter()
    score(texts)
    return len(texts) / (time.perf_counter() - start_time)


def _report_speed(name: str, model: str) -> None:
    """Print the throughput of both libraries with `model`, each measured in its own process."""
    kelma_rates, minicons_rates = (
        json.loads(subprocess.check_output([sys.executable, __file__, model, "--time", library]).splitlines()[-1])
        for library in ("kelma", "minicons")
    )
    for size in ("short", "long"):
        speedup = kelma_rates[size] / minicons_rates[size]
        print(
            f"{name}, {size} posts a second: kelma {kelma_rates[size]:.2f}, "
            f"minicons {minicons_rates[size]:.3f}, {speedup:.1f} times"
        )
    print(f"{name}, peak memory: {kelma_rates['memory']:.2f} GB", flush=True)


def _read_gpu_posts(path: Path | None) -> list[str]:
    """Return distinct posts without punctuation, from the lines of `path` or else from the samples."""
    samples = (post.text for post in load_sample_posts(datetime.now(UTC)))
    texts = path.read_text("utf-8").splitlines() if path else samples
    word_lists = dict.fromkeys(WordSequence.from_text(text).words for text in texts)
    return [" ".join(words) for words in word_lists if 0 < len(words) <= GPU_MAX_POST_WORDS][:GPU_POST_COUNT]


def _sweep_minicons(scorer: Any, texts: list[str]) -> tuple[float, int]:
    """Return the best throughput of minicons on `texts`, and its batch size."""
    results = []
    with contextlib.suppress(torch.OutOfMemoryError):
        for batch_size in MINICONS_BATCH_SIZES:
            score_texts = functools.partial(_score_with_minicons, scorer, batch_size)
            results.append((_measure_throughput(score_texts, texts), batch_size))
    return max(results)


def _report_gpu_speed(name: str, model: str, texts: list[str]) -> None:
    """Print the throughput of the scorer, of `analyze`, and of minicons at its best batch size."""
    detector = Detector(model)
    detector.analyze(["صباح الخير يا زغبوطش"])
    print(f"{name} on {torch.cuda.get_device_name()}, {len(texts)} posts. Posts a second:")
    print(f"  analyze: {_measure_throughput(detector.analyze, texts):.0f}")

    def score_texts(texts: list[str]) -> None:
        sequences = map(WordSequence.from_text, texts)
        detector.scorer.score_words([(sequence, range(len(sequence.words))) for sequence in sequences])

    rate = statistics.median(_measure_throughput(score_texts, texts) for _ in range(GPU_REPEAT_COUNT))
    print(f"  scorer, {detector.scorer.masked_lm.precision}: {rate:.0f}")
    torch.cuda.empty_cache()
    minicons = _load_minicons(model)
    # Sorting by length minimizes the padding in minicons' batches.
    sample = sorted(texts[:: math.ceil(len(texts) / MINICONS_POST_COUNT)], key=len)
    for dtype in (torch.float32, torch.float16):
        minicons.model.to(dtype)
        minicons_rate, batch_size = _sweep_minicons(minicons, sample)
        print(f"  minicons, {dtype}, batch size {batch_size}: {minicons_rate:.0f}, ratio {rate / minicons_rate:.1f}")


def _build_exact_scorer(fast_scorer: Scorer) -> Scorer:
    """Return a copy of `fast_scorer` that uses float32, the full head and the whole post, with one mask a pass."""
    exact_scorer, (_, model) = copy.copy(fast_scorer), load_pretrained(fast_scorer.name)
    token_ids = list(range(model.config.vocab_size))
    exact_scorer.masked_lm = build_model(model.to(select_device()), token_ids, "float32", build_float_linear)
    exact_scorer.head_rows = dict(enumerate(token_ids))
    exact_scorer.planner = dataclasses.replace(fast_scorer.planner, max_length=508, context_length=250, min_gap=508)
    return exact_scorer


def _report_agreement(model: str, words_path: Path) -> None:
    """Print the correlation and AUC of fast and exact scores. Fast scores are computed as at depth full."""
    rows = read_labelled_words(create_input_file(words_path))
    cases = [row for row in rows if isinstance(row, LabelledWord) and row.label in ("normal", "new_meaning")]
    uses, scorer = [(WordSequence.from_text(case.text), case.position) for case in cases], Scorer(model)
    post_scores = scorer.score_words([(sequence, range(len(sequence.words))) for sequence, _ in uses])
    fast = np.array([scores[index].log_prob for scores, (_, index) in zip(post_scores, uses, strict=True)])
    exact_log_probs = np.array(
        [
            score.log_prob
            for [score] in _build_exact_scorer(scorer).score_words([(sequence, [index]) for sequence, index in uses])
        ]
    )
    log_frequencies = np.array(
        [math.log(get_general_frequency(sequence.words[index]) + 1e-8) for sequence, index in uses]
    )
    fast_auc, exact_auc = (
        roc_auc_score([case.label == "normal" for case in cases], scores - log_frequencies)
        for scores in (fast, exact_log_probs)
    )
    print(
        f"{model}, {scorer.masked_lm.precision}, {len(cases)} words: "
        f"correlation {np.corrcoef(fast, exact_log_probs)[0, 1]:.3f}, "
        f"AUC {fast_auc:.3f} against {exact_auc:.3f} exact",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS)
    parser.add_argument("--words", type=Path, default=LABELLED_WORDS_PATH, help="labelled words, as for kelma evaluate")
    parser.add_argument("--posts", type=Path, help="a text file with one post per line, for timing on a GPU")
    parser.add_argument("--only", choices=["speed", "agreement"])
    parser.add_argument("--time", choices=["kelma", "minicons"], help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.time:
        return print(json.dumps({"kelma": _time_kelma, "minicons": _time_minicons}[args.time](args.models[0])))
    for name in args.models:
        with tempfile.TemporaryDirectory() as directory:
            if args.only != "agreement":
                model = _save_marbert_sized_model(Path(directory)) if name == "marbert-shape" else name
                if select_device().type == "cuda":
                    _report_gpu_speed(name, model, _read_gpu_posts(args.posts))
                else:
                    _report_speed(name, model)
        if args.only != "speed" and name != "marbert-shape":
            _report_agreement(name, args.words)
    return None


if __name__ == "__main__":
    main()
