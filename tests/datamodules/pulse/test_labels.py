import gzip
import re
import tracemalloc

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
from tests.support.workbooks import write_workbook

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
    "minutes": "time (min),ppg\n"
    + "".join(f"{t / 60},{v}\n" for t, v in zip(TIMES, VALUES, strict=True)),
    "microseconds": "Time [µs],ppg\n" + lines("{ms}000,{v}"),
    "ms after a colon": "time,ppg\n" + re.sub(r"\.(\d+,)", r":\1", lines("10:00:{t:06.3f},{v}")),
    "a condition called label": "time,green,label\n" + lines("{t},{v},1"),
    "a changing condition": "time,green,signal\n" + lines("{t},{v},{t:.0f}"),
    "a status beside the pulse": "time,ppg,ppg_valid\n" + lines("{t},{v},1"),
    "a rate called pulse": "time,green,pulse (bpm),SpO2\n" + lines("{t},{v},7{t:.0f}.{i},98"),
    "Shimmer": '"sep=\t"\nS_Timestamp_Unix_CAL\tS_GSR_Range_CAL\tS_GSR_CAL\tS_PPG_A13_CAL\t\n'
    "ms\tno_units\tuS\tmV\t\n" + lines("17000000{ms:05d}\t2\t1.{i:03d}\t{v}\t"),
    "several lines of units": "S,S,S\nTimestamp,Red,PPG\nCAL,CAL,CAL\nmSecs,mVolts,mVolts\n"
    + lines("{ms},-{v},{v}"),
    "some units": "time,red,ppg\ns,,\n" + lines("{t},-{v},{v}"),
    "numbers above the header": "12,3\ntime,ppg\n" + lines("{t},{v}"),
    "R's row numbers": '"time" "ppg"\n' + lines('"{i}" {t} {v}'),
    "NumPy's header": "# ppg red time\n" + lines("{v} -{v} {t}"),
    "Empatica": "1700000000.000000\n50.000000\n" + lines("{v}"),
    "Empatica with a date": "2023-11-14 22:13:20\n50.000000\n" + lines("{v}"),
    "a stated rate": "# Sampling Rate (Hz):= 50.00\n# Resolution:= 12\n" + lines("{v}"),
    "a rate among settings": "Subject,3\nSample rate,50 Hz\nframe,ppg\n" + lines("{i},{v}"),
    "a rate in JSON": '# {"sampling rate": 50, "channels": [1]}\n' + lines("{i}\t0\t{v}"),
    "a rate in the heading": "PPG (50 Hz)\n" + lines("{v}"),
    "a stated step": "Recording.acq\n20 msec/sample\nPPG\nVolts\n" + lines("{v}"),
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
        ("time,ppg,resp\n" + lines("{t},,{v}"), "no pulse, only resp"),
        ("time,ppg\n" + lines("{t},"), "no pulse, only time"),
    ],
    ids=["empty", "prose", "a word", "first word", "joined", "stuck", "no pulse", "only times"],
)
def test_refusals(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_workbooks_and_compressed_files(tmp_path):
    rows = [[None, "time", "ppg"], *([None, *row] for row in zip(TIMES, VALUES, strict=True))]
    other = [["t", "resp"], *zip(TIMES, -VALUES, strict=True)]
    sheets = {"Notes": [["Subject", 3]], "Belt": other, "Finger": [["Study"], [], *rows]}
    (tmp_path / "a.tsv.gz").write_bytes(gzip.compress(lines("{t}\t{v}").encode()))
    for path in (write_workbook(tmp_path / "a.xlsx", sheets), tmp_path / "a.tsv.gz"):
        label = read_label(path)
        np.testing.assert_allclose([label.times, label.values], [TIMES, VALUES])
    np.testing.assert_allclose(read_label(tmp_path / "a.xlsx", "resp").values, -VALUES)
    with pytest.raises(InputError, match="any of its sheets A, B"):
        read_label(write_workbook(tmp_path / "b.xlsx", {"A": rows, "B": rows}))


@pytest.mark.parametrize(
    ("text", "times"),
    [
        ("time,SpO2,Pulse Rate\n0,98,75\n1,97,80\n2,98,75\n", [0, 1, 2]),
        ("timestamp,hr\n5000,75\n7000,80\n9000,75\n", [5, 7, 9]),
        ("RR interval [ms]\n800\n750\n800\n", [0, 0.75, 1.55]),
        ("1700000000.0, IBI\n1.5,0.8\n2.25,0.75\n3.05,0.8\n", [1.5, 2.25, 3.05]),
    ],
)
def test_heart_rates_and_beat_intervals(read, text, times):
    label = read(text)
    np.testing.assert_allclose([label.times, label.values], [times, [75, 80, 75]])


@pytest.mark.parametrize(
    ("title", "hertz"),
    [
        ("Sampling rate: 1,000 Hz", 1000),
        ("sample_rate=0,5 kHz", 500),
        ("Interval=\t0.004 s", 250),
        ("Low-pass filter (5 Hz)", None),
        ("ACC sample rate: 32\nBVP sample rate: 64", None),
    ],
)
def test_only_a_clearly_stated_rate_is_believed(read, title, hertz):
    times = read(f"{title}\nppg\n" + lines("{v}")).times
    assert times is None if hertz is None else mean_rate(times) == pytest.approx(hertz)


def test_a_given_rate_overrules_a_stated_one_with_a_note(read):
    label = read("fs = 50\n" + lines("{v}"), rate=25)
    assert label.times[1] == 0.04 and "states 50 Hz" in label.notes[-1]


def test_a_long_label_never_becomes_python_objects(read):
    text = "time,ppg\n" + "".join(f"{i / 1000:.3f},{7 * i % 997}\n" for i in range(300_000))
    read(TIMED["Shimmer"])  # So that no import is counted.
    tracemalloc.start()
    try:
        label = read(text)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert label.values[-1] == 7 * 299_999 % 997 and peak < 6 * len(text)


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


def test_an_empty_cell_of_a_lone_column_keeps_its_place(read):
    cells, expected = list(map(str, VALUES)), VALUES.copy()
    for place in (0, 1, 50):
        cells[place], expected[place] = '""', np.nan
    np.testing.assert_allclose(read("\n".join(["ppg", *cells, '""', ""])).values, expected)


def test_a_word_as_the_first_cell_of_a_lone_column_is_no_heading(read):
    for word in ("ERR", "about 1000"):
        with pytest.raises(InputError, match=f"'{word}' where its first number belongs"):
            read(f"ppg\n{word}\n" + lines("{v}"))
    for above in ("ppg\nmV", "PPG\nSubject: 3", "PPG\n50 Hz", "Export\ngreen", "Pulse\nvalue"):
        np.testing.assert_allclose(read(f"{above}\n" + lines("{v}")).values, VALUES)
