"""The real command as a script, watched from inside.

WEIGHTS_TO names a folder where each process saves its weights after training. KILL_AFTER makes
the process kill itself when that many samples are written or that many steps are taken.
"""

import os
import signal
import sys
from itertools import count
from pathlib import Path

import torch

from attriscope.cli import main
from attriscope.lightning_modules.video.module import RhythmFormerModule
from attriscope.runs.samples import SampleStore


def save_weights(module):
    torch.save(module.state_dict(), Path(os.environ["WEIGHTS_TO"], f"rank{module.global_rank}.pt"))


def dying(function, calls):
    made = count()

    def counted(self, *arguments):
        if next(made) == calls:
            os.kill(os.getpid(), signal.SIGKILL)
        return function(self, *arguments)

    return counted


if __name__ == "__main__":
    if "WEIGHTS_TO" in os.environ:
        RhythmFormerModule.on_train_end = save_weights
    if "KILL_AFTER" in os.environ:
        calls = int(os.environ["KILL_AFTER"])
        SampleStore.write = dying(SampleStore.write, calls)
        RhythmFormerModule.on_before_backward = dying(RhythmFormerModule.on_before_backward, calls)
    sys.exit(main())
