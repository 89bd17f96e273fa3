import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from attriscope.datamodules.pulse import table
from attriscope.datamodules.pulse.heart_rate import heart_rate
from attriscope.datamodules.pulse.labels import read_label
from attriscope.datamodules.pulse.resampling import mean_rate
from attriscope.errors import InputError
from tests.support.videos import pulse

TIMES = np.arange(120) / 50
VALUES = (1000 + 80 * pulse(TIMES)).round(2)


def lines(pattern):
    rows = enumerate(zip(TIMES, VALUES, strict=True))
    return "".join(pattern.format(i=i, t=t, ms=round(1000 * t), v=v) + "\n" for i, (t, v) in rows)


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "label.csv").write_text(text, encoding="utf-8")
        return read_label(tmp_path / "label.csv", **options)

    return read


@settings(derandomize=True, deadline=None, max_examples=120)
@given(
    separator=st.sampled_from([",", ", ", ";", "\t", " ", "|"]),
    decimal_comma=st.booleans(),
    header=st.booleans(),
    timed=st.booleans(),
    title=st.sampled_from(["", "Export of 2024-01-02", "# sensor 3", "Subject: 12"]),
    ending=st.sampled_from(["\n", "\r\n", "\n\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    unit=st.sampled_from([1, 1e3, 1e6]),
    scale=st.sampled_from([0.5, 3, 900]),
    seed=st.integers(0, 1000),
)
def test_any_spelling_gives_the_same_pulse(
    tmp_path_factory,
    separator,
    decimal_comma,
    header,
    timed,
    title,
    ending,
    encoding,
    unit,
    scale,
    seed,
):
    values = (scale * np.random.default_rng(seed).standard_normal(len(TIMES))).round(4)
    rows = [[f"{t * unit:.2f}", f"{v:.4f}"] for t, v in zip(TIMES, values, strict=True)]
    if decimal_comma and "," not in separator:
        rows = [[cell.replace(".", ",") for cell in row] for row in rows]
    rows = [["Time", "PPG"]] * header + rows
    path = tmp_path_factory.getbasetemp() / "spelled.csv"
    text = ending.join([title, *(separator.join(row[not timed :]) for row in rows)])
    path.write_bytes(text.encode(encoding))
    label = read_label(path)
    np.testing.assert_allclose(label.values, values)
    assert np.allclose(label.times, TIMES) if timed else label.times is None


TIMED = {
    "pulse first": "ppg,time\n" + lines("{v},{t}"),
    "an index column": ",t,bvp\n" + lines("{i},{t},{v}"),
    "among vital signs": "time,pulse_rate,spo2,pleth\n" + lines("{t},7{i},98,{v}"),
    "a line of units": "Time;Signal\n[ms];[mV]\n" + lines("{ms};{v}"),
    "a line of dashes": "time,ppg\n-,-\n" + lines("{t},{v}"),
    "quoted thousands": "t,ppg\n" + lines('"{t}","{v:,.2f}"'),
    "text columns": "who,time,ppg\n" + lines("ann,{t},{v}"),
    "date-times": "when,ppg\n" + lines("2024-03-01T10:00:{t:06.3f}Z,{v}"),
    "minutes and seconds": lines("00:{t:05.2f},{v}"),
    "a footer": lines("{t},{v}") + "End of export\n",
    "empty rows": "time,ppg\n,\n" + lines("{t},{v}\n,"),
    "newest first": "\n".join(reversed(lines("{t},{v}").splitlines())),
    "one signal a line": " ".join(map(str, VALUES)) + "\n" + " ".join(map(str, TIMES)),
}


@pytest.mark.parametrize("text", TIMED.values(), ids=TIMED)
def test_layouts(read, text):
    label = read(text)
    np.testing.assert_allclose(label.values, VALUES)
    np.testing.assert_allclose(label.times - label.times[0], TIMES, atol=1e-6)


def test_two_integer_columns_are_not_one_with_a_decimal_comma(read):
    np.testing.assert_allclose(read(lines("{ms},{v:.0f}")).values, VALUES, atol=0.5)


def test_a_frame_counter_is_not_a_clock(read):
    label = read("frame,ppg\n" + lines("{i},{v}"), rate=50)
    np.testing.assert_allclose(label.times, TIMES)


def test_times_stamped_in_bursts_are_spread(read):
    label = read("".join(f"{i // 4 * 0.08:.2f},{v}\n" for i, v in enumerate(VALUES)))
    np.testing.assert_allclose(label.times, TIMES, atol=1e-9)


def test_an_unclear_column_is_asked_for(read):
    text = "time,red,infrared\n" + lines("{t},-{v},{v}")
    with pytest.raises(InputError, match=r"red, infrared.*--video.label_column"):
        read(text)
    for column in ("Infrared", "3"):
        np.testing.assert_allclose(read(text, column=column).values, VALUES)
    with pytest.raises(InputError, match="no column of numbers called 'green'"):
        read(text, column="green")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "fewer than 16"),
        ("notes on the recording\n" * 40, "fewer than 16"),
        (lines("{v}") + "oops\n" + lines("{v}"), "line 121 has 'oops'"),
        ("time,ppg\n0,about 5\n" + lines("{t},{v}"), "line 2 has 'about 5'"),
        ("time,ppg\n" + lines("{t},{v}") * 2, "runs backwards at sample 121"),
        ("time,ppg\n" + lines("0,{v}"), "hardly advance"),
    ],
    ids=["empty", "prose", "a word", "a first word", "two recordings", "stuck clock"],
)
def test_refusals(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_the_size_limit(read, monkeypatch):
    monkeypatch.setattr(table, "LARGEST_FILE", 100)
    with pytest.raises(InputError, match="over the limit"):
        read(lines("{v}"))


@pytest.mark.parametrize(
    ("name", "given_rate", "count", "rate", "bpm"),
    [
        ("heartpy_data.csv", 100, 2483, 100, 59),
        ("heartpy_data2.csv", None, 15000, 117, 62),
        ("heartpy_data3.csv", None, 68476, 100.4, 97),
        ("vitallens_sample_vitals_1.csv", 30, 354, 30, 77),
    ],
)
def test_real_contact_pulses(shared, name, given_rate, count, rate, bpm):
    label = read_label(shared / "data/ppg" / name, rate=given_rate)
    assert len(label.values) == count
    assert mean_rate(label.times) == pytest.approx(rate, abs=0.1)
    values = np.interp(
        np.arange(label.times[0], label.times[-1], 1 / 30), label.times, label.values
    )
    assert heart_rate(values[-1800:], 30, (45, 110)) == pytest.approx(bpm, abs=5)
