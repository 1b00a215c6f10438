import random

from kelma.terms.ranking.near_duplicates import compute_minhash_signature, split_bands
from tests.support.factories import make_filler_word


def is_near_duplicate(first, second):
    return not split_bands(compute_minhash_signature(first)).isdisjoint(split_bands(compute_minhash_signature(second)))


def test_minhash_matches_near_duplicates_but_not_shared_phrases():
    rng = random.Random(0)
    posts = [[make_filler_word(rng.randrange(17_000)) for _ in range(15)] for _ in range(400)]
    assert sum(is_near_duplicate(post, [*post, "وبس"]) for post in posts) > 380
    assert sum(is_near_duplicate([*post, "صباح", "الفل"], ["صباح", "الفل", *post[::-1]]) for post in posts) < 4
    assert is_near_duplicate(["أنا", "هنا"], ["انا", "هنا"])
