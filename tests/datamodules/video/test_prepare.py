"""What users bring, each on a small generated file."""

import hashlib
import pickle

import numpy as np
import pytest
import torch
from PIL import Image

from attriscope.datamodules.pulse.heart_rate import heart_rate
from attriscope.datamodules.video import limits
from attriscope.datamodules.video.layouts import find_sources
from attriscope.datamodules.video.prepare import open_clips, open_sources
from attriscope.errors import InputError
from attriscope.settings.video_data import VideoSettings
from tests.support import videos
from tests.support.videos import encode, green_trace, pictures, portrait, pulse, write_video

TIMES = np.arange(180) / 30


def clips_of(path, **settings):
    return open_clips(path, VideoSettings(size=16, **settings))


def assert_shows_the_pulse(clips, start=0.0):
    trace = green_trace(clips)
    assert np.corrcoef(trace, pulse(start + np.arange(len(trace)) / 30))[0, 1] > 0.95


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("plain") / "vidéo d'essai 1.mp4")


@pytest.mark.parametrize("fps", [23, 25, 29.97, 50, 60])
def test_any_frame_rate_gives_the_true_pulse(tmp_path, fps):
    clips = clips_of(write_video(tmp_path / "a.mp4", fps=fps, label=True), resample=False)
    assert clips.recordings[0].fps == pytest.approx(fps, abs=0.01)
    assert_shows_the_pulse(clips)
    assert heart_rate(clips[0].label, 30) == pytest.approx(72, abs=1)


def test_a_variable_frame_rate(tmp_path):
    times = np.r_[np.arange(0, 3, 1 / 50), np.arange(3, 6, 1 / 15)]
    assert_shows_the_pulse(clips_of(encode(tmp_path / "a.mp4", pictures(times), times=times)))


def test_a_video_with_no_label_and_an_awkward_name(plain):
    clips = pickle.loads(pickle.dumps(clips_of(plain)))  # As a data loader's workers get it.
    (recording,), clip = clips.recordings, clips[0]
    assert (recording.status, recording.labelled, recording.still) == ("done", False, False)
    assert "last 20 frames" in recording.note
    assert clip.id == "vidéo d'essai 1_000" and clip.label.isnan().all()
    assert clip.video.shape == (160, 3, 16, 16) and clip.face.shape == (128, 128, 3)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.MOV", {"turns": 1}),
        ("a.mp4", {"turns": 2}),
        ("a.mp4", {"turns": 3}),
        ("a.avi", {}),
        ("a.avi", {"codec": "libx264", "bf": "2"}),
        ("a.avi", {"codec": "rawvideo", "pixels": "bgr24"}),
        ("a.avi", {"codec": "mjpeg", "pixels": "yuvj422p"}),
        ("a.mkv", {"pixels": "yuv444p10le"}),
        ("a.mkv", {"codec": "ffv1", "pixels": "bgr0"}),
        ("a.ts", {}),
    ],
)
def test_containers_rotations_and_pixel_formats_give_the_same_crop(tmp_path, name, options):
    frames = pictures(TIMES, scene=np.pad(portrait(), ((0, 0), (32, 0), (0, 0))))
    path = encode(tmp_path / name, frames, **options)
    assert_shows_the_pulse(clips_of(path))
    face = clips_of(path, box=[41, 6, 64, 64])[0].face.numpy()[::2, ::2]
    error = face - frames[0, 6:70, 41:105].astype(float)
    assert np.abs(error).mean() < 5 and np.abs(error.mean(axis=(0, 1))).max() < 1.5


def test_a_folder_of_images(tmp_path):
    (tmp_path / "take").mkdir()
    for index, picture in enumerate(pictures(np.arange(120) / 20)):
        Image.fromarray(picture).save(tmp_path / f"take/frame{index}.bmp")
    with pytest.raises(InputError, match=r"no timestamps.*--video.image_fps"):
        clips_of(tmp_path / "take", frames=64)
    videos.write_label(tmp_path / "take.csv")
    clips = clips_of(tmp_path / "take", image_fps=20)
    assert_shows_the_pulse(clips)
    assert clips.recordings[0].labelled


def test_no_face_is_refused_unless_a_box_is_given(tmp_path):
    path = videos.write_faceless_video(tmp_path / "wall.mp4")
    with pytest.raises(InputError, match=r"wall.mp4: no face was found.*--video.box"):
        clips_of(path)
    assert_shows_the_pulse(clips_of(path, box=[10, 10, 50, 50]))
    with pytest.raises(InputError, match="leaves the 96x96 picture"):
        clips_of(path, box=[50, 50, 50, 50])


def test_a_late_face_keeps_its_label_in_step(tmp_path):
    frames = pictures(np.arange(240) / 30)
    frames[:44] = 100
    videos.write_label(tmp_path / "a.csv", seconds=8)
    clips = clips_of(encode(tmp_path / "a.mp4", frames))
    assert "before a face was found" in clips.recordings[0].note
    assert np.corrcoef(green_trace(clips), clips[0].label)[0, 1] > 0.98


def test_the_larger_of_two_faces_is_taken(tmp_path):
    small = pictures(TIMES, 110, scene=np.pad(portrait(80), ((0, 48), (0, 0), (0, 0))))
    frames = np.concatenate([small, pictures(TIMES, scene=portrait(128))], axis=2)
    clips = clips_of(encode(tmp_path / "a.mp4", frames))
    assert "Of 2 faces, the largest was taken" in clips.recordings[0].note
    assert_shows_the_pulse(clips)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi"])
def test_a_cut_file_is_refused_though_a_clip_would_fit(tmp_path, suffix):
    with pytest.raises(InputError, match=r"is cut|is corrupt"):
        clips_of(videos.write_cut_video(tmp_path / f"a{suffix}", seconds=3), frames=32)


def test_damage_in_the_middle_is_refused(tmp_path, plain):
    content = bytearray(plain.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 2000] = bytes(2000)
    (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(InputError, match="corrupt"):
        clips_of(tmp_path / "a.mp4")


def test_a_mixed_folder_accounts_for_every_video(tmp_path, plain):
    for name in ("good", "mislabelled", "flat"):
        (tmp_path / f"{name}.mp4").write_bytes(plain.read_bytes())
    videos.write_label(tmp_path / "good.csv")
    videos.write_label(tmp_path / "mislabelled.txt", seconds=30)
    (tmp_path / "flat.csv").write_text("0\n" * 180)
    write_video(tmp_path / "short.mp4", seconds=1)
    (tmp_path / "empty.mov").touch()
    (tmp_path / "gone.mp4").symlink_to(tmp_path / "nowhere")
    (tmp_path / "._good.mp4").touch()
    clips = clips_of(tmp_path)
    expected = {
        "empty": ("skipped", False, "not a video"),
        "flat": ("done", False, "label is flat"),
        "gone": ("skipped", False, "missing"),
        "good": ("done", True, ""),
        "mislabelled": ("skipped", False, "30.0 s do not match the video's 6.0 s"),
        "short": ("skipped", False, "too short"),
    }
    assert [one.name for one in clips.recordings] == list(expected)
    for one in clips.recordings:
        assert (one.status, one.labelled) == expected[one.name][:2]
        assert expected[one.name][2] in one.note
    assert [clip.id for clip in clips] == ["flat_000", "good_000"]


def test_a_folder_with_nothing_usable_gives_each_reason(tmp_path):
    (tmp_path / "a.mp4").touch()
    write_video(tmp_path / "b.mp4", seconds=1 / 30)
    with pytest.raises(InputError, match=r"none of its 2 .*a.mp4: is cut.*b.mp4: is too short"):
        clips_of(tmp_path)


def test_subjects_left_out_are_never_opened(tmp_path, plain):
    (tmp_path / "good.mp4").write_bytes(plain.read_bytes())
    (tmp_path / "bad.mp4").touch()
    clips = open_sources(find_sources(tmp_path)[1:], tmp_path, VideoSettings(size=16))
    assert [one.name for one in clips.recordings] == ["good"]


def test_a_time_lapse_is_refused(tmp_path):
    with pytest.raises(InputError, match="too few to show a pulse"):
        clips_of(write_video(tmp_path / "a.mp4", fps=2))


def test_the_length_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "LONGEST_HOURS", 1e-4)
    with pytest.raises(InputError, match="over the limit"):
        clips_of(write_video(tmp_path / "a.mp4", seconds=1, seed=7))


@pytest.mark.parametrize(("noise", "options"), [(0, {}), (3, {}), (0, {"g": "25", "crf": "26"})])
def test_a_photograph_is_recognised(tmp_path, noise, options):
    frames = pictures(TIMES, scene=portrait(192), strength=0, noise=noise)
    (recording,) = clips_of(encode(tmp_path / "a.mp4", frames, **options)).recordings
    assert recording.still and "photograph" in recording.note


def test_a_motionless_face_with_a_faint_pulse_is_no_photograph(tmp_path):
    clips = clips_of(encode(tmp_path / "a.mkv", pictures(TIMES, strength=0.3), codec="ffv1"))
    assert not clips.recordings[0].still
    assert_shows_the_pulse(clips)


def test_the_two_normalisations(plain):
    by_clip = clips_of(plain, frames=90)[0].video
    torch.testing.assert_close(by_clip.mean((0, 2, 3)), torch.zeros(3), atol=1e-4, rtol=0)
    torch.testing.assert_close(by_clip.std((0, 2, 3)), torch.ones(3), atol=1e-3, rtol=0)
    whole = torch.cat([clip.video for clip in clips_of(plain, frames=90, normalise="recording")])
    assert (whole.mean(), whole.std()) == pytest.approx((0, 1), abs=1e-3)
    assert whole[:, 0].mean() > whole[:, 2].mean() + 0.2  # Skin stays redder than it is blue.


def test_a_real_face_at_50_fps(shared):
    clips = clips_of(shared / "data/video/face_50fps.mp4")
    assert (len(clips), clips.recordings[0].still) == (2, False)
    cheeks = torch.cat([clip.video[:, 1, 4:12, 4:12].mean((1, 2)) for clip in clips])
    assert heart_rate(cheeks, 30) == pytest.approx(68, abs=4)


def test_a_model_that_prepares_its_input_gets_the_picture_and_the_recordings_figures(plain):
    first, second = clips_of(plain, frames=90, normalise="none")
    whole = torch.cat([first.video, second.video]).double()
    assert (whole.mean(), whole.std()) == pytest.approx((first.mean, first.deviation), rel=1e-4)
    changes = whole.diff(dim=0) / (whole[1:] + whole[:-1])
    assert first.difference_deviation == pytest.approx(float(changes.std()), rel=1e-4)
    assert torch.equal(first.next_picture, second.picture[0]) and not second.next_picture.numel()
    smaller = open_clips(plain, VideoSettings(8, frames=90))
    assert [clip.identity for clip in smaller] == [first.identity, second.identity]
    assert first.identity != second.identity


@pytest.mark.parametrize("bpm", [45, 180, 200, 240])
def test_a_motionless_face_is_no_photograph_at_any_rate(tmp_path, bpm):
    frames = pictures(TIMES[:64], bpm, strength=0.3)
    clips = clips_of(encode(tmp_path / "a.mkv", frames, codec="ffv1"), frames=64)
    assert not clips.recordings[0].still


@pytest.mark.parametrize(
    ("name", "renamed", "options"),
    [
        ("a.h264", "a.h264", {}),
        ("a.h264", "a.mp4", {}),
        ("a.mjpeg", "a.mjpg", {"codec": "mjpeg", "pixels": "yuvj420p"}),
        ("a.m2v", "a.m2v", {"codec": "mpeg2video"}),
    ],
)
def test_a_bare_stream_needs_its_frame_rate(tmp_path, name, renamed, options):
    encode(tmp_path / name, pictures(np.arange(60) / 50), **options).rename(tmp_path / renamed)
    with pytest.raises(InputError, match=r"has no timestamps.*--video.image_fps"):
        clips_of(tmp_path, frames=32)
    clips = clips_of(tmp_path, frames=32, image_fps=50)
    assert clips.recordings[0].fps == 50
    assert_shows_the_pulse(clips)


def test_only_a_video_that_is_the_same_throughout_was_trained_on(tmp_path):
    for name, ending in [("a", b"1"), ("b", b"2"), ("copy", b"1")]:
        (tmp_path / f"{name}.avi").write_bytes(bytes(2**18) + ending)
    a, b, copy = find_sources(tmp_path)
    assert copy.is_among([a.known_as()]) and not b.is_among([a.known_as()])
    in_format_1 = f"video-{hashlib.sha256(bytes(2**18)).hexdigest()[:16]}"
    assert a.is_among([in_format_1])
