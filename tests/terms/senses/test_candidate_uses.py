"""Fixed phrases, names and attested uses are not candidate senses."""

from collections import Counter
from dataclasses import replace

from kelma.terms.senses.candidate_uses import select_candidate_uses
from kelma.terms.senses.config import DEFAULT_CONFIG
from kelma.terms.senses.sampling import get_neighbours
from kelma.terms.senses.screening import Screening
from tests.support.factories import make_filler_word
from tests.support.sense_corpus import generate_uses, make_use

WORD = "طلبات"
REFERENCE = generate_uses(WORD, 0, 20, False)


def select_candidate(window, reference=REFERENCE, unsampled_reference=(), key=WORD):
    screening = Screening(
        len(window), len(reference), {}, None, dict.fromkeys(window, 0.9), dict.fromkeys(reference, 0)
    )
    neighbours = Counter(map(get_neighbours, [*reference, *unsampled_reference]))
    return select_candidate_uses(key, screening, neighbours, DEFAULT_CONFIG)


def fill_template(template, in_window=True):
    return [make_use(template.format(make_filler_word(500 + index)), in_window) for index in range(12)]


def test_varied_new_contexts_are_a_candidate():
    window = generate_uses(WORD, 1, 12, True)
    candidate = select_candidate(window)
    assert (candidate.window_uses, candidate.is_name) == (window, False)


def test_contexts_attested_outside_sample_are_not_new():
    assert not select_candidate(
        generate_uses(WORD, 1, 12, True), unsampled_reference=generate_uses(WORD, 1, 100, False)
    )


def test_reference_uses_come_from_same_quantile_as_candidates():
    reference = generate_uses(WORD, 0, 100, False)
    probabilities = {use: index / 100 for index, use in enumerate(reference)}
    window = dict.fromkeys(generate_uses(WORD, 1, 4 * DEFAULT_CONFIG.candidate_use_count, True), 0.9)
    config = replace(DEFAULT_CONFIG, max_uses_per_neighbour=len(window))
    candidate = select_candidate_uses(WORD, Screening(len(window), 100, {}, None, window, probabilities), {}, config)
    assert min(map(probabilities.get, candidate.reference_uses)) == 0.75


def test_fixed_phrase_is_not_a_sense():
    assert not select_candidate(fill_template("تلبية طلبات {}"))


def test_common_word_that_became_a_name_is_marked():
    assert select_candidate(fill_template("تطبيق طلبات {}")).is_name


def test_adjective_after_name_cue_is_not_a_name():
    graded_uses = [make_use("كان فاشل جدا"), make_use("طلع فاشل اوي")]
    assert not select_candidate(fill_template("تطبيق فاشل {}") + graded_uses, key="فاشل")


def test_name_with_other_bearers_is_not_a_sense():
    reference = fill_template("الشيخ يوسف {}", in_window=False)
    assert not select_candidate(generate_uses("يوسف", 1, 12, True), reference, key="يوسف")
