import numpy as np
import pytest

from attriscope.xai.score import MetricInfo
from tests.support.runs import SCORE, published, read_table, scored_run

pytestmark = pytest.mark.rendered

BASE = np.random.default_rng(0).uniform(0.2, 0.6, 12)
WOBBLE = np.tile([0.02, -0.02], 6)
SCORES = {
    ("good", "score"): BASE + 0.3 + WOBBLE,
    ("same", "score"): BASE + 0.1 + WOBBLE,
    ("poor", "score"): BASE + 0.05,
    ("random", "score"): BASE,
    ("centre", "score"): BASE + 0.1,
}
CONTROLS = ("random", "centre")


def test_methods_are_held_against_the_best_control(tmp_path, capsys):
    run = scored_run(tmp_path, SCORES, controls=CONTROLS)
    summary = published(run)
    assert (summary["verdict/control"], summary["verdict/best"]) == ("centre", "good")
    verdicts = [summary[f"{method}/verdict"] for method in ("good", "same", "poor")]
    assert verdicts == ["better", "no better", "worse"]
    assert summary["good/score_margin"] == pytest.approx(0.2)
    assert 0.18 < summary["good/score_margin_low"] < 0.2 < summary["good/score_margin_high"] < 0.22
    for shown in (" ".join(capsys.readouterr().out.split()), run.report_path.read_text()):
        assert "No better than the control: same." in shown


def test_where_lower_is_better_a_lower_score_has_a_positive_margin(tmp_path):
    metrics = {"score": SCORE._replace(higher_is_better=False)}
    summary = published(scored_run(tmp_path, SCORES, metrics=metrics, controls=["centre", "good"]))
    assert (summary["verdict/control"], summary["verdict/best"]) == ("centre", "random")
    assert summary["poor/score_margin"] == pytest.approx(0.05)
    assert summary["poor/verdict"] == "better"


def test_three_subjects_are_too_few_however_clear_the_margin(tmp_path):
    summary = published(scored_run(tmp_path, SCORES, np.arange(12) % 3, controls=CONTROLS))
    assert summary["good/verdict"] == "too few"
    assert summary["good/score_margin_low"] is None
    assert summary["verdict/text"].startswith("Too few samples to tell")
    assert "12 samples from 3 groups" in summary["verdict/text"]


def test_it_says_so_when_nothing_beats_a_control(tmp_path):
    summary = published(scored_run(tmp_path, SCORES, controls=["good"]))
    assert summary["verdict/text"].startswith("No method is clearly better than a control")


def test_it_says_so_when_there_is_no_control(tmp_path):
    summary = published(scored_run(tmp_path, SCORES, controls=[]))
    assert summary["good/verdict"] == "no control"
    assert "good/score_margin" not in summary


def test_checks_and_costs_stand_beside_the_first_score_with_a_direction(tmp_path):
    metrics = {
        "aimless": SCORE._replace(higher_is_better=None),
        "stable": MetricInfo("Stable", "", True, kind="check", threshold=0.5),
        "randomised": MetricInfo("Randomised", "", False, kind="check", threshold=0.5),
        "calls": MetricInfo("Calls", "", False, "mean", "cost"),
        "score": SCORE,
    }
    extra = {("good", name): np.full(12, 0.9) for name in metrics if name != "score"}
    run = scored_run(tmp_path, extra | SCORES, metrics=metrics, controls=CONTROLS)
    summary = published(run)
    assert summary["verdict/metric"] == "score"
    assert "Failing “Randomised”: good." in summary["verdict/text"]
    row = read_table(run, "verdict")[0]
    assert (row["Method"], row["Checks passed"], row["Seconds"]) == ("good", "1 of 2", "0.25")
    assert float(row["Calls"]) == pytest.approx(0.9)


def test_the_verdict_says_that_the_forecast_favours_timing_share(tmp_path):
    metrics = {"forecast": SCORE._replace(title="Forecast"), "score": SCORE}
    scores = {("timing_share", "forecast"): BASE + 0.3 + WOBBLE, ("random", "forecast"): BASE}
    scores |= {("timing_share", "score"): BASE + WOBBLE, ("random", "score"): BASE}
    said = published(scored_run(tmp_path, scores, metrics=metrics))["verdict/text"]
    assert "Forecast favours timing_share" in said
    assert "it is no better on Score" in said


def test_methods_that_were_not_scored_are_promised_no_verdict(tmp_path):
    run = scored_run(tmp_path, SCORES, metrics={"score": SCORE._replace(higher_is_better=None)})
    published(run)
    page = run.report_path.read_text()
    assert "There is no verdict" in page
    assert "can be trusted" not in page
