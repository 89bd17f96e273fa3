import errno
import os

import pytest
from filelock import FileLock

from attriscope.datamodules.cache import Cache, CacheError


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ATTRISCOPE_CACHE", str(tmp_path / "cache"))


def make(folder):
    (folder / "part").write_text("whole")


@pytest.mark.parametrize(
    "damage",
    [lambda path: os.truncate(path, 2), lambda path: path.write_text("whale"), os.unlink],
    ids=["cut", "changed", "deleted"],
)
def test_a_damaged_entry_is_made_again(damage):
    cache = Cache("things")
    folder = cache.get("key", make)
    assert cache.get("key", pytest.fail) == cache.find("key") == folder
    damage(folder / "part")
    assert cache.find("key") is None
    assert (cache.get("key", make) / "part").read_text() == "whole"


def test_what_a_kill_left_is_removed_but_not_what_is_being_made():
    root = Cache("things").root
    for name in ("killed", "busy"):
        (root / f"{name}.partial").mkdir(parents=True)
    (root / ".of-an-earlier-release.partial").touch()
    with FileLock(root / "busy.lock"):
        Cache("things")
    assert [path.name for path in root.glob("*.partial")] == ["busy.partial"]


def test_only_its_own_faults_are_blamed_on_the_cache(tmp_path):
    def fill_the_disk(folder):
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(CacheError, match="No space left"):
        Cache("things").get("key", fill_the_disk)
    with pytest.raises(FileNotFoundError):
        Cache("things").get("key", lambda _: (tmp_path / "source").read_text())
