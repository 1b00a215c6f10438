import pytest

from kelma.errors import KelmaError
from kelma.taggers.ensemble import Options


@pytest.mark.parametrize("invalid_option", [{"rounds": 0}, {"threshold": 90}, {"held_out": float("nan")}, {"seed": -1}])
def test_invalid_option_is_named_in_error(invalid_option):
    with pytest.raises(KelmaError, match=next(iter(invalid_option))):
        Options(**invalid_option)
