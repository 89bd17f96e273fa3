"""Labels whose times are not what they seem, from the file to the video's frames."""

import numpy as np
import pytest

from attriscope.datamodules.pulse.alignment import align
from attriscope.datamodules.pulse.labels import read_label
from attriscope.errors import InputError
from tests.support.videos import pulse

FRAMES = np.arange(600) / 30
TIMES = np.arange(2000) / 100
WAVE = (500 + 80 * pulse(TIMES)).round()
BEATS = np.resize([862, 882, 902], 22)  # 68 bpm, in ms.


@pytest.fixture
def aligned(tmp_path):
    def aligned(header, *columns):
        rows = (",".join(f"{cell:.16g}" for cell in row) for row in zip(*columns, strict=True))
        (tmp_path / "a.csv").write_text("\n".join([header, *rows]))
        return align(read_label(tmp_path / "a.csv"), FRAMES, FRAMES)

    return aligned


def agreement(result):
    known = np.isfinite(result.values)
    return np.corrcoef(result.values[known], pulse(FRAMES)[known])[0, 1]


@pytest.mark.parametrize("within", [0, 1e-6, 1e-3])
@pytest.mark.parametrize("sizes", [[40], [100], [5], [20, 60, 35, 45]])
@pytest.mark.parametrize("jitter", [0, 0.04])
def test_batches_stamped_as_they_arrive(aligned, sizes, within, jitter):
    ends = np.cumsum(np.resize(sizes, 2000))
    batch = np.searchsorted(ends, np.arange(2000), side="right")
    late = np.random.default_rng(0).uniform(0, jitter, 2000)
    stamps = (ends / 100 + late)[batch] + within * (np.arange(2000) - np.r_[0, ends][batch])
    assert agreement(aligned("time,ppg", 1.7e9 + stamps, WAVE)) > 0.98


def test_a_coarse_clock(aligned):
    assert agreement(aligned("time,ppg", np.floor(1.7e9 + TIMES + 0.3), WAVE)) > 0.99


def test_lost_batches_stay_a_gap(aligned):
    kept = (TIMES < 8) | (TIMES >= 10)
    result = aligned("time,ppg", (1.7e9 + np.arange(2000) // 40 * 0.4)[kept], WAVE[kept])
    assert agreement(result) > 0.99 and np.isnan(result.values[245:295]).all()


@pytest.mark.parametrize(
    ("name", "stamps"),
    [
        ("time_us", (2**32 - 5e6 + 1e6 * TIMES) % 2**32),
        ("time", (2**31 - 15e6 + 1e6 * TIMES + 2**31) % 2**32 - 2**31),
        ("millis", (60_000 + 1000 * TIMES) % 2**16),
        ("time", (2**32 - 5e6 + 1e6 * TIMES) % 2**32 / 1e6),
        ("seconds", (86_395 + TIMES) % 86_400),
    ],
)
def test_a_clock_that_overflows(aligned, name, stamps):
    assert agreement(aligned(f"{name},ppg", stamps, WAVE)) > 0.99


@pytest.mark.parametrize(
    "start", ["1700000000,", "1700000000123", "20240301", "2024-03-01 10:00:00"]
)
@pytest.mark.parametrize("first", [0, 64, 500])
def test_a_start_time_is_no_sample_and_the_first_sample_no_rate(aligned, start, first):
    assert agreement(aligned(start, WAVE - WAVE[0] + first)) > 0.99


def test_a_start_time_above_timed_samples(aligned):
    assert agreement(aligned("1700000000", TIMES, WAVE)) > 0.99


@pytest.mark.parametrize("per_second", [100, 200, 1000])
@pytest.mark.parametrize("start", [0, 7, 123_456])
@pytest.mark.parametrize("size", [2, 30])
def test_a_waveform_headed_hr_with_times_in_unnamed_ms(aligned, per_second, start, size):
    times = np.arange(19 * per_second + 1) / per_second
    assert agreement(aligned("time,hr", start + 1000 * times, 120 + size * pulse(times))) > 0.99


def test_other_clocks_and_counters_are_no_pulse(aligned):
    header = "LocalTimestamp,DeviceTimestamp,PacketNumber"
    rates = aligned(
        f"{header},Speed,HR",
        *(1.7e9 + TIMES[::100], 9000 + 1000 * TIMES[::100], 137 * np.arange(20) % 1024),
        *(np.sin(np.arange(20)), np.full(20, 68)),
    ).rates
    assert np.nanmean(rates) == 68
    counter = 3 * np.arange(2000) % 256
    wave = aligned(f"{header},Green", 1.7e9 + TIMES, 9000 + 1000 * TIMES, counter, WAVE)
    assert agreement(wave) > 0.99


@pytest.mark.parametrize(
    "columns",
    [[BEATS], [BEATS / 1000], [np.cumsum(BEATS) / 1000, BEATS], [np.cumsum(BEATS), BEATS]],
)
def test_intervals_with_no_heading(aligned, columns):
    assert np.nanmean(aligned("", *columns).rates) == pytest.approx(68, abs=0.3)


def test_intervals_of_another_recording_are_refused_as_such(aligned):
    with pytest.raises(InputError, match=r"as intervals between beats their 10.\d s do not match"):
        aligned("", BEATS[:12])
