import pytest

from kelma.services.posts.validation import MAX_BATCH_SIZE_POSTS
from kelma.sources.events import Change
from kelma.sources.spool import Spool
from tests.support.spool_contents import drain_spool


@pytest.fixture
def spooled_changes(spool):
    """The changes in `spool`, which exceed both the count limit and the size limit of one file."""
    changes = [Change("delete", str(number)) for number in range(2000)]
    changes += [Change("post", {"text": f"{number}\n\r\u2028\ud83d\0" + "ض" * 25_000}) for number in range(30)]
    for change in changes:
        spool.append_changes([change])
    return changes


def test_changes_round_trip_in_order(spool, spooled_changes, tmp_path):
    assert drain_spool(spool) == spooled_changes
    assert (spool.size_bytes, list(tmp_path.iterdir())) == (0, [])


def test_each_file_fits_one_request(spool, spooled_changes):
    assert all(path.stat().st_size < 10**6 for path in spool.files)
    assert all(path.read_bytes().count(b"\n") <= MAX_BATCH_SIZE_POSTS for path in spool.files)


def test_file_is_kept_if_consuming_raises(spool, spooled_changes):
    with pytest.raises(KeyError), spool.consume_oldest_file():
        raise KeyError
    assert drain_spool(spool) == spooled_changes


def test_truncated_line_loses_no_other_change(spool, tmp_path):
    spool.append_changes([Change("delete", "1"), Change("delete", "نص")])
    spool.files[0].write_bytes(spool.files[0].read_bytes()[:-4])
    reopened_spool = Spool(tmp_path, 2**30)
    reopened_spool.append_changes([Change("delete", "3")])
    assert drain_spool(reopened_spool) == [("delete", "1"), ("delete", "3")]
