from hypothesis import given
from hypothesis import strategies as st

from kelma.backoff import Backoff


def test_delay_doubles_up_to_the_maximum():
    assert [Backoff(1, 10).get_delay(failure_count) for failure_count in range(1, 7)] == [1, 2, 4, 8, 10, 10]


def test_increment_gives_linear_growth():
    backoff = Backoff(1, 3, multiplier=1, increment_seconds=1)
    assert [backoff.get_delay(failure_count) for failure_count in range(1, 5)] == [1, 2, 3, 3]


@given(st.integers(0, 10**9))
def test_jittered_delay_stays_within_its_bounds(failure_count):
    delay = Backoff(0.5, 100, multiplier=4.0).get_delay(failure_count)
    assert delay <= Backoff(0.5, 100, multiplier=4.0, jitter=0.1).get_delay(failure_count) <= 1.1 * delay
