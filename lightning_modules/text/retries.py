"""Asking again where a model raises or gives NaN, as one behind a network now and then does."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import numpy as np

from attriscope.errors import InputError
from attriscope.lightning_modules.text.model import Input, TextModel
from attriscope.xai.case import SkipSample
from attriscope.xai.text.answers import Answers

TRIES = 3  # For each input on its own.
GAVE_UP = f"in {TRIES} tries"  # How the reason ends, where the model has failed on a sample.
Row = TypeVar("Row")


def retried(
    ask: Callable[[Sequence[Input]], Iterable[Row]],
    inputs: Sequence[Input],
    is_answer: Callable[[Row], bool] = lambda row: True,
    tries: int = TRIES,
) -> Iterator[Row | Exception]:
    """For each input its row, or what its last try gave or raised.

    A batch that raises is halved, so one bad input costs the others nothing. It is lazy: a caller
    that stops at the first failure sends no more.
    """
    rows: Sequence[Row | Exception]
    try:
        rows = list(ask(inputs))
    except InputError:
        raise
    except Exception as error:  # The user's code may raise anything.
        if len(inputs) > 1:
            half = len(inputs) // 2
            yield from retried(ask, inputs[:half], is_answer, tries)
            yield from retried(ask, inputs[half:], is_answer, tries)
            return
        rows = [error]
    for given, row in zip(inputs, rows, strict=True):
        if tries > 1 and (isinstance(row, Exception) or not is_answer(row)):
            yield from retried(ask, [given], is_answer, tries - 1)
        else:
            yield row


def answer_with_retries(model: TextModel, inputs: Sequence[Input]) -> Answers:
    """Raises SkipSample at the first input that the model cannot answer.

    Many sound models have no answer for an empty text, which is what deleting everything leaves.
    Its row is NaN, and only the scores that need it are missing.
    """

    def ask(some: Sequence[Input]) -> np.ndarray:
        with counting_errors(model):
            rows = np.stack(model.answer(some), axis=1)
        model.missing_answers += sum(not _is_finite(row) for row in rows)
        return rows

    rows = []
    for given, row in zip(inputs, retried(ask, inputs, _is_finite), strict=True):
        if not isinstance(row, Exception) and _is_finite(row):
            rows.append(row)
        elif not all(text.strip() for text in given):
            rows.append(np.full((2, len(model.labels)), np.nan))
        elif isinstance(row, Exception):
            # Its message may quote the text, and a reason is counted and shared.
            raise SkipSample(f"the model raised {type(row).__name__}, {GAVE_UP}") from row
        else:
            raise SkipSample(f"{model.no_answer}, {GAVE_UP}")
    return Answers(*np.stack(rows, axis=1))


@contextmanager
def counting_errors(model: TextModel) -> Iterator[None]:
    """Count what the model raises, and keep its first error's words for the terminal."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        model.errors += 1
        model.first_error = model.first_error or first_line(error)
        raise


def first_line(error: BaseException) -> str:
    message = str(error).strip().partition("\n")[0][:200]
    return f"{type(error).__name__}: {message}"


def _is_finite(row: np.ndarray) -> bool:
    return bool(np.isfinite(row).all())
