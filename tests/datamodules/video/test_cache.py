import errno
import os
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from attriscope.datamodules.video import crops, source
from attriscope.datamodules.video.prepare import open_clips
from attriscope.errors import InputError
from attriscope.settings.video_data import VideoSettings
from tests.support.videos import write_label, write_video

SMALL = {"size": 16, "frames": 32}


@pytest.fixture
def video(tmp_path, monkeypatch):
    monkeypatch.setenv("ATTRISCOPE_CACHE", str(tmp_path / "cache"))
    return write_video(tmp_path / "a.mp4", seconds=2)


@pytest.fixture
def decoded(monkeypatch):
    paths, decode = [], source.decode_video
    monkeypatch.setattr(
        source, "decode_video", lambda *given: paths.append(given) or decode(*given)
    )
    return paths


def first_clip(path, **settings):
    return open_clips(path, VideoSettings(**SMALL | settings))[0]


def test_only_what_changes_the_crops_decodes_again(video, decoded):
    first_clip(video)
    copy = video.with_name("copy.mp4")
    copy.write_bytes(video.read_bytes())
    write_label(copy.with_suffix(".csv"), seconds=2)
    assert first_clip(copy, normalise="recording", band=[40, 200]).label.isfinite().all()
    assert len(decoded) == 1
    assert first_clip(video, size=8).video.shape[-1] == 8
    assert len(decoded) == 2


def test_a_replaced_video_is_not_served_stale(video):
    before = first_clip(video).video
    assert not torch.equal(before, first_clip(write_video(video, seconds=2, bpm=100)).video)


def test_of_several_readers_one_decodes(video, decoded):
    with ThreadPoolExecutor(3) as pool:
        clips = list(pool.map(first_clip, [video] * 3))
    assert len(decoded) == 1
    assert torch.equal(clips[0].video, clips[2].video)


def test_memory_does_not_grow_with_the_video(video):
    def peak(seconds):
        path = write_video(video, seconds=seconds)
        tracemalloc.start()
        first_clip(path, size=64)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    first_clip(video)  # Compiles and imports.
    assert peak(20) < peak(3) + 2e6  # Its further crops alone are 12 MB.


def test_a_damaged_entry_is_made_again(video):
    before = first_clip(video).video
    os.truncate(next(video.parent.glob("cache/video/*/crops")), 100)
    assert torch.equal(first_clip(video).video, before)


KILLED_WHILE_CACHING = """
import os, sys
from attriscope.datamodules.video import crops, layouts
from attriscope.settings.video_data import VideoSettings
crops.CropFile.flush = lambda self: os._exit(9)
layouts.find_sources(sys.argv[1])[0].crops(VideoSettings(size=16, frames=32))
"""


def test_a_kill_leaves_nothing_that_is_mistaken_for_an_entry(video, pytestconfig):
    command = [sys.executable, "-c", KILLED_WHILE_CACHING, video]
    assert subprocess.run(command, cwd=pytestconfig.rootpath).returncode == 9
    assert list(video.parent.glob("cache/video/*.partial"))
    assert first_clip(video).video.std() == pytest.approx(1, abs=0.01)
    assert not list(video.parent.glob("cache/video/*.partial"))


def test_a_full_disk_is_blamed_on_the_cache(video, monkeypatch):
    def fail(self):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(crops.CropFile, "flush", fail)
    with pytest.raises(InputError, match=r"No space left.*ATTRISCOPE_CACHE"):
        first_clip(video)
    assert not list(video.parent.glob("cache/video/*/crops"))
