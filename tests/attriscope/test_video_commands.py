import csv
import errno
import json
import signal

import numpy as np
import pytest
from PIL import Image

import attriscope
from attriscope.lightning_modules.checkpoints import KEY, read_checkpoint
from attriscope.lightning_modules.trained_on import TrainedOn
from attriscope.runs.folder import RunFolder
from attriscope.runs.samples import SampleStore
from tests.support import videos
from tests.support.tiny import (
    EXPLAIN_FLAGS,
    MODEL_FLAGS,
    TRAIN_FLAGS,
    VIDEO_FLAGS,
    write_tiny_checkpoint,
)

NO_WANDB = "--wandb.mode=disabled"
PREDICT = ["--methods=none", NO_WANDB]


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def ubfc(tmp_path_factory):
    return videos.write_ubfc(tmp_path_factory.mktemp("ubfc"), (1, 3, 4, 5), seconds=5.5)


@pytest.fixture(scope="module")
def ckpt(tmp_path_factory):
    return write_tiny_checkpoint(tmp_path_factory.mktemp("model") / "tiny.ckpt")


def test_train_then_explain_the_checkpoint_with_no_other_flag(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert command("train", *TRAIN_FLAGS, NO_WANDB) == 0
    (trained,) = tmp_path.glob("runs/train-*/checkpoints/last.ckpt")
    assert read_checkpoint(trained)["global_step"] == 4
    assert command("evaluate", "--ckpt", trained, "--limit=1") == 0
    run = attriscope.Run(next(tmp_path.glob("runs/evaluate-*")))
    for method in ("raw", "rollout", "flow", "beyond_intuition", "random", "centre"):
        assert -1 <= run.summary[f"{method}/saco"] <= 1
        assert 0 < run.summary[f"{method}/skin_coverage"] < 1
    assert run.summary["mask/name"] == "built-in"
    assert run.sample(run.records()["sample"][0])["raw_refined"].shape == (3, 8, 8)


def test_evaluation_leaves_out_the_subjects_that_were_trained_on(command, ubfc, tmp_path, capsys):
    flags = [*MODEL_FLAGS, *VIDEO_FLAGS, "--optimiser.epochs=2", "--split.validation_share=0.3"]
    assert command("train", "--data", ubfc, "--out", tmp_path / "t", *flags, NO_WANDB) == 0
    best = tmp_path / "t/checkpoints/best.ckpt"
    history = [json.loads(line) for line in (tmp_path / "t/history.jsonl").read_text().splitlines()]
    assert read_checkpoint(best)["global_step"] == min(history, key=lambda r: r["val/loss"])["step"]
    known = TrainedOn(read_checkpoint(best)[KEY]["trained_on"])
    assert (len(known), [n for n in range(9) if f"subject{n}" in known]) == (3, [1, 3, 4])

    assert command("evaluate", "--ckpt", best, "--out", tmp_path / "e", *PREDICT) == 0
    assert "trained on them: subject1, subject3, subject4" in capsys.readouterr().out
    assert rows(tmp_path / "e/records.csv") == rows(tmp_path / "t/records.csv")
    assert {row["group"] for row in rows(tmp_path / "e/records.csv")} == {"subject5"}
    everyone = attriscope.evaluate(best, out=tmp_path / "all", methods=[], include_trained=True)
    assert everyone.records()["group"].nunique() == 4


def test_cross_dataset_training_picked_on_the_test_set_says_so(command, ubfc, tmp_path):
    other = videos.write_video(tmp_path / "other/a.mp4", label=True).parent
    flags = [*MODEL_FLAGS, *VIDEO_FLAGS, "--optimiser.max_steps=1", "--optimiser.pick_on_test=true"]
    flags += ["--config=cross", "--data", ubfc, "--split.test_data", other, NO_WANDB]
    assert command("train", *flags, "--out", tmp_path / "run") == 0
    run = attriscope.Run(tmp_path / "run")
    assert (run.summary["train/picked_on"], run.summary["train/clips"]) == ("test", 9)
    assert (run.path / "checkpoints/best.ckpt").exists()
    statuses = [row["status"] for row in rows(run.path / "recordings.csv")]
    assert statuses == ["training"] * 3 + ["validation", "done"]


def test_the_papers_recipe_steps_at_the_papers_size(command, ubfc, tmp_path):
    flags = ["--optimiser.max_steps=2", "--optimiser.batch_size=1", NO_WANDB]
    assert command("train", "--config=ubfc", "--data", ubfc, "--out", tmp_path, *flags) == 0
    checkpoint = read_checkpoint(tmp_path / "checkpoints/last.ckpt")
    moments = checkpoint["optimizer_states"][0]["state"].values()
    assert sum(one["exp_avg"].numel() for one in moments) == 3_251_137
    assert all(one["step"] == 2 and one["exp_avg"].isfinite().all() for one in moments)
    assert next(iter(moments))["exp_avg"].any()


def test_a_mixed_folder_gives_status_3_and_every_videos_fate(command, tmp_path):
    folder = tmp_path / "my vidéos"
    videos.write_video(folder / "good 66.mp4", bpm=66, label=True)
    videos.write_video(folder / "good 96.mov", bpm=96, fps=25)
    videos.write_still_video(folder / "still.mp4")
    videos.write_cut_video(folder / "cut.mp4")
    videos.write_faceless_video(folder / "wall.mp4")
    videos.write_video(folder / "short.mp4", seconds=2)
    out = tmp_path / "run"
    assert command("evaluate", "--ckpt=demo", "--data", folder, "--out", out, *PREDICT) == 3
    found = {row["recording"]: row for row in rows(out / "recordings.csv")}
    assert float(found["good 66"]["hr_pred"]) == pytest.approx(66, abs=3)
    assert float(found["good 96"]["hr_pred"]) == pytest.approx(96, abs=3)
    assert found["still"]["confident"] == "no"
    # Its peak is clear, but these pictures pulse in the background too.
    assert set(found["good 66"]["doubt"].split(", ")) <= {"light", "background"}
    rates = [row for row in rows(out / "records.csv") if row["metric"] == "hr_pred"]
    assert [row["sample"] for row in rates if not row["value"]] == ["still_000"]
    for name, reason in {"cut": "cut", "wall": "no face", "short": "short"}.items():
        assert found[name]["status"] == "skipped"
        assert reason in found[name]["note"].split(":", 1)[1].lower()


def test_the_demo_model_reads_a_real_face(shared, tmp_path):
    video = shared / "data/video/face_50fps.mp4"
    attriscope.evaluate("demo", data=video, out=tmp_path, methods="none")
    assert float(rows(tmp_path / "recordings.csv")[0]["hr_pred"]) == pytest.approx(68, abs=4)


def test_a_run_folder_takes_only_its_own_run(command, ckpt, ubfc, tmp_path, capsys):
    out = tmp_path / "run"
    same = ["evaluate", "--ckpt", ckpt, "--data", ubfc / "subject5", "--out", out, *PREDICT]
    assert command(*same) == 0
    before = {path: path.stat().st_mtime_ns for path in (out / "samples").iterdir()}
    assert command("evaluate", "--config", out / "config.yaml") == 0
    (tmp_path / "notes.txt").write_text("mine")
    for change, message in [
        (["--seed=1"], "seed = 0, not 1"),
        (["--ckpt", write_tiny_checkpoint(tmp_path / "b.ckpt", seed=1)], "another checkpoint"),
        (["--data", ubfc / "subject4"], "other data"),
        (["--out", tmp_path], "not a run folder"),
    ]:
        assert command(*same, *change) == 2
        assert message in capsys.readouterr().err
    assert {path: path.stat().st_mtime_ns for path in (out / "samples").iterdir()} == before


def test_a_full_disk_keeps_the_finished_samples(command, ckpt, ubfc, tmp_path, monkeypatch, capsys):
    def fill_up(file, **arrays):
        if len(list(SampleStore(tmp_path / "samples"))) == 2:
            file.write(b"half")
            raise OSError(errno.ENOSPC, "No space left on device")
        save(file, **arrays)

    save = np.savez_compressed
    monkeypatch.setattr("numpy.savez_compressed", fill_up)
    assert command("evaluate", "--ckpt", ckpt, "--data", ubfc, "--out", tmp_path, *PREDICT) == 2
    assert "No space left" in capsys.readouterr().err
    assert len(list((tmp_path / "samples").iterdir())) == 4


def test_ablation_of_named_frames_and_of_the_worst_clips(command, ckpt, tmp_path):
    frames = videos.pictures(np.arange(96) / 30)
    frames[10:13, :40] = 0
    video = videos.encode(tmp_path / "hand.mp4", frames)
    out = tmp_path / "run"
    flags = ["--ckpt", ckpt, "--data", video, "--out", out, "--methods=raw", *EXPLAIN_FLAGS]
    assert command("evaluate", *flags, "--ablate.worst=2", NO_WANDB) == 0
    originals, ablations = SampleStore(out / "samples"), SampleStore(out / "ablations")
    assert {10, 11, 12} <= set(ablations.read("hand_000").replaced_frames)
    before, after = originals.arrays("hand_000"), ablations.arrays("hand_000")
    assert (before["mask"] == after["mask"]).all()
    assert (before["waveform"] != after["waveform"]).any()
    named = ["--ablate.clips=[hand_000]", "--ablate.frames=[5,6]"]
    assert command("evaluate", *flags, *named, NO_WANDB) == 0
    assert ablations.read("hand_000").replaced_frames == [5, 6]


def test_mixed_precision_trains_and_explains(command, tmp_path):
    half = ["--trainer.precision=bf16-mixed", NO_WANDB]
    flags = [*TRAIN_FLAGS, "--optimiser.max_steps=1", "--optimiser.batch_size=1"]
    assert command("train", *flags, *half, "--out", tmp_path / "t") == 0
    flags = ["--ckpt", tmp_path / "t/checkpoints/last.ckpt", "--limit=1", *EXPLAIN_FLAGS]
    flags += ["--methods=beyond_intuition,pulse_gradient", "--metrics=none"]
    assert command("evaluate", *flags, *half, "--out", tmp_path / "e") == 0
    run = attriscope.Run(tmp_path / "e")
    sample = run.sample(run.records()["sample"][0])
    assert sample["beyond_intuition"].sum() == pytest.approx(1, abs=1e-4)
    assert sample["pulse_gradient"].sum() == pytest.approx(1, abs=1e-4)


QUICK = [*MODEL_FLAGS, *VIDEO_FLAGS, "--optimiser.max_steps=1", NO_WANDB]


def study(folder, names, seed=0):
    for number, name in enumerate(names):
        videos.write_video(folder / name / "rest.mp4", seconds=2, seed=seed + number, label=True)
    return folder


def test_own_videos_count_as_trained_on_by_their_content(command, tmp_path, capsys):
    mine, other = study(tmp_path / "mine", "ab"), study(tmp_path / "other", "ab", seed=5)
    flags = ["--data", mine, "--out", tmp_path / "t", *QUICK]
    assert command("train", *flags, "--split.test_data", mine) == 2
    assert "trained on every subject" in capsys.readouterr().err
    assert command("train", *flags, "--split.test_data", other) == 0
    statuses = [row["status"] for row in rows(tmp_path / "t/recordings.csv")]
    assert statuses == ["training", "training", "done", "done"]

    evaluate = ["evaluate", "--ckpt", tmp_path / "t/checkpoints/last.ckpt", *PREDICT]
    assert command(*evaluate, "--data", mine / "a", "--out", tmp_path / "seen") == 2
    assert command(*evaluate, "--data", other, "--limit=1", "--out", tmp_path / "new") == 0
    statuses = {row["status"] for row in rows(tmp_path / "new/recordings.csv")}
    assert statuses == {"done", "not sampled"}


@pytest.mark.parametrize("faceless", "abc")
def test_a_bad_video_cannot_empty_the_test_set(command, tmp_path, faceless):
    folder = study(tmp_path / "study", "abc")
    videos.write_faceless_video(folder / faceless / "rest.mp4", seconds=2)
    flags = ["--data", folder, "--out", tmp_path / "run", "--split.by_folder=true"]
    assert command("train", *flags, *QUICK) == 3
    statuses = sorted(row["status"] for row in rows(tmp_path / "run/recordings.csv"))
    assert statuses == ["done", "skipped", "training"]


def test_a_training_asks_who_is_who_and_metadata_answers(command, tmp_path, capsys):
    table = ["recording,subject,task"]
    for seed, (task, name) in enumerate((t, n) for t in ("rest", "talk") for n in ("ann", "bo")):
        videos.write_video(tmp_path / f"in/{task}/{name}.mp4", seconds=2, seed=seed, label=True)
        table.append(f"{task}/{name}.mp4,{name},{task}")
    (tmp_path / "who.csv").write_text("\n".join(table))
    flags = ["train", *QUICK, "--out", tmp_path / "run", "--data"]
    assert command(*flags, tmp_path / "in") == 2
    assert "--video.metadata" in capsys.readouterr().err
    told = ["--video.metadata", tmp_path / "who.csv"]
    assert command(*flags, tmp_path / "in", *told) == 0
    listed = RunFolder(tmp_path / "run").manifest().recordings
    assert len({(one["group"], one["status"]) for one in listed}) == 2
    assert {one["conditions"]["task"] for one in listed} == {"rest", "talk"}
    elsewhere = ["--split.test_data", tmp_path / "in/talk", "--out", tmp_path / "other"]
    assert command(*flags, tmp_path / "in/rest", *told, *elsewhere) == 2
    assert "trained on every subject" in capsys.readouterr().err


def test_a_corrected_label_is_other_data(command, ckpt, tmp_path, capsys):
    video = videos.write_video(tmp_path / "1.mp4", seconds=2, label=True)
    flags = ["--ckpt", ckpt, "--data", video, "--out", tmp_path / "run", *PREDICT]
    assert command("evaluate", *flags, "--ablate.clips=1_000", "--ablate.frames=[3]") == 0
    assert "1_000" in SampleStore(tmp_path / "run/ablations")
    videos.write_label(tmp_path / "1.csv", bpm=100, seconds=2)
    assert command("evaluate", *flags) == 2
    assert "other data" in capsys.readouterr().err


def test_images_with_missing_numbers_keep_their_rate(tmp_path):
    for name, bpm in [("ann", 72), ("bo", 96)]:
        for number, frame in enumerate(videos.pictures(np.arange(180) / 30, bpm)):
            if number % 5 != 2:
                Image.fromarray(frame).save(tmp_path / f"{name}_{number:04d}.bmp")
    given = {"data": tmp_path, "video": {"image_fps": 30}, "methods": "none"}
    run = attriscope.evaluate("demo", out=tmp_path / "run", **given)
    found = rows(run.path / "recordings.csv")
    assert [row["recording"] for row in found] == ["ann", "bo"]
    assert [float(row["hr_pred"]) for row in found] == pytest.approx([72, 96], abs=3)
    assert "36 images are missing" in found[0]["note"]


def test_ctrl_c_says_how_to_resume(command, ckpt, tmp_path, monkeypatch, capsys):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(SampleStore, "write", interrupt)
    monkeypatch.setattr("signal.signal", lambda *_: None)  # Lightning would mute it for good.
    assert command("evaluate", "--ckpt", ckpt, "--limit=1", "--out", tmp_path, *PREDICT) == 130
    assert f"--out {tmp_path} to resume" in capsys.readouterr().err


def test_sigterm_stops_after_the_sample_in_hand(command, ckpt, tmp_path, monkeypatch, capsys):
    write = SampleStore.write

    def write_and_be_told_to_stop(*arguments):
        write(*arguments)
        signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(SampleStore, "write", write_and_be_told_to_stop)
    assert command("evaluate", "--ckpt", ckpt, "--limit=2", "--out", tmp_path, *PREDICT) == 130
    assert f"--out {tmp_path} to resume" in capsys.readouterr().err
    assert len(list(tmp_path.glob("samples/*.json"))) == 1


def test_more_slurm_tasks_than_devices_are_refused(command, ckpt, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "4")
    assert command("evaluate", "--ckpt", ckpt, "--limit=1", "--out", tmp_path, *PREDICT) == 2
    assert "4 processes were started" in capsys.readouterr().err


def test_the_demo_confirms_a_finding_on_one_screen(command, tmp_path, capsys):
    assert command("evaluate", "--config=quick_audit", "--ckpt=demo", "--out", tmp_path) == 0
    printed = capsys.readouterr().out
    first = rows(tmp_path / "tables/findings.csv")[0]
    assert (first["test"], first["level"]) == ("flicker", "confirmed")
    for part in ("finding", "before", "after"):
        assert first[part] in " ".join(printed.split())
    lines = printed.rpartition("\r")[2].splitlines()
    assert sum(1 + len(line) // 100 for line in lines) <= 35
    assert "Remedy:" in printed and "too few" not in printed.lower()
    assert lines[-3] == f"Report: {tmp_path / 'report.html'}" and "--data" in lines[-1]
