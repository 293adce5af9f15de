import pytest

from burden.capture.snapshots import Snapshot
from burden.capture.trial import Blob
from burden.core.errors import InputError


@pytest.mark.parametrize("comment", ["", "canary-1", "é\n comment=" * 2000], ids=len)
def test_an_empty_tree_is_read_back(comment):
    assert Snapshot.from_tar(Snapshot().to_tar(comment)) == Snapshot()


def test_a_damaged_archive_is_not_taken_for_an_empty_one():
    whole = Snapshot({"a": Blob(b"text")}).to_tar("canary-1")
    for damaged in (b"", whole[:1024], whole[:1024] + bytes(512) + whole[1536:]):
        with pytest.raises(InputError, match="cannot be read"):
            Snapshot.from_tar(damaged)
