"""Each data set's layout, generated with a known pulse."""

import json

import h5py
import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from attriscope.datamodules.pulse.heart_rate import heart_rate
from attriscope.datamodules.video.prepare import open_clips
from attriscope.errors import InputError
from attriscope.settings.video_data import VideoSettings
from tests.support.videos import green_trace, pictures, pulse, write_ubfc, write_video

SECONDS = 3
SETTINGS = VideoSettings(size=16, frames=80)


def times(rate):
    return np.arange(round(SECONDS * rate)) / rate


def ubfc_rppg_2(root):
    write_ubfc(root, [12], seconds=SECONDS)
    label = root / "subject12/ground_truth.txt"
    rows = np.loadtxt(label)[:, :-1]  # As in real files: one short, a late clock, a repeated time.
    rows[1] = 40 + 30 * np.random.default_rng(0).random(rows.shape[1])
    rows[2] += 17.4
    rows[2, 10] = rows[2, 9]
    np.savetxt(label, rows)
    return "subject12", {}


def ubfc_rppg_1(root):
    write_video(root / "5-gt/vid.avi", seconds=SECONDS, fps=28.7)
    rows = [f"{1000 * t:.0f},72,98,{50 + 40 * pulse(t):.0f}\n" for t in times(62)]
    (root / "5-gt/gtdump.xmp").write_text("".join(rows))
    return "ubfc1-5-gt", {}


def ubfc_phys(root):
    write_video(root / "s3/vid_s3_T2.avi", seconds=SECONDS, fps=35)
    np.savetxt(root / "s3/bvp_s3_T2.csv", pulse(times(64)), "%.3f")
    return "ubfc-phys-s3", {"task": "speech"}


def pure(root):
    start, folder = 1392643993642815000, root / "04-02/04-02"
    folder.mkdir(parents=True)
    for time, picture in zip(times(30), pictures(times(30)), strict=True):
        Image.fromarray(picture).save(folder / f"Image{start + round(time * 1e9)}.png")
    samples = [  # The sensor starts before the camera.
        {"Timestamp": start + round(t * 1e9), "Value": {"waveform": round(50 + 40 * pulse(t))}}
        for t in np.arange(-20, 60 * SECONDS) / 60
    ]
    (root / "04-02/04-02.json").write_text(json.dumps({"/FullPackage": samples}))
    return "pure-04", {"motion": "talking"}


def mmpd(root):
    conditions = {"light": "LED-low", "motion": "Walking", "exercise": "False"}
    content = {"video": pictures(times(30)) / np.float32(255), "GT_ppg": pulse(times(30))}
    misnamed = {"motion": "Watching Videos"}  # As in early copies.
    savemat(root / "p7_3.mat", content | conditions | misnamed | {"skin_color": 5})
    return "mmpd-7", conditions | {"skin_tone": "5"}


def cohface(root):
    write_video(root / "21/2/data.avi", seconds=SECONDS, fps=20)
    with h5py.File(root / "21/2/data.hdf5", "w") as file:
        file["pulse"], file["time"] = pulse(times(256)), times(256)
        file.attrs["illumination"] = np.array([b"natural"])
    return "cohface-21", {"light": "natural"}


def toolbox(root):
    root = root / "UBFC-rPPG_DataTypeStandardized_LabelTypeRaw"
    root.mkdir()
    frames = pictures(times(30))[:, :32, :32].astype(float)
    for k, chunk in enumerate(np.split((frames - frames.mean()) / frames.std(), 15)):
        np.save(root / f"subject4_input{k}.npy", chunk)
        np.save(root / f"subject4_label{k}.npy", pulse(times(30))[6 * k : 6 * k + 6])
    return "subject4", {}


@pytest.mark.parametrize(
    "write", [ubfc_rppg_2, ubfc_rppg_1, ubfc_phys, pure, mmpd, cohface, toolbox]
)
def test_video_and_label_come_out_in_step(tmp_path, write):
    group, conditions = write(tmp_path)
    clips = open_clips(tmp_path, SETTINGS)
    (recording,), (clip,) = clips.recordings, clips
    assert (recording.group, recording.conditions) == (group, conditions)
    assert clip.video.shape == (80, 3, 16, 16) and clip.face.shape == (128, 128, 3)
    for signal in (clip.label, green_trace(clips)):
        assert np.corrcoef(signal, pulse(times(30)[:80]))[0, 1] > 0.98


@pytest.mark.parametrize(
    ("write", "pattern"),
    [(pure, "*.json"), (mmpd, "*.mat"), (cohface, "*.hdf5"), (toolbox, "*input3.npy")],
)
def test_a_cut_file_is_named(tmp_path, write, pattern):
    write(tmp_path)
    path = next(tmp_path.rglob(pattern))
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(InputError, match=path.name):
        open_clips(tmp_path, SETTINGS)


def test_the_papers_protocol_takes_slow_ubfc_video_as_30_fps(tmp_path):
    write_ubfc(tmp_path, [25], seconds=7, fps=23.3)
    true, protocol = (open_clips(tmp_path, VideoSettings(16, resample=r)) for r in (True, False))
    assert heart_rate(true[0].label, 30) == pytest.approx(85, abs=1)
    assert heart_rate(protocol[0].label, 30) == pytest.approx(85 * 30 / 23.3, abs=1)
    assert "23.30 fps were taken as 30" in protocol.recordings[0].note


def test_a_standardised_toolbox_cache_is_served_as_it_is(tmp_path):
    toolbox(tmp_path)
    clip = open_clips(tmp_path, VideoSettings(32, frames=18, normalise="recording"))[0]
    chunk = np.load(next(tmp_path.rglob("subject4_input1.npy")))
    np.testing.assert_allclose(clip.video[6:12].permute(0, 2, 3, 1), chunk, atol=1e-6)


def test_a_missing_toolbox_chunk_is_not_closed_over(tmp_path):
    toolbox(tmp_path)
    for path in tmp_path.rglob("*[tl]2.npy"):
        path.unlink()
    with pytest.raises(InputError, match="chunk 2 of this recording is missing"):
        open_clips(tmp_path, SETTINGS)
