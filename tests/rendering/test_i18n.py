"""Translation outside a request."""

from datetime import date

import pytest

from kelma.errors import KelmaError
from kelma.rendering.i18n import format_date, get_language, gettext, use_language


def test_language_applies_only_inside_its_block():
    with use_language("en"):
        with use_language("ar"):
            assert (gettext("New words"), format_date(date(2025, 3, 1))) == ("كلمات جديدة", "1 مارس 2025")
        assert get_language() == "en"


def test_unknown_language_is_rejected():
    with pytest.raises(KelmaError, match="got 'fr'"), use_language("fr"):
        pass
