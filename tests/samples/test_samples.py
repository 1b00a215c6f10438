import json
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from kelma.samples import load_sample_baseline, load_sample_posts
from kelma.text.language_detection import is_other_language
from kelma.text.tokenization import tokenize

NOW = datetime(2026, 3, 1, tzinfo=UTC)
BENCHMARK_DATA = Path(__file__).parents[2] / "benchmarks" / "data"


def extract_words(text):
    return [span.word for span in tokenize(text)]


def count_words(posts):
    return Counter(word for post in posts for word in extract_words(post.text))


def load_benchmark_rows(name):
    return [json.loads(line) for line in (BENCHMARK_DATA / name).read_text("utf-8").splitlines()]


def test_samples_have_unique_ids_and_sample_source():
    posts = load_sample_baseline() + load_sample_posts(NOW)
    assert len({post.id for post in posts}) == len(posts)
    assert {post.source for post in posts} == {"sample"}


def test_stream_is_sorted_and_spans_14_days():
    dates = [post.created_at for post in load_sample_posts(NOW)]
    assert dates == sorted(dates)
    assert NOW - timedelta(days=14) <= dates[0] < NOW - timedelta(days=13)
    assert NOW - timedelta(days=1) < dates[-1] < NOW


def test_ids_and_texts_are_independent_of_now():
    first_posts, later_posts = (
        [(post.id, post.author, post.text) for post in load_sample_posts(now)] for now in (NOW, NOW + timedelta(days=3))
    )
    assert first_posts == later_posts


def test_baseline_texts_are_unique_and_absent_from_stream():
    texts = [post.text for post in load_sample_baseline()]
    assert len(set(texts)) == len(texts)
    assert set(texts).isdisjoint(post.text for post in load_sample_posts(NOW))


@pytest.mark.parametrize("word", ["جامد", "هبد", "سحلة", "فشخ", "تحفة", "قصف", "القطر", "الشاي", "الدكتور", "مطرة"])
def test_shifted_and_control_words_have_12_uses_per_corpus(word):
    assert count_words(load_sample_baseline())[word] >= 12
    assert count_words(load_sample_posts(NOW))[word] >= 12


@pytest.mark.parametrize("stem", ["كرينج", "ريفيوهات", "هايب", "فايبز", "اوفرثينك", "ريلز", "توكسيك", "فيسبوكجي"])
def test_new_slang_occurs_only_in_stream(stem):
    assert not any(stem in post.text for post in load_sample_baseline())
    assert len({post.author for post in load_sample_posts(NOW) if stem in post.text}) >= 4


@pytest.mark.parametrize("term", ["#رجعوا_النت", "الكابل البحري"])
def test_rising_terms_occur_only_in_last_3_days(term):
    dates = [post.created_at for post in load_sample_posts(NOW) if term in post.text]
    assert len(dates) >= 10
    assert min(dates) > NOW - timedelta(days=3)


def test_one_sample_is_in_another_language():
    assert sum(is_other_language(post.text) for post in load_sample_baseline() + load_sample_posts(NOW)) == 1


def test_labelled_word_occurs_once_in_its_sentence():
    rows = load_benchmark_rows("labelled-words.jsonl")
    assert [row for row in rows if extract_words(row["text"]).count(row["word"]) != 1] == []


def test_only_misspelled_words_have_correction():
    rows = load_benchmark_rows("labelled-words.jsonl")
    assert all(("correction" in row) == (row["label"] == "misspelled") for row in rows)


@pytest.mark.parametrize("name", ["labelled-words.jsonl", "dialects.jsonl"])
def test_benchmark_sentences_are_disjoint_from_samples(name):
    samples = {post.text for post in load_sample_baseline() + load_sample_posts(NOW)}
    assert samples.isdisjoint(row["text"] for row in load_benchmark_rows(name))
