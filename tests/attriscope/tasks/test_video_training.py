import pytest
import torch

from attriscope.lightning_modules.checkpoints import KEY, read_checkpoint
from attriscope.lightning_modules.trained_on import TrainedOn
from tests.support.tiny import TRAIN_FLAGS, write_tiny_checkpoint

FLAGS = [*TRAIN_FLAGS, "--optimiser.epochs=1", "--wandb.mode=disabled"]


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    return write_tiny_checkpoint(tmp_path_factory.mktemp("start") / "a.ckpt", 5, ["someone"])


def test_training_goes_on_from_a_checkpoint_and_rivals_change_what_it_sees(
    command, start, tmp_path
):
    found = []
    for rivals in ("false", "true"):
        flags = [f"--optimiser.rivals={rivals}", "--optimiser.learning_rate=1e-6"]
        flags += ["--video.normalise=steady", "--ckpt", start, "--out", tmp_path / rivals]
        assert command("train", *FLAGS, *flags) == 0
        found.append(read_checkpoint(tmp_path / rivals / "checkpoints/last.ckpt"))
    head, norm = "network.head.weight", "network.stem.differences.1.running_var"
    plain, with_rivals = (one["state_dict"] for one in found)
    torch.testing.assert_close(plain[head], read_checkpoint(start)["state_dict"][head])
    assert not torch.equal(plain[norm], with_rivals[norm])
    assert "someone" in TrainedOn(found[0][KEY]["trained_on"])


def test_a_checkpoint_of_another_size_is_refused(command, start, tmp_path, capsys):
    assert (
        command("train", *FLAGS, "--model.width=4", "--ckpt", start, "--out", tmp_path / "x") == 2
    )
    assert "--model.width 8" in " ".join(capsys.readouterr().err.split())
    assert not (tmp_path / "x").exists()
