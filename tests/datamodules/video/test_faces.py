import sys

import pytest

from attriscope.datamodules.video.faces import detector
from attriscope.datamodules.video.prepare import open_clips
from attriscope.settings.video_data import VideoSettings
from tests.support.videos import write_video


@pytest.mark.parametrize("fault", ["cannot be imported", "has no cascade"])
def test_faces_are_still_found_when_opencv(fault, tmp_path, monkeypatch, request):
    video, settings = write_video(tmp_path / "a.mp4", seconds=1), VideoSettings(16, frames=16)
    usual = open_clips(video, settings)[0].face.float()
    if fault == "cannot be imported":
        monkeypatch.setitem(sys.modules, "cv2", None)
    else:
        monkeypatch.delattr("cv2.CascadeClassifier")
    detector.cache_clear()
    request.addfinalizer(detector.cache_clear)
    clips = open_clips(video, settings)
    assert "scikit-image's LBP cascade" in clips.recordings[0].note
    assert clips[0].face.float().mean() == pytest.approx(usual.mean(), abs=10)
