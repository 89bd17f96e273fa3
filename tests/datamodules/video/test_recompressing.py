import numpy as np
import pytest

from attriscope.datamodules.video.prepare import open_clips
from attriscope.settings.video_data import VideoSettings
from tests.support.videos import encode, pictures


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("turned.mp4", {"turns": 1}),
        ("fast.mp4", {"fps": 50}),
        ("odd.mkv", {"codec": "ffv1", "pixels": "bgr0"}),
    ],
)
def test_a_recompressed_clip_is_the_same_crop_of_the_same_moments(tmp_path, name, options):
    fps = options.get("fps", 30)
    frames = pictures(np.arange(3 * fps) / fps, strength=8)
    frames = frames[:, :95, :95] if name == "odd.mkv" else frames
    clips = open_clips(
        encode(tmp_path / name, frames, **options), VideoSettings(frames=32, size=32)
    )
    own = clips[1].picture.numpy()
    fine, coarse = (
        np.abs(clips.recompressed(*clips.entries[1], crf) - own).mean() for crf in (1, 35)
    )
    assert fine < 1.5 < coarse and fine < np.abs(clips[0].picture.numpy() - own).mean() / 3
