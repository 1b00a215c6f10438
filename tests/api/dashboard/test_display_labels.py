"""Display labels cover the identifiers that pages show."""

from kelma.api.dashboard import display_labels
from kelma.services.system.status import WORK_KINDS


def test_every_work_kind_has_display_label():
    assert set(display_labels.WORK_KINDS) == set(WORK_KINDS)
