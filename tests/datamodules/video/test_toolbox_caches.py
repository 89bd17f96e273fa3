"""Caches as rPPG-Toolbox names and fills them."""

import numpy as np
import pytest

from attriscope.datamodules.pulse.heart_rate import heart_rate
from attriscope.datamodules.video.layouts import find_sources
from attriscope.datamodules.video.prepare import open_clips
from attriscope.errors import InputError
from attriscope.settings.video_data import VideoSettings
from tests.support.videos import green_trace, pictures, portrait, pulse

MMPD = "subject12_L2_MO4_E2_S5_GE1_GL2_H2_MA2"


def write_cache(root, origin, name, frames="Raw", label="Raw", fps=30, seconds=6):
    folder = root / (
        f"{origin}_SizeW8_SizeH8_ClipLength20_DataType{frames}_DataAugNone_LabelType{label}"
        "_Crop_faceTrue_BackendHC_Large_boxTrue_Large_size1.5"
    )
    folder.mkdir(exist_ok=True)
    times = np.arange(seconds * fps) / fps
    raw, wave = pictures(times, scene=portrait(8)).astype(float), pulse(times)
    changes = np.r_[np.diff(raw, axis=0) / (raw[1:] + raw[:-1]), 0 * raw[:1]]
    kinds = {"Raw": raw, "Standardized": (raw - raw.mean()) / raw.std(), "DiffNormalized": changes}
    video = np.concatenate([kinds[kind] for kind in frames.split("_")], axis=-1)
    if label == "DiffNormalized":
        wave = np.r_[np.diff(wave) / np.diff(wave).std(), 0]
    for k in range(len(times) // 20):
        np.save(folder / f"{name}_input{k}.npy", video[20 * k : 20 * k + 20])
        np.save(folder / f"{name}_label{k}.npy", wave[20 * k : 20 * k + 20])
    return folder


def test_frames_that_are_differences_are_refused_by_name(tmp_path):
    folder = write_cache(tmp_path, "PURE", "101", frames="DiffNormalized")
    (tmp_path / "short").symlink_to(folder)
    for path in (folder, tmp_path / "short"):
        with pytest.raises(InputError, match="its frames are DiffNormalized"):
            open_clips(path, VideoSettings(8))


@pytest.mark.parametrize("frames", ["Raw", "Standardized", "DiffNormalized_Standardized"])
def test_the_picture_is_taken_and_a_label_of_differences_is_integrated(tmp_path, frames):
    clips = open_clips(
        write_cache(tmp_path, "PURE", "101", frames, "DiffNormalized"), VideoSettings(8)
    )
    for signal in (clips[0].label, green_trace(clips)):
        assert np.corrcoef(signal, pulse(np.arange(160) / 30))[0, 1] > 0.995
    assert 0 <= clips[0].picture.min() < 100 < clips[0].picture.max() <= 255


@pytest.mark.parametrize(
    ("origin", "name", "fps", "given"),
    [
        ("UBFC-PHYS", "s1_T1", 35, None),
        ("COHFACE", "100", 20, None),
        ("BP4DPlus", "F001T1", 25, None),
        ("Mine", "a", 35, 35),
        ("PURE", "101", 20, 20),
    ],
)
def test_the_frame_rate_is_the_given_one_or_the_data_sets(tmp_path, origin, name, fps, given):
    folder = write_cache(tmp_path, origin, name, fps=fps)
    clips = open_clips(folder, VideoSettings(8, image_fps=given, resample=False))
    for signal in (clips[0].label, green_trace(clips)):
        assert heart_rate(signal, 30) == pytest.approx(72, abs=1)
    assert ("was filmed at" in clips.recordings[0].note) == (given is None)


def test_ubfc_s_slower_subjects_keep_their_rate(tmp_path):
    folder = write_cache(tmp_path, "UBFC-rPPG", "subject26")
    assert open_clips(folder, VideoSettings(8)).recordings[0].fps == 23.3
    assert open_clips(folder, VideoSettings(8, resample=False)).recordings[0].fps == 30


def test_what_the_name_does_not_tell_is_asked_for(tmp_path):
    folder = write_cache(tmp_path, "Mine", "subject1", label="DiffNormalized", fps=25, seconds=8)
    with pytest.raises(InputError, match=r"its frame rate\. Give --video.image_fps RATE\.$"):
        open_clips(folder, VideoSettings(8))
    folder = folder.rename(tmp_path / "cache")
    with pytest.raises(InputError, match=r"image_fps.*cache_frames.*cache_labels"):
        open_clips(folder, VideoSettings(8))
    told = VideoSettings(8, image_fps=25, cache_frames=["Raw"], cache_labels="DiffNormalized")
    clips = open_clips(folder, told)
    for signal in (clips[0].label, green_trace(clips)):
        assert np.corrcoef(signal, pulse(np.arange(160) / 30))[0, 1] > 0.99


def test_subjects_and_conditions_are_those_of_the_raw_files(tmp_path):
    expected = {
        ("PURE", "101"): ("pure-01", {"motion": "steady"}),
        ("PURE", "1002"): ("pure-10", {"motion": "talking"}),
        ("COHFACE", "100"): ("cohface-1", {}),
        ("COHFACE", "1003"): ("cohface-10", {}),
        ("BP4DPlus", "F001T1"): ("bp4d-F001", {}),
        ("Mine", "F001T2"): ("bp4d-F001", {}),
        ("BP4DPlus", "M001T10"): ("bp4d-M001", {}),
        ("UBFC-rPPG", "subject12"): ("subject12", {}),
        ("UBFC-PHYS", "s3_T2"): ("ubfc-phys-s3", {"task": "speech"}),
        ("iBVP", "p01a"): ("ibvp-p01", {}),
        ("MMPD", MMPD): (
            "mmpd-12",
            {"light": "LED-high", "motion": "Walking", "exercise": "False", "skin_tone": "5"},
        ),
    }
    for origin, name in expected:
        write_cache(tmp_path, origin, name, seconds=1)
    sources = {source.name: source for source in find_sources(tmp_path)}
    found = {name: (source.group, source.conditions()) for name, source in sources.items()}
    assert found == {name: value for (_, name), value in expected.items()}
    assert sources["101"].is_among(["toolbox-1"])  # As format 1 named it.
