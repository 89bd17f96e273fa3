"""The real command as a script. Each process saves its weights after training, in WEIGHTS_TO."""

import os
import sys
from pathlib import Path

import torch

from attriscope.cli import main
from attriscope.lightning_modules.video.module import RhythmFormerModule


def save_weights(module):
    torch.save(module.state_dict(), Path(os.environ["WEIGHTS_TO"], f"rank{module.global_rank}.pt"))


if __name__ == "__main__":
    RhythmFormerModule.on_train_end = save_weights
    sys.exit(main())
