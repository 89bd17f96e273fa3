"""A portrait with a known pulse, moved along a known path."""

import cv2
import numpy as np
import pandas as pd
import pytest
import torch

from attriscope import Run
from attriscope.datamodules.video.decoding import decode_video
from attriscope.datamodules.video.faces import faces_in
from attriscope.datamodules.video.frames import rgb_frame
from attriscope.datamodules.video.prepare import open_clips
from attriscope.datamodules.video.tracking import Tracker, shots
from attriscope.errors import InputError
from attriscope.settings.video_data import VideoSettings
from tests.support.videos import encode, green_trace, pictures, portrait, pulse, write_label

TIMES = np.arange(120) / 30
FACE = 45  # The portrait's, in pixels.
WALL = (120, 130, 140)


def moved(across=0.0, down=0.0, zoom=1.0, tilt=0.0, shape=(112, 224)):
    """The portrait on a wall. Each argument is one value, or one a frame."""
    frames = []
    paths = np.broadcast_arrays(TIMES, across, down, zoom, tilt)
    for picture, _, x, y, scale, angle in zip(pictures(TIMES), *paths, strict=True):
        matrix = cv2.getRotationMatrix2D((48, 48), float(angle), float(scale))
        matrix[:, 2] += (shape[1] / 2 - 48 + x, shape[0] / 2 - 48 + y)
        frames.append(cv2.warpAffine(picture, matrix, shape[::-1], borderValue=WALL))
    return np.stack(frames)


def sway(period):
    return np.sin(2 * np.pi * TIMES / period)


def follow(frames):
    """The crop's windows and whether the face is lost, frame by frame."""
    frames = [rgb_frame(time, picture) for time, picture in zip(TIMES, frames, strict=True)]
    faces = faces_in(frames[0])
    box = faces[0].grown(1.5, frames[0].layout.shape)
    taken = list(shots(frames, Tracker(frames[0], faces), box, True))
    return np.array([one.window or box for one in taken]), np.array([one.lost for one in taken])


def clips_of(tmp_path, frames, turns=0, **settings):
    path = encode(tmp_path / "a.mp4", frames, turns=turns)
    return open_clips(path, VideoSettings(**{"size": 16, "frames": 30} | settings))


@pytest.mark.parametrize(("period", "start"), [(4, 0), (1, 0), (2, 2)])
def test_the_crop_keeps_to_the_face_from_its_first_move_without_jitter(period, start):
    path = np.c_[FACE * sway(period), 6 * sway(2)] * (start <= TIMES)[:, None]
    windows, lost = follow(moved(*path.T))
    assert not lost.any()
    assert np.abs(windows[:, :2] - windows[0, :2] - path).max() < 0.2


def test_the_crop_grows_as_the_face_comes_nearer():
    windows, lost = follow(moved(zoom=np.interp(TIMES, [0, 0.5], [1, 1.5])))
    assert not lost.any() and windows[-1, 2] / windows[0, 2] == pytest.approx(1.5, rel=0.12)


def test_a_tilted_head_is_not_lost():
    windows, lost = follow(moved(tilt=50 * np.sin(np.pi * TIMES / 4)))
    assert not lost.any() and windows[-1] == pytest.approx(windows[0], abs=0.15 * FACE)


@pytest.mark.parametrize("turns", [0, 1])
def test_a_swaying_face_shows_its_pulse_only_if_followed(tmp_path, turns):
    clips = clips_of(tmp_path, moved(FACE * sway(2)), turns, normalise="recording")
    assert "the crop follows it" in clips.recordings[0].note
    assert np.corrcoef(green_trace(clips), pulse(TIMES))[0, 1] > 0.95
    assert (clips[2].face.float() - clips[3].face.float()).abs().mean() < 8
    with pytest.raises(InputError, match=r"lost in every clip.*--video.track true"):
        clips_of(tmp_path, moved(FACE * sway(2)), turns, track=False)


def test_a_face_that_stays_in_place_keeps_the_fixed_crop(tmp_path):
    frames = moved(0.05 * FACE * sway(2))
    clips = clips_of(tmp_path, frames)
    (face,) = faces_in(next(decode_video(tmp_path / "a.mp4")))
    fixed = clips_of(tmp_path, frames, box=list(face.grown(1.5, frames.shape[1:3])))
    assert all(torch.equal(a.picture, b.picture) for a, b in zip(clips, fixed, strict=True))
    assert not clips.recordings[0].note
    assert clips.recordings[0].face_size == pytest.approx(FACE, abs=3)


def walks_out():
    return moved(np.interp(TIMES, [0.7, 1.2, 2.4, 2.5], [0, 200, 200, -50]))


def fades_out():
    share = np.interp(TIMES, [0.8, 1.3, 2.4, 2.5], [1, 0, 0, 1])[:, None, None, None]
    return (share * moved() + (1 - share) * WALL).astype(np.uint8)


def is_covered():
    frames, board = moved(), cv2.resize(np.random.default_rng(0).random((8, 16, 3)), (224, 112))
    edges = np.interp(TIMES, [0, 1.3, 2.4, 2.5], [60, 150, 150, 0]).astype(int)
    for frame, edge in zip(frames, edges, strict=True):
        frame[:, :edge] = 255 * board[:, 224 - edge :]
    return frames


@pytest.mark.parametrize("film", [walks_out, fades_out, is_covered])
def test_clips_without_the_face_say_so(tmp_path, film):
    clips = clips_of(tmp_path, film())
    assert [clip.face_lost for clip in clips][1:] == [True, True, False]
    (recording,) = clips.recordings
    assert f"lost in {recording.lost_clips} of 4 clips" in recording.note
    assert np.corrcoef(clips[3].face.ravel(), clips[0].face.ravel())[0, 1] > 0.7


def turns_away():
    """The face as a drum, which turns by 80 degrees and brings the hair into view."""
    frames = moved()
    (face,) = faces_in(rgb_frame(0, frames[0]))
    radius, centre = 0.6 * face.width, face.left + face.width / 2
    rows, columns = np.indices(frames.shape[1:3], np.float32)
    place = (columns - centre) / radius
    for frame, angle in zip(
        frames, np.interp(TIMES, [1, 1.3, 2.7, 3], [0, 1.4, 1.4, 0]), strict=True
    ):
        around = np.arcsin(place.clip(-1, 1)) + angle
        source = np.where(abs(place) < 1, centre + radius * np.sin(around), columns)
        frame[:] = cv2.remap(frame, source.astype(np.float32), rows, cv2.INTER_LINEAR)
        frame[(abs(place) < 1) & (around > np.pi / 2)] = (60, 40, 30)
    return frames


@pytest.mark.parametrize(("track", "turns"), [(True, 0), (True, 1), (False, 0)])
def test_a_head_that_turns_is_not_lost(tmp_path, track, turns):
    clips = clips_of(tmp_path, turns_away(), turns, track=track)
    assert not any(clip.face_lost for clip in clips)
    assert [clip.head_turned for clip in clips] == [False, True, True, False]


def test_a_card_of_the_skin_s_colour_covers_the_face(tmp_path):
    frames = moved()
    frames[30:90, :, 60:170] = np.median(frames[0, 45:65, 102:122], axis=(0, 1))
    assert [clip.face_lost for clip in clips_of(tmp_path, frames)] == [False, True, True, False]


def test_a_turned_head_is_read_with_a_doubt_and_counts_as_an_error(command, tmp_path):
    video = encode(tmp_path / "a.mp4", turns_away())
    write_label(tmp_path / "a.csv", seconds=4)
    flags = ["--ckpt=green", "--data", video, "--out", tmp_path / "run", "--video.frames=60"]
    assert command("evaluate", *flags, "--methods=none", "--wandb.mode=disabled") == 0
    records = Run(tmp_path / "run").records().dropna(subset="value")
    assert set(records[records["metric"] == "hr_error"]["sample"]) == {"a_000", "a_001"}
    assert "head turned" in pd.read_csv(tmp_path / "run/recordings.csv")["doubt"][0]


def test_a_bystander_is_not_taken_for_a_face_that_left():
    frames = moved(np.where(TIMES < 1, -50, -300))
    frames[:, 16:96, 140:220] = portrait(80)
    assert follow(frames)[1][40:].all()


@pytest.mark.parametrize("across", [0, 15])
def test_a_face_of_20_pixels(tmp_path, across):
    frames = moved(across * 2.25 * sway(2), shape=(135, 180))
    small = [cv2.resize(frame, (80, 60), interpolation=cv2.INTER_AREA) for frame in frames]
    clips = clips_of(tmp_path, small, normalise="recording")
    assert not clips.recordings[0].lost_clips
    assert np.corrcoef(green_trace(clips), pulse(TIMES))[0, 1] > 0.95


def test_a_run_scores_only_the_clips_with_the_face_and_can_grow(command, tmp_path):
    video = encode(tmp_path / "a.mp4", np.concatenate([moved()[:64], 0 * moved()[:32] + 120]))
    flags = ["--ckpt=green", "--data", video, "--out", tmp_path / "run", "--video.frames=32"]
    flags += ["--methods=none", "--wandb.mode=disabled"]
    assert command("evaluate", *flags, "--limit=1") == 0
    assert len(list(tmp_path.glob("run/samples/*.json"))) == 1
    assert command("evaluate", *flags) == 0
    records = Run(tmp_path / "run").records().dropna(subset="value")
    assert set(records["sample"]) == {"a_000", "a_001"}
    assert "face lost" in pd.read_csv(tmp_path / "run/recordings.csv")["doubt"][0]
