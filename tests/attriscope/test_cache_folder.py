import os
import stat
import subprocess
import sys
import tempfile

import pytest

from attriscope import cache_folder
from attriscope.datamodules.cache import Cache, CacheError

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs Unix permissions")


def fill(folder):
    (folder / "crops.npy").write_bytes(b"face" * 500_000)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("ATTRISCOPE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_a_new_cache_is_for_its_owner_alone(root):
    entry = Cache("video").get("key", fill)
    assert [mode(one) for one in (root, entry.parent, entry)] == [0o700] * 3


def test_any_use_closes_an_earlier_cache_of_faces_but_not_the_folder_around_it(root):
    (root / "video").mkdir(parents=True)
    for folder in (root, root / "video"):
        folder.chmod(0o755)
    Cache("texts")
    assert (mode(root), mode(root / "video")) == (0o755, 0o700)


def test_another_users_open_cache_is_refused(root, monkeypatch):
    folder = Cache("video").root
    folder.chmod(0o777)
    if os.getuid() == 0:
        os.chown(folder, 1234, -1)
    monkeypatch.setattr(os, "getuid", lambda: 4321)
    monkeypatch.setattr(type(folder), "chmod", lambda *_: None)
    with pytest.raises(CacheError, match="another user's"):
        Cache("video")


def test_the_command_clears_the_cache_and_nothing_else(root, command, capsys):
    entries = [Cache(kind).get("key", fill) for kind in ("video", "texts")]
    own = [root / "video" / "holiday.mp4", root / "weights.pth"]
    for path in own:
        path.write_text("mine")
    assert command("cache") == 0
    assert f"{root} holds 4.0 MB" in capsys.readouterr().out
    assert all(entry.exists() for entry in entries)
    assert command("cache", "clear") == 0
    assert {path for path in root.rglob("*") if path.is_file()} == set(own)


def test_a_temporary_cache_that_others_can_write_to_is_not_trusted(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    usual = cache_folder.temporary_root.__wrapped__()
    assert cache_folder.temporary_root.__wrapped__() == usual
    usual.chmod(0o777)
    other = cache_folder.temporary_root.__wrapped__()
    assert (other != usual, mode(other)) == (True, 0o700)


def test_it_compiles_and_caches_where_neither_the_install_nor_the_home_is_writable(tmp_path):
    for name in ("home", "__pycache__"):  # A file in a folder's place stops root too.
        (tmp_path / name).touch()
    (tmp_path / "tmp").mkdir()
    (tmp_path / "program.py").write_text(
        "from attriscope.cache_folder import cache_root\n"
        "from attriscope.compiling import compiled\n"
        "@compiled()\n"
        "def double(x):\n"
        "    return 2 * x\n"
        "print(double(21), cache_root())\n"
    )
    unset = ("ATTRISCOPE_CACHE", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    environment |= {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path / "tmp")}
    printed = subprocess.check_output([sys.executable, tmp_path / "program.py"], env=environment)
    (folder,) = (tmp_path / "tmp").iterdir()
    assert printed.decode() == f"42 {folder}\n"
    assert list(folder.glob("numba/*/*.nbc"))
