from types import SimpleNamespace

import pytest

from kelma.text.inputs import iter_texts


def test_missing_values_become_none():
    assert list(iter_texts(["a", None, float("nan"), ""])) == ["a", None, None, ""]


def test_wrong_item_is_named():
    with pytest.raises(TypeError, match=r"texts\[1\] must be a string or a missing value, got int 5"):
        list(iter_texts(["a", 5]))


@pytest.mark.parametrize("texts", ["a", b"a", {"text": ["a"]}, SimpleNamespace(columns=["text"]), None])
def test_other_containers_are_refused(texts):
    with pytest.raises(TypeError, match="texts must be a list"):
        list(iter_texts(texts))
