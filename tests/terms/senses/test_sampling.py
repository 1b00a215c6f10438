"""Drawing independent uses."""

import pytest

from kelma.terms.senses.sampling import draw_sample
from tests.support.sense_corpus import generate_uses


@pytest.mark.parametrize("shared_field", ["post_id", "author", "minhash_signature", "context"])
def test_dependent_uses_count_once(shared_field):
    uses = generate_uses("جامد", 0, 10, True)
    value = {"post_id": 1, "author": "a", "minhash_signature": bytes(32), "context": uses[0].context}[shared_field]
    assert len(draw_sample(uses, True, 20)) == 10
    assert len(draw_sample([use._replace(**{shared_field: value}) for use in uses], True, 20)) == 1


def test_one_more_use_replaces_at_most_one_sampled_use():
    uses = generate_uses("جامد", 0, 50, True)
    assert len(set(draw_sample(uses, True, 20)) - set(draw_sample(uses[1:], True, 20))) <= 1
