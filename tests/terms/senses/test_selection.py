"""Judging forms against each other, on features drawn from their null distributions."""

from dataclasses import replace

import numpy as np

from kelma.terms.senses.config import DEFAULT_CONFIG
from kelma.terms.senses.selection import (
    NULL_MODEL_DISTRIBUTIONS,
    EmpiricalNull,
    FormEvidence,
    select_discoveries,
    select_suspects,
)
from kelma.terms.senses.semantic_shift import MAX_MISFIT

NULL_DISTRIBUTIONS = DEFAULT_CONFIG.learned.null_distributions
FORM_COUNT = 400
SUBSTITUTION = {"substitute_gain": 3, "substitute_margin": 2, "excess_uses": 2, "context_shift": 3, "misfit": 0.25}


def generate_forms(count, first_id=0, noise=0.0, window_use_count=20, **excesses):
    """Return forms whose features exceed their null centres by `excesses`, plus `noise` times their null spreads."""
    rng = np.random.default_rng(first_id)

    def draw_features(distributions):
        flags = {name: excesses.get(name, 0.0) for name in ("function_substitute", "dropped_fraction", "new_name")}
        return flags | {
            name: rng.normal(centre + excesses.get(name, 0), noise * spread)
            for name, (centre, spread) in distributions.items()
        }

    return [
        FormEvidence(
            term_id, "", window_use_count, 20, *map(draw_features, (NULL_DISTRIBUTIONS, NULL_MODEL_DISTRIBUTIONS))
        )
        for term_id in range(first_id, first_id + count)
    ]


def find_term_ids(forms):
    null = EmpiricalNull(forms, 1.0, DEFAULT_CONFIG)
    discoveries = select_discoveries(select_suspects(forms, null, DEFAULT_CONFIG), null, DEFAULT_CONFIG)
    return {term_id for term_id, _ in discoveries}


UNCHANGED = generate_forms(FORM_COUNT, noise=0.5)


def test_no_change_gives_no_discovery():
    assert not find_term_ids(UNCHANGED)


def test_no_forms_give_no_discovery():
    assert not find_term_ids([])


def test_substitution_is_discovered():
    assert find_term_ids(UNCHANGED + generate_forms(1, FORM_COUNT, **SUBSTITUTION)) == {FORM_COUNT}


def test_change_of_genre_is_not_discovered():
    assert not find_term_ids(generate_forms(FORM_COUNT, noise=0.5, **SUBSTITUTION))


def test_fluent_shift_is_discovered_without_misfit():
    shifted = generate_forms(1, FORM_COUNT, window_use_count=60, context_shift=2, separation=0.5)
    assert find_term_ids(UNCHANGED + shifted) == {FORM_COUNT}


def test_new_name_is_discovered_without_other_evidence():
    assert find_term_ids(UNCHANGED + generate_forms(1, FORM_COUNT, new_name=1.0)) == {FORM_COUNT}


def test_misfit_alone_is_not_discovered():
    null = EmpiricalNull(UNCHANGED, 1.0, DEFAULT_CONFIG)
    assert not select_discoveries(
        UNCHANGED[:40] + generate_forms(1, FORM_COUNT, misfit=MAX_MISFIT), null, DEFAULT_CONFIG
    )


def test_growth_alone_is_not_discovered():
    assert not find_term_ids(UNCHANGED + generate_forms(1, FORM_COUNT, window_use_count=2000))


def test_only_growing_forms_are_suspects_below_first_cutoff():
    forms = UNCHANGED + generate_forms(1, FORM_COUNT, window_use_count=60, context_shift=-9)
    config = replace(DEFAULT_CONFIG, growing_suspect_fraction=1.0)
    suspects = select_suspects(forms, EmpiricalNull(forms, 1.0, config), config)
    assert [form.term_id for form in suspects[config.min_suspect_count :]] == [FORM_COUNT]


def test_suspects_are_bounded_and_best_first():
    forms = UNCHANGED + generate_forms(1, FORM_COUNT, **SUBSTITUTION)
    suspects = select_suspects(
        forms, EmpiricalNull(forms, 1.0, DEFAULT_CONFIG), replace(DEFAULT_CONFIG, max_suspect_count=25)
    )
    assert (len(suspects), suspects[0].term_id) == (25, FORM_COUNT)
