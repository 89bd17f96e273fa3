import shutil
import subprocess
import sys
import tracemalloc

import pytest

from attriscope.analysis.scores import Scores
from attriscope.report.notebook import findings_frame
from attriscope.runs.folder import FORMAT_VERSION
from attriscope.runs.samples import Record, Sample
from attriscope.xai.audit.finding import Finding
from attriscope.xai.samples import TextSample
from tests.conftest import ROOT
from tests.support import runs
from tests.support.runs import SCORE, published, read_csv, read_table, scored_run, write_history


def test_averages_follow_each_metrics_rule_and_leave_out_missing_values(tmp_path):
    values = [1, 2, None, 9]
    metrics = {"score": SCORE, "middle": SCORE._replace(average="median")}
    scores = {("a", "score"): values, ("a", "middle"): values, ("b", "score"): [None] * 4}
    run = scored_run(tmp_path, scores, metrics=metrics, facts={"mask/name": "colour"})
    summary = published(run)
    assert (summary["a/score"], summary["a/middle"], summary["a/score_n"]) == (4, 2, 3)
    assert (summary["b/score"], summary["b/score_n"]) == (None, 0)
    assert (summary["format_version"], summary["mask/name"]) == (FORMAT_VERSION, "colour")
    rows = read_csv(run.path / "records.csv")
    assert list(rows[0]) == ["sample", "group", "method", "metric", "value", "note"]
    assert [(row["value"], row["note"]) for row in rows[::3]] == [
        ("1.0", ""),
        ("2.0", ""),
        ("", "flat"),
        ("9.0", ""),
    ]


def test_the_summary_does_not_depend_on_time_spent(tmp_path):
    run = scored_run(tmp_path, {("a", "score"): range(8), ("random", "score"): [3] * 8})
    first = published(run)
    for sample in run.samples:
        sample.seconds["a"] = 99.0
        run.samples.write(sample)
    assert published(run) == first


@pytest.mark.rendered
def test_whatever_was_skipped_is_named_with_its_reason(tmp_path, capsys):
    run = scored_run(
        tmp_path,
        {("a", "score"): [1]},
        skipped_inputs={"cut.csv": "It ends early."},
        notes=["A fallback was used."],
    )
    for name in "xy":
        run.samples.write(Sample(name, "g", skipped="too long"))
    summary = published(run)
    assert [summary[key] for key in ("samples/done", "samples/skipped", "inputs/skipped")] == [
        1,
        2,
        1,
    ]
    assert read_table(run, "skipped_samples") == [{"Reason": "too long", "Samples": "2"}]
    assert [row["sample"] for row in read_csv(run.path / "skipped.csv")] == ["x", "y"]
    printed = capsys.readouterr().out
    assert printed.endswith(f"Report: {run.report_path}\n")
    for shown in (printed, run.report_path.read_text()):
        for text in ("cut.csv", "It ends early.", "too long", "A fallback was used."):
            assert text in shown


@pytest.mark.parametrize("name", ["=SUM(A1)", "+cmd", "-1+1", "@x", " =1", "\tx"])
def test_a_formula_stays_text_in_csv_and_a_negative_number_stays_a_number(tmp_path, name):
    run = scored_run(tmp_path, {("a", "score"): [-0.5]}, groups=[name], skipped_inputs={name: "?"})
    published(run)
    (row,) = read_csv(run.path / "records.csv")
    assert (row["group"], row["value"]) == (f"'{name}", "-0.5")
    assert read_table(run, "skipped_inputs")[0]["Input"] == f"'{name}"


def test_markup_and_escape_sequences_stay_text_in_the_terminal(tmp_path, capsys):
    name = "[bold]:smile:[/x]\x1b[2J"
    run = scored_run(tmp_path, {}, skipped_inputs={name: "bad"})
    run.samples.write(Sample("one", "g", skipped=name))
    published(run)
    printed = capsys.readouterr().out
    assert printed.count("[bold]:smile:[/x]") == 2
    assert "\x1b" not in printed


@pytest.mark.rendered
def test_a_training_run_with_no_samples_has_its_curves(tmp_path):
    run = scored_run(tmp_path, {})
    write_history(run)
    summary = published(run)
    assert (summary["train/loss"], summary["train/epochs"], summary["train/steps"]) == (0.25, 4, 40)
    assert (run.path / "figures" / "training.png").exists()


def test_findings_come_in_order_and_open_and_close_the_terminal(command, tmp_path, capsys):
    lesser = Finding(claim="=A lesser one.", kind="slice", harm="shared", measures={"gap": 0.5})
    run = runs.paged(runs.text_run(tmp_path), [lesser, runs.marker_finding()])
    sentences = [row["finding"] for row in read_table(run, "findings")]
    main = f"“{runs.MARKER}” pushes towards positive."
    assert sentences == [main, "'=A lesser one.", "The model is wrong on 2 of 10 labelled texts."]
    assert [row["gap"] for row in read_table(run, "findings")] == ["", "0.5", ""]
    assert findings_frame(run)["finding"][1] == "=A lesser one."
    lines = [line.strip() for line in capsys.readouterr().out.strip().splitlines()]
    assert lines[:2] == ["Findings", f"1. {main}"]
    assert not any(line.startswith("Accuracy") for line in lines)
    assert command("report", run.path, "--verbose") == 0
    lines = [line.strip() for line in capsys.readouterr().out.strip().splitlines()]
    assert lines[-2] == "Main finding: The model is wrong on 2 of 10 labelled texts."
    assert ["Accuracy", "0.800"] in [line.split()[:2] for line in lines]


@pytest.mark.rendered
@pytest.mark.parametrize(("planned", "done"), [(12, "3 of 12 samples"), (None, "3 samples")])
def test_the_report_of_a_killed_run_says_how_much_is_done(command, tmp_path, capsys, planned, done):
    run = scored_run(tmp_path, {("a", "score"): [1, 2, 3]}, planned=planned)
    for _ in range(2):  # The first leaves a summary, which must not pass for the run's own.
        assert command("report", run.path) == 0
        for shown in (capsys.readouterr().out, run.report_path.read_text()):
            assert f"This run is unfinished, with {done} done." in shown
    scored_run(tmp_path, {("a", "score"): range(12)}, planned=planned)
    published(run)
    assert command("report", run.path) == 0
    assert "unfinished" not in capsys.readouterr().out


def test_one_texts_report_needs_no_library_for_figures_or_tables(tmp_path):
    program = (
        "import sys; from attriscope.cli import main; main(sys.argv[1:]); "
        "print({'matplotlib', 'pandas', 'scipy.stats', 'torch'} & set(sys.modules))"
    )
    run = shutil.copytree(ROOT / "tests/formats/v1/text-evaluate", tmp_path / "run")
    command = [sys.executable, "-c", program, "report", run]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert done.stdout.endswith("report.html\nset()\n"), done.stderr


def test_scores_hold_a_few_numbers_a_sample_and_not_the_samples():
    count, text = 20_000, "word " * 200

    def samples():
        for index in range(count):
            records = [Record("a", "score", index % 7), Record("random", "score", 1.0)]
            yield TextSample(str(index), str(index % 50), records, text=f"{index} {text}")

    tracemalloc.start()
    scores = Scores(samples(), {"score": SCORE})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert scores.margin("a", "random", "score").value == pytest.approx(2, abs=0.001)
    assert peak < 100 * count
