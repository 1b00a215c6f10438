import random

from kelma.model.loading import load_pretrained
from kelma.model.masking import WordMasker, deduplicate_posts
from tests.support.tiny_model import WORDS


def test_masking_keeps_all_words_and_masks_through_word_ends(tiny_model):
    rng, masker = random.Random(1), WordMasker(load_pretrained(tiny_model)[0], 30)
    for _ in range(50):
        words = rng.choices([*WORDS, "مشروعات", "استقلالياتهم", "حلو،"], k=rng.randint(3, 60))
        sequences = list(masker.encode_sequences(deduplicate_posts([" ".join(words)])))
        assert sum(len(sequence.words) for sequence in sequences) == len(words)
        for sequence in sequences:
            masked, targets = masker.mask_words(sequence, rng)
            assert targets and len(masked.ids) <= 30
            assert [
                position for position, token_id in enumerate(masked.ids) if token_id != sequence.ids[position]
            ] == list(masked.target_positions)
            assert all(
                end - 1 in masked.target_positions for start, end in sequence.words if start in masked.target_positions
            )


def test_reposts_and_non_arabic_posts_are_excluded():
    assert len(deduplicate_posts(["الجو حلو اليوم", "RT @a: الجو حلـــو اليوم!", "good morning to all", "يا"])) == 1
