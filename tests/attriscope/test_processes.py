"""Several processes, and killed ones, give what one unbroken process gives."""

import csv
import errno
import re
import signal
from pathlib import Path

import pytest
import torch

from attriscope.lightning_modules.checkpoints import read_checkpoint
from attriscope.runs.samples import SampleStore
from tests.support.processes import as_torchrun, free_port, run_in
from tests.support.tiny import EXPLAIN_FLAGS, TRAIN_FLAGS, tiny_module, write_tiny_checkpoint

WATCHED = "tests/support/watched.py"
TWO = ["--trainer.devices=2", "--trainer.accelerator=cpu"]
QUIET = ["--wandb.mode=disabled"]
ONE_THREAD = {"OMP_NUM_THREADS": "1"}


@pytest.fixture(autouse=True)
def one_thread():
    """Sums are only bit for bit the same with the same number of threads."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def sbatch(tasks):
    job = {"SLURM_JOB_ID": "1", "SLURM_JOB_NAME": "job", "SLURM_NODELIST": "127.0.0.1"}
    first = dict.fromkeys(["SLURM_PROCID", "SLURM_LOCALID", "SLURM_NODEID"], "0")
    return {**job, **first, "SLURM_NTASKS": str(tasks)}


def srun(tasks):
    step = {**sbatch(tasks), "SLURM_STEP_NUM_TASKS": str(tasks), "MASTER_PORT": free_port()}
    return [{**step, "SLURM_PROCID": str(n), "SLURM_LOCALID": str(n)} for n in range(tasks)]


def records(folder):
    with (folder / "records.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def assert_same_training(*folders):
    resumed, unbroken = (read_checkpoint(one / "checkpoints/last.ckpt") for one in folders)
    assert resumed["lr_schedulers"] == unbroken["lr_schedulers"]
    torch.testing.assert_close(resumed["state_dict"], unbroken["state_dict"], rtol=0, atol=0)


@pytest.fixture
def evaluate(tmp_path):
    ckpt = write_tiny_checkpoint(tmp_path / "tiny.ckpt")
    return ["evaluate", "--ckpt", ckpt, "--methods=beyond_intuition", *EXPLAIN_FLAGS, *QUIET]


def test_both_ranks_end_with_the_same_weights(script, tmp_path):
    # Five clips in batches of four: the second process has no part in each epoch's last batch.
    # In sbatch without srun, where Lightning would take this process for the only one.
    environment = {"WEIGHTS_TO": str(tmp_path), **ONE_THREAD, **sbatch(tasks=1)}
    done = script(WATCHED, "train", *TRAIN_FLAGS, *TWO, cwd=tmp_path, **environment)
    assert done.returncode == 0, done.stderr
    assert "Warning" not in done.stderr
    (out,) = (tmp_path / "runs").iterdir()
    first, second = (torch.load(tmp_path / f"rank{rank}.pt") for rank in (0, 1))
    saved = read_checkpoint(out / "checkpoints/last.ckpt")
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    torch.testing.assert_close(first, saved["state_dict"], rtol=0, atol=0)
    assert saved["global_step"] == 4
    assert len(list(SampleStore(out / "samples"))) == 2


@pytest.mark.parametrize(("samples", "launcher"), [(3, as_torchrun), (1, srun)])
def test_two_processes_give_the_records_of_one(command, evaluate, tmp_path, samples, launcher):
    flags = [*evaluate, f"--limit={samples}"]
    assert command(*flags, "--out", tmp_path / "one") == 0
    done = run_in(launcher(2), *flags, *TWO, "--out", tmp_path / "two")
    assert done.returncode == 0, done.stderr
    assert len({row["sample"] for row in records(tmp_path / "two")}) == samples
    assert records(tmp_path / "two") == records(tmp_path / "one")


def test_a_killed_evaluation_resumes(command, evaluate, tmp_path):
    flags = [*evaluate, "--limit=3"]
    killed = run_in([{}], *flags, "--out", tmp_path / "killed", kill_after=2)
    assert killed.returncode == -signal.SIGKILL
    finished = {path: path.stat().st_mtime_ns for path in tmp_path.glob("killed/samples/*.json")}
    assert len(finished) == 2
    assert command(*flags, "--out", tmp_path / "killed") == 0
    assert command(*flags, "--out", tmp_path / "unbroken") == 0
    assert records(tmp_path / "killed") == records(tmp_path / "unbroken")
    assert {path: path.stat().st_mtime_ns for path in finished} == finished


@pytest.mark.parametrize("limit", [[], ["--optimiser.max_steps=4"]], ids=["epochs", "steps"])
def test_killed_training_resumes_with_its_optimiser_and_schedule(command, tmp_path, limit):
    flags = ["train", *TRAIN_FLAGS, *QUIET, *limit]
    killed = run_in([{}], *flags, "--out", tmp_path / "killed", kill_after=3)
    assert killed.returncode == -signal.SIGKILL
    assert read_checkpoint(tmp_path / "killed/checkpoints/last.ckpt")["global_step"] == 2
    assert command("train", "--resume", "--out", tmp_path / "killed") == 0
    assert command(*flags, "--out", tmp_path / "unbroken") == 0
    assert_same_training(tmp_path / "killed", tmp_path / "unbroken")
    histories = [(tmp_path / name / "history.jsonl").read_text() for name in ("killed", "unbroken")]
    assert histories[0] == histories[1]


@pytest.mark.parametrize(("steps", "workers"), [(1, 1), (3, 0)])
def test_a_long_epoch_resumes_where_it_stopped(
    command, tmp_path, monkeypatch, capsys, steps, workers
):
    def stop(module, loss):
        if module.global_step == steps:
            raise ZeroDivisionError

    flags = ["train", *TRAIN_FLAGS, *QUIET, f"--trainer.workers={workers}"]
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("attriscope.callbacks.training.MOST_SECONDS_UNSAVED", 0)
        patch.setattr("pytorch_lightning.LightningModule.on_before_backward", stop)
        command(*flags, "--out", tmp_path / "stopped")
    assert read_checkpoint(tmp_path / "stopped/checkpoints/last.ckpt")["global_step"] == steps
    capsys.readouterr()
    assert command(*flags, "--out", tmp_path / "stopped") == 0
    assert f"Epoch {steps // 2 + 1} of 2: 100%" in capsys.readouterr().out
    assert command(*flags, "--out", tmp_path / "unbroken") == 0
    assert_same_training(tmp_path / "stopped", tmp_path / "unbroken")
    assert (tmp_path / "stopped/history.jsonl").read_text().count("train/loss_time") == 2


def test_the_time_left_counts_every_epoch(command, tmp_path, monkeypatch, capsys):
    steps = []
    monkeypatch.setattr("pytorch_lightning.LightningModule.on_before_backward", steps.append)
    monkeypatch.setattr("attriscope.callbacks.training.monotonic", lambda: 60 * len(steps))
    assert command("train", *TRAIN_FLAGS, *QUIET, "--out", tmp_path) == 0
    assert re.search(r"Epoch 1 of 2: 100%.*time left=0:02:00", capsys.readouterr().out)


@pytest.mark.parametrize("tasks", [1, 4])
def test_under_slurm_a_stray_checkpoint_is_not_explained(
    command, evaluate, tmp_path, monkeypatch, tasks
):
    flags = [*evaluate, "--limit=1", "--methods=none"]
    assert command(*flags, "--out", tmp_path / "plain") == 0
    stray = {"state_dict": tiny_module(seed=1).state_dict(), "pytorch-lightning_version": "2.6.0"}
    torch.save(stray, tmp_path / "hpc_ckpt_1.ckpt")
    monkeypatch.chdir(tmp_path)
    for name, value in sbatch(tasks).items():
        monkeypatch.setenv(name, value)
    assert command(*flags, "--out", tmp_path / "job") == 0
    assert records(tmp_path / "job") == records(tmp_path / "plain")


@pytest.mark.parametrize(
    ("environment", "flag", "message"),
    [
        (sbatch(tasks=2), "--trainer.nodes=2", "nothing has started this command on the other"),
        (srun(4)[0], "--trainer.devices=2", "4 processes were started"),
    ],
)
def test_a_job_that_would_wait_for_ever_is_refused(
    command, evaluate, tmp_path, monkeypatch, capsys, environment, flag, message
):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert command(*evaluate, flag, "--out", tmp_path / "run") == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("suffix", ["json", "npz"])
def test_a_damaged_sample_is_made_again(command, evaluate, tmp_path, capsys, suffix):
    flags = [*evaluate, "--limit=1", "--methods=centre", "--out", tmp_path / "run"]
    assert command(*flags) == 0
    whole = records(tmp_path / "run")
    next(tmp_path.glob(f"run/samples/*.{suffix}")).write_bytes(b"")
    assert command("report", tmp_path / "run") == 2
    assert "damaged" in capsys.readouterr().err
    assert command(*flags) == 0
    assert records(tmp_path / "run") == whole


def test_a_full_disk_is_named_and_the_last_checkpoint_kept(command, tmp_path, monkeypatch, capsys):
    def write_until_full(path, content):
        if path.with_name("last.ckpt").exists():
            write(path, content[:100])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, content)

    write = Path.write_bytes
    monkeypatch.setattr(Path, "write_bytes", write_until_full)
    assert command("train", *TRAIN_FLAGS, *QUIET, "--out", tmp_path) == 2
    assert "last.ckpt: its disk is full" in capsys.readouterr().err
    assert read_checkpoint(tmp_path / "checkpoints/last.ckpt")["global_step"] == 2
    assert not list(tmp_path.rglob("*.partial"))
