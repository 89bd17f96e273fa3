"""Several processes, and killed ones, give what one unbroken process gives."""

import csv
import signal

import pytest
import torch

from attriscope.lightning_modules.checkpoints import read_checkpoint
from attriscope.runs.samples import SampleStore
from tests.support.tiny import EXPLAIN_FLAGS, TRAIN_FLAGS, write_tiny_checkpoint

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


def records(folder):
    with (folder / "records.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def evaluate(tmp_path):
    ckpt = write_tiny_checkpoint(tmp_path / "tiny.ckpt")
    return ["evaluate", "--ckpt", ckpt, "--methods=beyond_intuition", *EXPLAIN_FLAGS, *QUIET]


def test_both_ranks_end_with_the_same_weights(script, tmp_path):
    # Five clips in batches of four: the second process has no part in each epoch's last batch.
    done = script(
        WATCHED, "train", *TRAIN_FLAGS, *TWO, cwd=tmp_path, WEIGHTS_TO=str(tmp_path), **ONE_THREAD
    )
    assert done.returncode == 0, done.stderr
    assert "Warning" not in done.stderr
    (out,) = (tmp_path / "runs").iterdir()
    first, second = (torch.load(tmp_path / f"rank{rank}.pt") for rank in (0, 1))
    saved = read_checkpoint(out / "checkpoints/last.ckpt")
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    torch.testing.assert_close(first, saved["state_dict"], rtol=0, atol=0)
    assert saved["global_step"] == 4
    assert len(list(SampleStore(out / "samples"))) == 2


@pytest.mark.parametrize("samples", [3, 1])
def test_two_processes_give_the_records_of_one(command, script, evaluate, tmp_path, samples):
    flags = [*evaluate, f"--limit={samples}"]
    assert command(*flags, "--out", tmp_path / "one") == 0
    done = script(WATCHED, *flags, *TWO, "--out", tmp_path / "two", **ONE_THREAD)
    assert done.returncode == 0, done.stderr
    assert len({row["sample"] for row in records(tmp_path / "two")}) == samples
    assert records(tmp_path / "two") == records(tmp_path / "one")


def test_a_killed_evaluation_resumes(command, script, evaluate, tmp_path):
    flags = [*evaluate, "--limit=3"]
    killed = script(WATCHED, *flags, "--out", tmp_path / "killed", KILL_AFTER="2", **ONE_THREAD)
    assert killed.returncode == -signal.SIGKILL
    finished = {path: path.stat().st_mtime_ns for path in tmp_path.glob("killed/samples/*.json")}
    assert len(finished) == 2
    assert command(*flags, "--out", tmp_path / "killed") == 0
    assert command(*flags, "--out", tmp_path / "unbroken") == 0
    assert records(tmp_path / "killed") == records(tmp_path / "unbroken")
    assert {path: path.stat().st_mtime_ns for path in finished} == finished


def test_killed_training_resumes_with_its_optimiser_and_schedule(command, script, tmp_path):
    flags = ["train", *TRAIN_FLAGS, *QUIET]
    killed = script(WATCHED, *flags, "--out", tmp_path / "killed", KILL_AFTER="3", **ONE_THREAD)
    assert killed.returncode == -signal.SIGKILL
    assert read_checkpoint(tmp_path / "killed/checkpoints/last.ckpt")["global_step"] == 2
    assert command("train", "--resume", "--out", tmp_path / "killed") == 0
    assert command(*flags, "--out", tmp_path / "unbroken") == 0
    resumed, unbroken = (
        read_checkpoint(tmp_path / name / "checkpoints/last.ckpt")
        for name in ("killed", "unbroken")
    )
    assert resumed["lr_schedulers"] == unbroken["lr_schedulers"]
    torch.testing.assert_close(resumed["state_dict"], unbroken["state_dict"], rtol=0, atol=0)
    histories = [(tmp_path / name / "history.jsonl").read_text() for name in ("killed", "unbroken")]
    assert histories[0] == histories[1]
