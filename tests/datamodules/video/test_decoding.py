"""Clocks, display matrices, deep pixels and sizes, each in a file that the test makes."""

import struct
import zlib
from fractions import Fraction

import av
import cv2
import h5py
import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from attriscope.datamodules.video import datasets, decoding, toolbox
from attriscope.datamodules.video.decoding import decode_video
from attriscope.datamodules.video.prepare import open_clips
from attriscope.errors import InputError
from attriscope.settings.video_data import VideoSettings
from tests.support.videos import encode, green_trace, pictures, portrait, pulse

TIMES = np.arange(96) / 30
WHOLE = {"size": 16, "frames": 16, "box": [0, 0, 16, 16], "normalise": "none", "image_fps": 30}


def clips_of(path, **settings):
    return open_clips(path, VideoSettings(**{"size": 16, "frames": 32} | settings))


def assert_shows_the_pulse(clips):
    trace = green_trace(clips)
    assert np.corrcoef(trace, pulse(np.arange(len(trace)) / 30))[0, 1] > 0.95


def remux(source, target, *, later=0, tags=None, sound=False):
    """The same packets in another file, `later` seconds on."""
    options = {"movflags": "use_metadata_tags"} if target.suffix == ".mp4" else {}
    with av.open(str(source)) as old, av.open(str(target), "w", container_options=options) as new:
        new.metadata.update(tags or {})
        stream = new.add_stream_from_template(old.streams.video[0])
        if sound:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 4096), np.float32), "fltp", "mono")
            silence.sample_rate, audio = 8000, new.add_stream("aac", 8000, layout="mono")
            new.mux([*audio.encode(silence), *audio.encode()])
        for packet in old.demux(video=0):
            if packet.size:
                shift = round(later / packet.time_base)
                packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                packet.stream = stream
                new.mux(packet)
    return target


@pytest.mark.parametrize("clocks", [(0, 0), (500, 0), (0, 500), (0, 50_000)])
def test_joined_parts_are_read_end_to_end(tmp_path, clocks):
    with (tmp_path / "joined.ts").open("wb") as joined:
        for frames, later in zip(np.split(pictures(TIMES), 2), clocks, strict=True):
            part = remux(encode(tmp_path / "a.mp4", frames), tmp_path / "part.ts", later=later)
            joined.write(part.read_bytes())
    clips = clips_of(tmp_path / "joined.ts")
    assert len(clips) == 3 and clips.recordings[0].fps == pytest.approx(30)
    assert "starts anew at 1.6 s" in clips.recordings[0].note
    assert_shows_the_pulse(clips)


def test_a_clip_is_not_made_up_across_a_pause(tmp_path):
    times = np.r_[TIMES[:48], TIMES[48:] + 32 / 30]
    clips = clips_of(encode(tmp_path / "a.mp4", pictures(times), times=times))
    assert [clip.face_lost for clip in clips] == [False, True, True, False]
    assert clips.recordings[0].fps == pytest.approx(30, abs=0.1)
    assert "no frame for as long as 1.1 s" in clips.recordings[0].note


@pytest.mark.parametrize(
    ("filmed", "stored", "tag", "name"),
    [
        (120, 30, "120.000000", "b.mp4"),
        (60, 30, "60", "b.mkv"),
        (15, 30, "15", "b.mp4"),  # A time lapse.
        (120, 120, "120", "b.mp4"),
        (15, 15, "30", "b.mp4"),  # Dim light.
        (30, 30, "none", "b.mp4"),
    ],
)
def test_a_phone_s_tag_gives_the_real_rate(tmp_path, filmed, stored, tag, name):
    plain = encode(tmp_path / "a.mp4", pictures(np.arange(1.2 * filmed) / filmed), stored)
    clips = clips_of(remux(plain, tmp_path / name, tags={decoding.CAPTURE_RATE: tag}))
    assert clips.recordings[0].fps == pytest.approx(filmed, rel=0.01)
    assert_shows_the_pulse(clips)


def test_a_tag_that_may_mean_either_is_asked_about(tmp_path):
    plain = encode(tmp_path / "a.mp4", pictures(TIMES))
    path = remux(plain, tmp_path / "b.mp4", tags={decoding.CAPTURE_RATE: "60"}, sound=True)
    with pytest.raises(InputError, match=r"may be slow motion.*--video.image_fps 60"):
        clips_of(path)
    assert [clips_of(path, image_fps=fps).recordings[0].fps for fps in (30, 60)] == [30, 60]


def with_matrix(path, a, b, c, d):
    content = bytearray(path.read_bytes())
    numbers = (round(65536 * one) for one in (a, b, 0, c, d))
    struct.pack_into(">5i", content, content.index(b"tkhd") + 44, *numbers)
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("swapped", [False, True])
@pytest.mark.parametrize("across", [1, -1])
@pytest.mark.parametrize("down", [1, -1])
def test_the_whole_display_matrix_is_applied(tmp_path, swapped, across, down):
    """ISO 14496-12 shows the stored point (p, q) at (a p + c q, b p + d q)."""
    shown = pictures(TIMES[:32], scene=np.pad(portrait(), ((0, 16), (32, 0), (0, 0))))
    stored = shown[:, ::down, ::across]
    path = encode(tmp_path / "a.mp4", stored.swapaxes(1, 2) if swapped else stored)
    with_matrix(path, *((0, down, across, 0) if swapped else (across, 0, 0, down)))
    face = clips_of(path, box=[41, 6, 64, 64])[0].face.numpy()[::2, ::2]
    assert np.abs(face - shown[0, 6:70, 41:105].astype(float)).mean() < 5
    assert not clips_of(path)[0].face_lost


def test_an_oblique_turn_is_refused(tmp_path):
    path = with_matrix(encode(tmp_path / "a.mp4", pictures(TIMES[:2])), 0.866, 0.5, -0.5, 0.866)
    with pytest.raises(InputError, match="turned by -30 degrees"):
        clips_of(path)


def write_frames(path, frames, codec, pixels, aspect=1):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 30)
        stream.width, stream.height, stream.pix_fmt = frames[0].width, frames[0].height, pixels
        stream.codec_context.sample_aspect_ratio = Fraction(aspect)
        for frame in [*frames, None]:
            container.mux(stream.encode(frame))
    return path


def test_pixels_are_made_square(tmp_path):
    shown = pictures(TIMES[:32])
    narrow = [cv2.resize(one, (48, 96), interpolation=cv2.INTER_AREA) for one in shown]
    frames = [av.VideoFrame.from_ndarray(one, "rgb24") for one in narrow]
    path = write_frames(tmp_path / "a.mov", frames, "png", "rgb24", aspect=2)
    assert_shows_the_pulse(clips_of(path))
    face = clips_of(path, box=[20, 6, 64, 64])[0].face.numpy()[::2, ::2]
    assert np.abs(face - shown[0, 6:70, 20:84].astype(float)).mean() < 6


def numbers(bits, channels):
    shape = (16, 16, 16, channels)
    return np.random.default_rng(0).integers(0, 2**bits, shape, np.uint16)


def assert_every_bit_is_kept(path, values, bits):
    picture = open_clips(path, VideoSettings(**WHOLE))[0].picture.permute(0, 2, 3, 1)
    read = (picture.double() * (2**bits - 1) / 255).round().numpy()
    np.testing.assert_array_equal(read, np.broadcast_to(values, read.shape))


@pytest.mark.parametrize(
    ("codec", "pixels", "bits"),
    [
        ("ffv1", "gray16le", 16),
        ("ffv1", "gray16le", 12),
        ("ffv1", "gray12le", 12),
        ("ffv1", "gbrp12le", 12),
        ("ffv1", "gbrp16le", 16),
        ("png", "gray16be", 16),
        ("png", "rgb48be", 16),
    ],
)
def test_deep_video_keeps_every_bit(tmp_path, codec, pixels, bits):
    values = numbers(bits, 1 if pixels.startswith("gray") else 3)
    frames = [av.VideoFrame(16, 16, pixels) for _ in values]
    for frame, picture in zip(frames, values, strict=True):
        planes = picture.transpose(2, 0, 1)[[1, 2, 0]] if "gbr" in pixels else [picture]
        for plane, content in zip(frame.planes, planes, strict=True):
            lines = np.zeros((16, plane.line_size // 2), ">u2" if "be" in pixels else "<u2")
            lines[:, : content[0].size] = content.reshape(16, -1)
            plane.update(lines.tobytes())
    assert_every_bit_is_kept(write_frames(tmp_path / "a.nut", frames, codec, pixels), values, bits)


@pytest.mark.parametrize(
    ("suffix", "channels", "bits"),
    [
        *[(suffix, channels, 16) for suffix in ("png", "tif", "pnm") for channels in (1, 3)],
        ("pgm", 1, 16),
        ("pgm", 1, 8),
        ("png", 1, 10),
        ("tif", 3, 12),
    ],
)
def test_deep_images_keep_every_bit(tmp_path, suffix, channels, bits):
    values = numbers(bits, channels)
    values[0] //= 64  # The light comes on late.
    for index, picture in enumerate(values.astype(np.uint8) if bits == 8 else values):
        cv2.imwrite(str(tmp_path / f"{index}.{suffix}"), picture[..., ::-1])
    assert_every_bit_is_kept(tmp_path, values, bits)


def test_images_of_fractions(tmp_path):
    for index, picture in enumerate(pictures(TIMES[:32])):
        Image.fromarray(picture[..., 1] / np.float32(255)).save(tmp_path / f"{index}.tif")
    assert_shows_the_pulse(clips_of(tmp_path, image_fps=30))


def test_an_empty_packet_repeats_a_frame(tmp_path):
    """As in Theora, for which PyAV has no encoder."""
    source = encode(tmp_path / "a.mkv", pictures(TIMES[:12]), codec="ffv1", g="1")
    with av.open(str(source)) as old, av.open(str(tmp_path / "b.nut"), "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for index, packet in enumerate(one for one in old.demux() if one.size):
            kept = av.Packet(0) if index in (3, 4, 11) else packet
            kept.pts, kept.dts, kept.time_base = packet.pts, packet.dts, packet.time_base
            kept.stream = stream
            new.mux(kept)
    frames = list(decode_video(tmp_path / "b.nut"))
    assert [frame.time for frame in frames] == pytest.approx(TIMES[:12], abs=1e-3)
    luma = [frame.planes[0][:, :96] for frame in frames]
    assert [n for n in range(1, 12) if (luma[n] == luma[n - 1]).all()] == [3, 4, 11]


@pytest.mark.parametrize("side", [9000, 12_000, 100_000])
def test_a_huge_image_is_refused_by_its_header(tmp_path, side):
    Image.new("L", (1, 1)).save(tmp_path / "0.png")
    content = bytearray((tmp_path / "0.png").read_bytes())
    struct.pack_into(">2I", content, 16, side, side)
    struct.pack_into(">I", content, 29, zlib.crc32(content[12:29]))
    for index in range(16):
        (tmp_path / f"{index}.png").write_bytes(content)
    with pytest.raises(InputError, match="over the limit of 8192 pixels"):
        clips_of(tmp_path, image_fps=30)


def test_an_image_s_number_cannot_stretch_the_recording_without_end(tmp_path):
    for index in (*range(16), 10**12):
        Image.new("L", (16, 16)).save(tmp_path / f"{index}.png")
    with pytest.raises(InputError, match="over the limit of 12 hours"):
        open_clips(tmp_path, VideoSettings(**WHOLE))


def test_limits_count_unpacked_bytes(tmp_path, monkeypatch):
    for module in (datasets, toolbox):
        monkeypatch.setattr(module, "LARGEST_ARRAY", 10**6)
    video = np.zeros((64, 32, 32, 3))
    savemat(tmp_path / "p1_0.mat", {"video": video, "GT_ppg": pulse(TIMES)}, do_compression=True)
    savemat(tmp_path / "p1_1.mat", {"video": video, "GT_ppg": {"nested": TIMES}})
    np.save(tmp_path / "a_input0.npy", video)
    with h5py.File(tmp_path / "data.hdf5", "w") as file:
        for name in ("pulse", "time"):
            file.create_dataset(name, (10**10,), float, compression="gzip")
    with pytest.raises(InputError) as refusal:
        clips_of(tmp_path, image_fps=30, cache_frames=["Raw"])
    for cause in ("`video` unpacks to 2 MB", "is a struct", "array unpacks", "80,000 MB"):
        assert cause in str(refusal.value)
