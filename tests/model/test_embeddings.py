import pytest

from kelma.model.embeddings import UseEmbedder
from kelma.model.scorer import Scorer
from kelma.text.context_window import WordSequence

SEQUENCES = [
    WordSequence.from_text("كان الجو جميل اليوم"),
    WordSequence.from_text("كان الجو حلو اليوم"),
    WordSequence.from_text("الماتش ده جميل يا ناس"),
]


@pytest.fixture(scope="module")
def embedder(tiny_model):
    return UseEmbedder(Scorer(tiny_model))


def test_masked_embedding_depends_only_on_context(embedder):
    first, other_word, other_context = embedder.embed_masked([(sequence, 2) for sequence in SEQUENCES])
    assert first[0] == other_word[0] != other_context[0]


def test_masked_embedding_includes_word_score(embedder):
    first, other_word = embedder.embed_masked([(sequence, 2) for sequence in SEQUENCES[:2]])
    [[score]] = embedder.scorer.score_words([(SEQUENCES[1], [2])])
    assert first[1] != other_word[1] == pytest.approx(score.log_prob, abs=0.02)


def test_word_with_a_space_is_masked_whole(embedder):
    sequence = WordSequence(("كان", "الجو جميل", "اليوم"), ("", "", ""))
    model_input, rows = embedder.mask_word((sequence, 1))
    subword_count = sum(len(embedder.scorer.get_token_ids(word)) for word in ("الجو", "جميل"))
    assert len(model_input.target_positions) == len(rows) == subword_count


def test_substitutes_exclude_original_word(embedder):
    [substitutes] = embedder.predict_substitutes([[(SEQUENCES[0], 2), (SEQUENCES[2], 2)]], 50)
    assert "حلو" in substitutes
    assert "جميل" not in substitutes
