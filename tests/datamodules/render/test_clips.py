import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from attriscope.datamodules.render.clips import rendered_clips
from attriscope.datamodules.render.scene import KINDS
from attriscope.settings.rendering import RenderSettings
from attriscope.settings.video_data import VideoSettings

SHORT = VideoSettings(size=32, frames=16)
STRONG = RenderSettings(pulse_strength=[6.0, 6.0], compressed_share=0.0)


def colour_pulse(clip):
    """Green against the other channels, [T, H, W]: light and motion change all three alike."""
    video = clip.video.numpy()
    return video[:, 1] - (video[:, 0] + video[:, 2]) / 2


def peak_bpm(signal, fps):
    change = np.diff(signal) * np.hanning(len(signal) - 1)
    bpm = np.fft.rfftfreq(4096, 1 / fps) * 60
    return bpm[np.argmax(np.abs(np.fft.rfft(change, 4096)) / np.maximum(bpm, 45))]


@pytest.mark.parametrize("compressed_share", [0.0, 1.0])
def test_a_clip_depends_only_on_its_seed_and_name(compressed_share):
    settings = RenderSettings(compressed_share=compressed_share)
    first, second, other = (rendered_clips(settings, SHORT, "test", s, None) for s in (0, 0, 1))
    second[0], second[2]
    assert torch.equal(first[1].video, second[1].video)
    assert torch.equal(first[1].label, second[1].label)
    assert not torch.equal(first[1].video, other[1].video)


def test_a_clip_has_the_shapes_of_a_real_one():
    clips = rendered_clips(RenderSettings(), SHORT, "test", 0, None)
    clip = clips[1]
    assert (len(clips), clip.position, clip.group) == (6, 1, "astronaut")
    assert (clip.video.shape, clip.video.dtype) == ((16, 3, 32, 32), torch.float32)
    assert (clip.face.shape, clip.face.dtype) == ((128, 128, 3), torch.uint8)
    assert clip.video.std(dim=(0, 2, 3)) == pytest.approx([1, 1, 1], abs=1e-3)
    assert clip.label.std(correction=0) == pytest.approx(1)
    assert clip.planted_area.numel() == clip.planted_time.numel() == 0


@pytest.mark.parametrize(("compressed_share", "fps"), [(0.0, 30.0), (1.0, 30.0), (1.0, 25.0)])
def test_the_skin_darkens_just_after_the_label_rises(compressed_share, fps):
    settings = replace(STRONG, compressed_share=compressed_share)
    clips = rendered_clips(settings, VideoSettings(32, 64, fps), "validation", 0, None)
    # The two clips are joined, so this also shows that the second continues the first.
    halves = [clips[0], clips[1]]
    means = [colour_pulse(clip).mean((1, 2), where=centre(32)) for clip in halves]
    darkness = -np.concatenate([one - one.mean() for one in means])
    label = np.concatenate([clip.label for clip in halves])
    agreement = [np.corrcoef(darkness, np.roll(label, lag))[0, 1] for lag in range(-2, 6)]
    assert max(agreement) > 0.8
    assert np.argmax(agreement) - 2 in (0, 1)
    assert peak_bpm(darkness, fps) == pytest.approx(peak_bpm(label, fps), abs=3)


def centre(size):
    return np.pad(np.ones((size // 2, size // 2), bool), size // 4)


def test_parts_share_no_face_whatever_the_seed():
    settings = RenderSettings(train_clips=100, recordings=100)
    train, validation, test = (
        {one.group for one in rendered_clips(settings, SHORT, part, seed, None).recordings}
        for seed, part in enumerate(("train", "validation", "test"))
    )
    assert (len(train), len(validation), len(test)) == (40, 20, 20)
    assert len(train | validation | test) == 80
    development = replace(settings, test_faces="validation")
    clips = rendered_clips(development, SHORT, "test", 0, None)
    assert {one.group for one in clips.recordings} == validation


def test_each_epoch_has_new_clips_and_the_head_start_fades():
    settings = RenderSettings(
        train_frames=48, pulse_strength=[0.5, 0.5], head_start=16, compressed_share=0
    )
    clips = rendered_clips(settings, SHORT, "train", 0, None)
    plain = rendered_clips(replace(settings, head_start=1), SHORT, "train", 0, None)
    assert len(clips[0].label) == 48
    assert not torch.equal(plain.in_epoch(0, 0).label, plain.in_epoch(0, 1).label)
    early, late = (
        (clips.in_epoch(0, epoch).video - plain.in_epoch(0, epoch).video).abs().mean()
        for epoch in (0, 12)
    )
    assert early > 50 * late


@pytest.fixture(scope="module")
def planted():
    settings = replace(STRONG, planted=True, recordings=4)
    return rendered_clips(settings, VideoSettings(32, 64), "validation", 0, None)


@pytest.mark.parametrize("index", range(len(KINDS)), ids=KINDS)
def test_a_planted_pulse_is_where_and_when_the_truth_says(planted, index):
    faint = replace(planted.settings, pulse_strength=[1e-9, 1e-9])
    clip = planted[index]
    without = rendered_clips(faint, planted.video, "validation", 0, None)[index]
    pulse = (clip.video - without.video)[:, 1].square()
    area, time = clip.planted_area, clip.planted_time
    assert planted.recordings[index].conditions == {"planted": KINDS[index]}
    assert 0.01 < area.mean() < 0.3
    assert pulse[:, area > 0.05].sum() > 0.95 * pulse.sum()
    assert pulse[time > 0].sum() > 0.99 * pulse.sum()
    assert (time.mean() < 0.65) == (KINDS[index] == "stretch of time")


RENDER_ON_THREADS = """
import hashlib, cv2, numpy as np, threadpoolctl
from attriscope.datamodules.render.drawn import draw_portrait
from attriscope.datamodules.render.scene import Scene
from attriscope.settings import RenderSettings, VideoSettings

for threads in (1, 2):
    cv2.setNumThreads(threads)
    with threadpoolctl.threadpool_limits(threads):
        rng = np.random.default_rng(0)
        scene = Scene(draw_portrait(0), 1, RenderSettings(), VideoSettings(frames=16), rng)
        unrounded = list(scene.actors[0].draw(range(8), [scene.background] * 8))
        both = np.stack(unrounded).tobytes() + scene.film(0)[0].tobytes()
        print(hashlib.sha256(both).hexdigest())
"""


def test_a_clip_does_not_depend_on_the_number_of_threads():
    # OpenBLAS's kernels for AVX2, which it also takes on some newer processors, round by it.
    has_avx2 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    kernels = {"OPENBLAS_CORETYPE": "Haswell"} if has_avx2 else {}
    environment = {**os.environ, **kernels, "OPENBLAS_NUM_THREADS": "2"}
    printed = subprocess.check_output([sys.executable, "-c", RENDER_ON_THREADS], env=environment)
    one, two = printed.split()
    assert one == two
