import itertools

from kelma.terms.trends.expressions import SampledPost, find_base_expression, find_expressions
from tests.support.factories import make_filler_word


def find_in_posts(texts, author=None):
    """Return the expressions of posts that have each of `texts` among distinct words. ، is a boundary."""
    fillers = map(make_filler_word, itertools.count())
    posts = [
        [*itertools.islice(fillers, 20), *(None if word == "،" else word for word in text.split()), next(fillers)]
        for text in [*texts, *[""] * 50]
    ]
    return find_expressions([SampledPost(author or index, words) for index, words in enumerate(posts)])


def test_whole_expression_is_found_without_its_parts():
    expressions = find_in_posts(["حسبي الله ونعم الوكيل"] * 6 + ["حسبى الله ونعم الوكيل"] * 2)
    assert list(expressions.values()) == [("حسبي الله ونعم الوكيل", 8, 0.8)]


def test_common_part_of_two_expressions_is_a_fragment():
    assert find_in_posts(["ان شاء الله"] * 8 + ["ما شاء الله"] * 6).keys() == {"ان شاء الله", "ما شاء الله"}


def test_parts_of_a_formula_over_five_words_are_not_expressions():
    assert not find_in_posts(["لا حول ولا قوة إلا بالله"] * 8)


def test_incidental_function_word_is_not_part_of_an_expression():
    assert find_in_posts(["في كريديت كارد"] * 6 + ["كريديت كارد"] * 9).keys() == {"كريديت كارد"}


def test_words_that_mostly_occur_apart_are_not_fixed():
    assert find_in_posts(["برنامج جميل"] * 6 + ["برنامج", "جميل"] * 14)["برنامج جميل"].cohesion is None


def test_expression_does_not_cross_punctuation():
    assert not find_in_posts(["كريديت ، كارد"] * 8)


def test_phrase_of_one_author_is_not_an_expression():
    assert not find_in_posts(["كريديت كارد"] * 8, author="one")


def test_form_with_proclitics_belongs_to_the_bare_expression():
    keys = {"خدمه العملاء", "بخدمه العملاء", "وبخدمه العملاء"}
    assert [find_base_expression(key, keys) for key in sorted(keys, key=len)] == [None, *["خدمه العملاء"] * 2]
