import re

import numpy as np
import pytest
from PIL import Image
from scipy.stats import rankdata

from attriscope.report.video import pictures
from attriscope.runs.samples import Sample
from tests.support import runs
from tests.support.rendering import rendering
from tests.support.runs import published, read_csv, read_table


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    run = runs.full_video_run(tmp_path_factory.mktemp("video"))
    untouched = Sample("subject5_000", "subject5", skipped="no frame is an outlier")
    run.ablations.write(untouched)
    with rendering():
        published(run)
    return run


def numbers(row, *columns):
    return pytest.approx([float(row[column]) for column in columns])


def headings(run):
    return re.findall("<h3>(.*)</h3>", run.report_path.read_text())


def test_table_1_compares_one_rate_a_recording(run):
    rows = read_csv(run.path / "recordings.csv")
    predicted, true = np.array([[row["hr_pred"], row["hr_true"]] for row in rows], float).T
    assert predicted == pytest.approx(60 + 11 * np.arange(6), abs=0.6)
    assert true == pytest.approx(60 + 10 * np.arange(6), abs=0.6)
    error, summary = predicted - true, run.summary()
    assert summary["hr/mae"] == pytest.approx(abs(error).mean())
    assert summary["hr/rmse"] == pytest.approx(np.linalg.norm(error) / 6**0.5)
    assert summary["hr/mape"] == pytest.approx(100 * (abs(error) / true).mean())
    assert summary["hr/pearson"] == pytest.approx(np.corrcoef(predicted, true)[0, 1])
    assert summary["condition/planted/cheek/hr_mae"] == pytest.approx(abs(error[1::2]).mean())


def test_table_2_has_our_medians_beside_the_papers(run):
    records = read_csv(run.path / "records.csv")

    def median(*key):
        return np.median([float(r["value"]) for r in records if (r["method"], r["metric"]) == key])

    row = read_table(run, "table2_coverage_saco")[1]
    assert row["Method"] == "rollout"
    assert numbers(row, "Pre coverage", "Coverage", "SaCo") == [
        median("rollout_pre", "skin_coverage"),
        median("rollout", "skin_coverage"),
        median("rollout", "saco"),
    ]
    assert numbers(row, "Pre coverage, paper", "Coverage, paper", "SaCo, paper") == [
        0.67,
        0.57,
        0.85,
    ]


def test_paired_differences_run_the_papers_way(run):
    columns = "Paper", "Median difference", "Clips higher"
    raw, rollout, _ = read_table(run, "refined_against_pre")
    assert numbers(raw, *columns, "Wilcoxon p") == [0.22, 0.25, 12, 2 / 2**12]
    assert numbers(rollout, *columns) == [-0.12, -0.10, 0]
    steps = [numbers(row, *columns) for row in read_table(run, "table4_decomposition")]
    assert steps == [[0.15, 0.13, 12], [0.15, 0.12, 12], [0.17, 0.16, 12]]
    assert numbers(read_table(run, "beyond_intuition_variants")[0], "Median difference") == [-0.1]


def test_correlations_are_between_the_ranks_of_each_clips_values(run):
    pairs = [
        [next(one.value for one in sample.records if one[:2] == key) for sample in run.samples]
        for key in [("flow", "skin_coverage"), ("model", "waveform_pearson")]
    ]
    expected = np.corrcoef(rankdata(pairs, axis=1))[0, 1]
    found = run.summary()["correlation/flow_skin_coverage_waveform_pearson"]
    assert found == pytest.approx(expected)


def test_leakage_by_top_k_is_in_order_of_k(run):
    rows = [numbers(row, *row) for row in read_table(run, "leakage_by_top_k")]
    assert rows == [[10, 8000, 0.8], [80, 1000, 0.1]]
    assert read_table(run, "leakage")[0]["Paper"] == "4,197"


def test_ablation_pairs_each_clip_with_its_own_original(run):
    assert run.summary()["ablation/rollout_saco_change"] == pytest.approx(0.04)
    for row in read_table(run, "table3_ablation"):
        assert numbers(row, "Change") == [0.04]
    assert read_table(run, "ablation_by_clip")[0]["Frames"] == "3-5, 9"
    assert read_table(run, "not_ablated")[0]["Clip"] == "subject5_000"


def test_the_lowest_saco_comes_first(run):
    records = [row for row in read_csv(run.path / "records.csv") if row["metric"] == "saco"]
    ranked = sorted(
        (float(row["value"]), row["sample"]) for row in records if row["method"] == "raw"
    )
    assert [row["Clip"] for row in read_table(run, "lowest_saco")] == [n for _, n in ranked[:10]]


def test_the_planted_margins_are_the_best_methods_over_each_rival(run):
    summary = run.summary()
    assert summary["planted/best"] == "pulse_gradient"
    for rival, margin in {"beyond_intuition": 0.1, "centre": 0.3, "random": 0.7}.items():
        assert summary[f"planted/planted_mass_over_{rival}_low"] == pytest.approx(margin)
    *_, chance, clips = read_table(run, "planted_by_kind")
    assert numbers(chance, "All", "cheek") == [0.2, 0.2]
    assert numbers(clips, "All", "cheek", "forehead") == [12, 6, 6]


def test_every_figure_is_drawn_and_the_gallery_is_bounded(run):
    names = {path.stem for path in (run.path / "figures").iterdir()}
    assert {name[:7] for name in names if name.startswith("figure")} == {
        f"figure{number}" for number in range(2, 9)
    }
    assert {"bland_altman", "deletion_insertion", "randomised_weights", "planted"} <= names
    assert sum(name.startswith("clip_") for name in names) == 3


def test_figures_are_saved_for_print_and_readable_at_a_columns_width(run):
    for path in run.path.glob("figures/*.png"):
        assert re.search(rb"/MediaBox \[ 0 0 252 ", path.with_suffix(".pdf").read_bytes())
        # Each text is outlined from a font of 100 points, and then scaled.
        scales = re.findall(r"scale\(([\d.]+) -\1\)", path.with_suffix(".svg").read_text())
        assert 100 * min(map(float, scales)) >= 6
    assert {path.stem for path in run.path.glob("tables/*.tex")} == {
        path.stem for path in run.path.glob("tables/*.csv")
    }
    assert Image.open(run.path / "figures" / "clip_1.gif").n_frames == 6


def test_rhythmformers_published_values_stand_beside_no_other_model(tmp_path):
    source = runs.recording("own", clips=2)
    run = runs.video_run(tmp_path, [source], ["raw"], facts={"model/architecture": "PhysNet"})
    for position in range(2):
        runs.write_clip(run, source, position, 72.0, 70.0)
    published(run)
    assert list(read_table(run, "table2_coverage_saco")[0]) == ["Method", "Coverage", "SaCo"]


def test_one_unlabelled_clip_has_only_the_sections_that_mean_something(tmp_path):
    source = runs.recording("own")
    run = runs.video_run(tmp_path, [source], ["raw", "flow", "centre"])
    runs.write_clip(run, source, 0, 72.0)
    summary = runs.paged(run).summary()
    assert headings(run) == [
        "Heart rate",
        "Verdict",
        "Scores",
        "Methods and metrics",
    ]
    assert summary["hr/pred"] == pytest.approx(72, abs=0.6)
    assert "hr/mae" not in summary


def test_a_map_is_drawn_upright():
    cells = np.zeros((8, 8))
    cells[1, 6] = 1
    light = pictures.Thumbnail("", cells=cells).pixels().astype(float).sum(-1)
    place = np.array(np.unravel_index(light.argmax(), light.shape)) / light.shape
    assert place == pytest.approx([1.5 / 8, 6.5 / 8], abs=0.06)
