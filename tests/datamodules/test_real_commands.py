"""Files as instruments and programs export them, through `evaluate` and `train`."""

import gzip
import json
import unicodedata

import numpy as np
import pandas as pd
import pytest

from attriscope.datamodules.text.corpus import open_corpus
from attriscope.datamodules.text.layouts import looks_like_text
from attriscope.runs.folder import RunFolder
from attriscope.settings.text_data import CorpusSettings
from tests.support.text_models import tiny_encoder
from tests.support.videos import encode, pictures, pulse
from tests.support.workbooks import write_workbook

BPM = 84
TIMES = np.arange(384) / 64
WAVE = (1000 + 50 * pulse(TIMES, BPM)).round(2)


def lines(header, pattern, times=TIMES, values=WAVE):
    rows = zip(times, values, strict=True)
    return header + "".join(pattern.format(t=t, ms=1000 * t, m=t / 60, v=v) + "\n" for t, v in rows)


LABELS = {
    "empatica": lines("1700000000.000000\n64.000000\n", "{v}"),
    "shimmer": lines('"sep=\t"\nS_Timestamp\tS_GSR\tS_PPG_A13\nms\tuS\tmV\n', "{ms}\t-{v}\t{v}"),
    "minutes": lines("time (min),ppg\n", "{m:.6f},{v}"),
    "condition": lines("time,green,label\n", "{t},{v},1"),
    "rates": lines("time,heart_rate\n", "{t},{v}", range(6), [BPM] * 6),
}


@pytest.fixture(scope="module")
def recordings(command, tmp_path_factory):
    data, out = tmp_path_factory.mktemp("labelled"), tmp_path_factory.mktemp("run")
    video = encode(data / "workbook.mp4", pictures(np.arange(180) / 30, BPM)).read_bytes()
    write_workbook(data / "workbook.xlsx", {"Pulse": [["time", "ppg"], *np.c_[TIMES, WAVE]]})
    for name, label in LABELS.items():
        (data / f"{name}.mp4").write_bytes(video)
        (data / f"{name}.csv").write_text(label)
    times = np.delete(np.arange(198), np.arange(5, 198, 11)) / 30
    encode(data / "dropped.mp4", pictures(times, BPM))
    (data / "dropped.csv").write_text(lines("time,ppg\n", "{t},{v}", times, pulse(times, BPM)))
    assert (
        command("evaluate", "--ckpt", "demo", "--data", data, "--methods=none", "--out", out) == 0
    )
    return pd.read_csv(out / "recordings.csv", index_col="recording")


@pytest.mark.parametrize("name", [*LABELS, "workbook", "dropped"])
def test_each_label_gives_the_true_rate(recordings, name):
    assert recordings.hr_true[name] == pytest.approx(BPM, abs=1.5)


def test_dropped_frames_do_not_quicken_the_prediction(recordings):
    assert recordings.hr_pred["dropped"] == pytest.approx(BPM, abs=2.5)  # By the header, 92.
    assert "label's times were used" in recordings.note["dropped"]


def test_a_folder_of_exports_trains_as_two_classes(command, tmp_path):
    good, bad = "très bon", "mauvais"
    rows = [(f"The film was number {number}.", bad if number % 2 else good) for number in range(30)]
    data = tmp_path / "texts"
    data.mkdir()
    write_workbook(data / "a.xlsx", {"Reviews": [["text", "label"], *rows[:6]]})
    (data / "b.txt").write_text(
        "".join(f"{text}\t{label}\n" for text, label in rows[6:12]), "utf-16"
    )
    r_rows = "".join(f'"{i}"\t"{text}"\t"{label}"\n' for i, (text, label) in enumerate(rows[12:18]))
    (data / "c.tsv").write_text(f'"text"\t"label"\n{r_rows}"7"\t"Unrated."\tNA\n', "utf-8")
    packed = "\n".join(
        json.dumps({"text": a, "label": b}, ensure_ascii=False) for a, b in rows[18:]
    )
    (data / "d.jsonl.gz").write_bytes(gzip.compress(unicodedata.normalize("NFD", packed).encode()))
    (data / "e.train").write_text(f"__label__{bad} The plot was dull.\n")

    flags = ["--classifier.encoder", tiny_encoder(tmp_path / "encoder"), "--optimiser.epochs", 1]
    flags += ["--corpus.held_out", 0, "--classifier.max_tokens", 16, "--out", tmp_path / "run"]
    assert command("train", "--data", data, *flags) == 0
    notes = " ".join(RunFolder(tmp_path / "run").manifest().notes)
    assert f"Trained on 31 texts (16 {bad}, 15 {good})" in notes
    assert "'NA' are taken as unlabelled" in notes


@pytest.mark.parametrize(
    "name",
    [
        *("polish_cp1250.csv", "cp1252_caps.csv", "reviews_labelled.txt", "excel_unicode_text.txt"),
        *("reviews.train", "r_write_table.tsv", "book.xlsx", "texts.csv.gz"),
    ],
)
def test_reported_files_hold_twelve_labelled_texts(shared, name):
    path = shared / "cases/text" / name
    corpus = open_corpus(path, CorpusSettings())
    assert looks_like_text(path) and len(corpus) == 12
    assert len(set(corpus.column("label"))) == 2 and all(corpus.column("label"))
    start = {"polish_cp1250.csv": "Świetny film, byłem", "cp1252_caps.csv": "É UMA MAÇÃ"}
    assert corpus[0].text.startswith(start.get(name, ("The ", "Un café")))
