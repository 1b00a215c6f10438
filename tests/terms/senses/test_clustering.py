"""Clustering uses into senses, on synthetic vectors."""

from kelma.terms.senses.clustering import extend_reviewed_senses, find_senses
from tests.support.sense_corpus import generate_samples


def get_uses(samples):
    return {sample.use for sample in samples}


def test_new_sense_grows_from_its_core():
    old_samples = generate_samples(1, 25, False) + generate_samples(1, 15, True)
    new_samples = generate_samples(2, 12, True)
    senses = find_senses(old_samples + new_samples, get_uses(new_samples[:6]), {}, ())
    [new_sense] = [sense for sense in senses if sense.is_new]
    assert set(new_sense.uses) == get_uses(new_samples)


def test_two_known_senses_are_separated():
    first, second = (generate_samples(sense, 14, False) + generate_samples(sense, 14, True) for sense in (1, 2))
    senses = find_senses(first + second, (), {}, ())
    assert not any(sense.is_new for sense in senses)
    majority_counts = [max(len(get_uses(group) & set(sense.uses)) for group in (first, second)) for sense in senses]
    assert sum(majority_counts) >= 0.9 * len(first + second)


def test_reviewed_sense_expands_without_absorbing_another():
    old_samples = generate_samples(1, 25, False, sense_id=1) + generate_samples(1, 15, True, sense_id=1)
    reviewed, similar = generate_samples(2, 12, True, sense_id=2), generate_samples(2, 5, True)
    other = generate_samples(3, 12, True)
    samples = old_samples + reviewed + similar + other
    senses = find_senses(samples, get_uses(other), extend_reviewed_senses(samples, {2}), new_ids={2})
    uses_by_id = {sense.id: set(sense.uses) for sense in senses if sense.is_new}
    assert uses_by_id == {2: get_uses(reviewed + similar), None: get_uses(other)}
