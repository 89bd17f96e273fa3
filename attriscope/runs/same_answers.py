"""A model without weights to hash is known by its answers: a resumed run asks for them again."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from attriscope.errors import InputError
from attriscope.runs.folder import RunFolder
from attriscope.xai.score import Sample

# Given the finished samples, it yields each one's id, its saved answer and the model's answer now.
AskAgain = Callable[[Iterator[Sample]], Iterable[tuple[str, ArrayLike, ArrayLike]]]
TOLERANCE = 1e-3  # Of the answer's size. Another batch or device changes the last digits.


def require_same_answers(run: RunFolder, ask_again: AskAgain) -> None:
    """Refuse the folder at the first finished sample that the model now answers differently."""
    finished = (sample for sample in run.samples.readable() if not sample.skipped)
    for name, saved, now in ask_again(finished):
        if not _are_close(np.asarray(saved, dtype=float), np.asarray(now, dtype=float)):
            cause = (
                f"it holds a run with another model: the answer to {name} is no longer the saved "
                "one, so the model has changed or is not repeatable"
            )
            raise InputError(run.path, cause, "Give another --out, or delete it")


def _are_close(saved: np.ndarray, now: np.ndarray) -> bool:
    if saved.shape != now.shape:
        return False
    size = np.abs(saved[np.isfinite(saved)]).max(initial=0)
    return np.allclose(now, saved, rtol=0, atol=TOLERANCE * size + 1e-6, equal_nan=True)
