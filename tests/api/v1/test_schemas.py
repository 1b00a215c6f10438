"""The base class of response schemas."""

import pytest

from kelma.api.v1.monitoring import Health


def test_missing_attribute_raises_instead_of_omitting_field():
    with pytest.raises(AttributeError, match="Health requires 'ok'"):
        Health().dump({})
