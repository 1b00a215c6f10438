from kelma.words.baseline import Baseline
from kelma.words.lexicon import Lexicon
from tests.support.factories import make_filler_word


def test_baseline_counts_reposts_once():
    posts = [f"{word} شلفطنجة" for word in ("دي", "يا", "كل", "في")]
    assert Lexicon(Baseline.from_texts(posts)).counts["شلفطنجه"] == 4
    assert Lexicon(Baseline.from_texts([posts[0]] * 4)).counts["شلفطنجه"] == 1


def test_baseline_over_limit_prunes_rare_entries(monkeypatch):
    monkeypatch.setattr("kelma.words.baseline.MAX_SPELLINGS", 40)
    monkeypatch.setattr("kelma.words.baseline.MAX_BIGRAMS", 40)
    baseline = Baseline.from_texts(f"صباح الخير {make_filler_word(index)}" for index in range(200))
    assert (baseline.spellings, baseline.bigrams) == ({"صباح": 200, "الخير": 200}, {" صباح": 200, "صباح الخير": 200})


def test_baseline_serialization_round_trips():
    texts = ["صباح الفل، يا مصر", "صباح النور"]
    assert Baseline.from_bytes(Baseline.from_texts(texts).to_bytes()) == Baseline.from_texts(texts)


def test_excluded_text_is_subtracted_from_baseline():
    texts = ["صباح الفل، يا مصر", "صباح النور"]
    assert Baseline.from_texts(texts).exclude_texts([texts[0], "لم تره"]) == Baseline.from_texts(texts[1:])
