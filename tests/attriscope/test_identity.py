"""A run folder is resumed only with the same data, labels and weights."""

import json
import os
import time
from pathlib import Path

import pytest
import torch

from attriscope import files
from attriscope.errors import InputError
from attriscope.runs.folder import Manifest, RunFolder
from attriscope.runs.identity import check_same_run, identity_of, weights_digest
from attriscope.runs.start import start_run
from attriscope.settings import Settings

LARGE = (8 << 20) + 1  # Enough to be remembered.
FORMAT_1_DIGEST = "615ee29f9bd8cfe0c545aa8acb69cf4609c788aa46b5af6713958b4c20ab5a17"  # Of it.


def edit_unseen(path, at=-1):
    """Change one byte in place, and put the file's dates back."""
    status = path.stat()
    with path.open("r+b") as file:
        file.seek(at % status.st_size)
        byte = file.read(1)[0]
        file.seek(-1, os.SEEK_CUR)
        file.write(bytes([(byte + 1) % 256]))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.fixture
def large(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/large.csv").write_bytes(bytes(LARGE))
    return tmp_path / "data/large.csv"


@pytest.fixture
def start(tmp_path):
    def start(command="evaluate", encoder="a/name", **settings):
        settings = Settings(out=str(tmp_path / "data/run"), **settings)
        settings.classifier.encoder = encoder
        return start_run(settings, Manifest("text", command))

    return start


def test_a_large_file_is_read_again_only_once_it_was_touched(large, monkeypatch):
    monkeypatch.setattr(time, "time_ns", lambda now=time.time_ns: now() + 10**10)
    before, opened, open_file = files.file_digest(large), [], Path.open
    monkeypatch.setattr(Path, "open", lambda *a, **k: opened.append(a[0]) or open_file(*a, **k))
    assert files.file_digest(large) == before and large not in opened
    time.sleep(0.02)  # The clock above is false, so the file system's must really tick.
    edit_unseen(large, at=LARGE // 2)
    assert files.file_digest(large) != before


def test_an_edit_within_one_tick_of_the_file_systems_clock_is_seen(large, monkeypatch):
    second = time.time_ns() // 10**9 * 10**9
    monkeypatch.setattr(time, "time_ns", lambda: second + 10**9)
    monkeypatch.setattr(files, "_stamp", lambda _: (LARGE, 1, second, second))
    before = files.file_digest(large)
    edit_unseen(large)
    assert files.file_digest(large) != before


@pytest.mark.parametrize("whole_folder", [False, True])
@pytest.mark.parametrize(
    ("setting", "message"),
    [("data", "other data"), ("ckpt", "another checkpoint"), ("encoder", "classifier.encoder")],
)
def test_a_change_in_the_last_byte_is_another_run(start, large, setting, message, whole_folder):
    given = {setting: str(large.parent if whole_folder else large)}
    start(**given)
    start(**given)  # The run lies in the folder, and is no part of it.
    edit_unseen(large)
    with pytest.raises(InputError, match=message):
        start(**given)


def test_data_behind_a_link_or_beside_a_run_json_of_the_users_counts(start, large, tmp_path):
    (tmp_path / "links").mkdir()
    (tmp_path / "links/part").symlink_to(large.parent)
    large.with_name("run.json").write_text('{"speed": 3}')
    start(data=str(tmp_path / "links"))
    edit_unseen(large)
    with pytest.raises(InputError, match="other data"):
        start(data=str(tmp_path / "links"))


def test_an_evaluation_grows_but_never_shrinks(start):
    for limit, lower in [(2, 1), (5, 2), (None, 5)]:
        assert start(limit=limit).manifest().identity["limit"] == limit
        with pytest.raises(InputError, match="can only grow"):
            start(limit=lower)


def test_a_training_with_another_limit_is_another_run(start):
    start("train", limit=2)
    with pytest.raises(InputError, match="limit = 2, not 5"):
        start("train", limit=5)


def test_a_run_of_format_1_resumes_and_is_then_held_to_every_byte(start, large):
    run = start(data=str(large))
    content = json.loads(run.manifest_path.read_text())
    content["identity"] = {"ckpt": "", "data": FORMAT_1_DIGEST}
    run.manifest_path.write_text(json.dumps(content))
    settings = Settings(data=str(large), out=str(run.path))
    (note,) = check_same_run(RunFolder(run.path), identity_of(settings, "evaluate"))
    assert "earlier release" in note
    with pytest.raises(InputError, match="other data"):
        start(data=__file__)
    with pytest.raises(InputError, match="seed = 0, not 1"):  # What it lacks had its default.
        start(data=str(large), encoder=settings.classifier.encoder, seed=1)
    start_run(settings, Manifest("text", "evaluate"))
    edit_unseen(large)
    with pytest.raises(InputError, match="other data"):
        start_run(settings, Manifest("text", "evaluate"))


def test_weights_are_told_apart_by_any_number():
    network = torch.nn.Sequential(torch.nn.Linear(2, 3), torch.nn.BatchNorm1d(3)).bfloat16()
    before = weights_digest(network)
    assert weights_digest(network) == before
    network[1].running_var[-1] += 1
    assert weights_digest(network) != before
