"""Our answers, held against the model's own call, so that we explain the model that was given.

We tokenise, pad, batch and cut texts ourselves, on a float32 copy. The model's own call takes one
text at a time, through the user's tokenizer or pipeline.
"""

import copy
from bisect import bisect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from scipy.special import logit

from attriscope.errors import InputError
from attriscope.lightning_modules.text.model import Input, ModelError, TextModel
from attriscope.lightning_modules.text.network import NetworkModule
from attriscope.lightning_modules.text.pretrained import quietly, unwrapped
from attriscope.lightning_modules.text.retries import first_line

QUESTION = "Was it good?"
OPENING = "The first part was long and dull, and not one of the people in it was very good."
ENDING = " But the music at the end was great, and it is a fine story."
NETWORK_TOKENS, PIPELINE_TOKENS = 64, 512  # Of the long input. A pipeline may cut its texts.
TOLERANCE, HALF_TOLERANCE = 1e-3, 0.2  # In log-odds, and as a share of them.
SURE = 1e-4  # A float32 probability nearer to 0 or 1 has too few digits to compare.
REMEDY = "Give a function from a list of texts to their probabilities, which is called as it is"


def check_network(module: NetworkModule, network: Any, tokenizer: Any) -> None:
    """Against `network(**tokenizer(text))`."""
    network = unwrapped(network)
    tokenizer = copy.deepcopy(tokenizer)  # A call resets its truncation and padding.
    options = {} if network.config.return_dict else {"return_dict": True}

    def own(given: Input) -> np.ndarray:
        [rows], by_row = module.read(given), []
        for texts, row in zip(module.row_texts(given), rows, strict=True):
            output = network(**tokenizer(*texts, return_tensors="pt").to(network.device), **options)
            by_row.append(
                module.read_head(output, module.windower.pad([row]).to(network.device), None)
            )
        return module.combine(torch.stack(by_row, dim=1))[0].cpu().numpy()

    require_agreement(module, _inputs(module, NETWORK_TOKENS), own, network)


def check_pipeline(module: NetworkModule, pipeline: Any, call: Callable[[Input], Any]) -> None:
    """Against `call`, which gives the pipeline's probabilities or scores in our order."""

    def own(given: Input) -> np.ndarray:
        said = np.array(call(given), dtype=float)
        if len(said) < len(module.labels):  # One number stands for the second of two classes.
            said = np.array([1 - said[0], said[0]])
        return said if module.scale == "score" else logit(said.clip(SURE, 1 - SURE))

    limit = np.inf if module.scale == "score" else logit(1 - SURE)
    require_agreement(module, _inputs(module, PIPELINE_TOKENS), own, pipeline.model, limit)


def require_agreement(
    module: TextModel,
    inputs: list[Input],
    own: Callable[[Input], np.ndarray],
    network: torch.nn.Module,
    limit: float = np.inf,
) -> None:
    """`own` gives an input's log-odds by the model's own call, no larger than `limit`."""
    is_half = any(one.element_size() < 4 for one in network.parameters())
    is_half |= torch.backends.cuda.matmul.allow_tf32 and next(network.parameters()).is_cuda
    tolerance = HALF_TOLERANCE if is_half else TOLERANCE
    module.inputs_sent += len(inputs)
    try:
        with quietly(), torch.no_grad(), _evaluating(network):
            ours = module.answer(inputs).log_odds.clip(-limit, limit)
            theirs = np.stack([own(given) for given in inputs])
    except InputError:
        raise
    except Exception as error:  # Each architecture objects in its own way.
        cause = f"it fails on a plain sentence ({first_line(error)})"
        raise ModelError("model", cause, REMEDY) from error
    for given, our, their in zip(inputs, ours, theirs, strict=True):
        if not np.allclose(our, their, rtol=tolerance, atol=tolerance, equal_nan=True):
            worst, [length] = np.abs(our - their).argmax(), module.lengths([given])
            scale = "score" if module.scale == "score" else "log-odds"
            raise ModelError(
                "model",
                f"Attriscope would explain other answers than the model's own: on a text of "
                f"{length} tokens, its own call gives {module.labels[worst]} the {scale} "
                f"{their[worst]:.4g}, and ours {our[worst]:.4g}",
                REMEDY,
            )


def short_texts(fits: Callable[[str], bool]) -> list[str]:
    """Two of nearly equal length, so that they share a batch and the shorter is padded."""
    words = OPENING.split()
    while len(words) > 1 and not fits(" ".join([*words, "a"])):
        words.pop()
    return [" ".join(words), " ".join([*words, "a"])]


def _inputs(module: NetworkModule, tokens: int) -> list[Input]:
    """Two short texts, a long one, and a pair. Only what is read in one window can be compared."""

    def given(text: str) -> Input:
        return (QUESTION, text) if module.finds_spans else (text,)

    def fits(one: Input) -> bool:
        try:
            return len(module.read(one)) == 1
        except InputError:
            return False

    def length(text: str) -> int:
        return max(len(module.windower.encode(one)) for one in module.row_texts(given(text)))

    # Where the model cuts its texts, the long one goes past the cut.
    wanted = int(min(tokens, module.max_tokens)) + (16 if module.truncation else 0)
    words = (OPENING + ENDING * wanted).split()
    count = max(1, bisect(range(1, wanted), wanted, key=lambda n: length(" ".join(words[:n]))))
    texts = [*short_texts(lambda text: fits(given(text))), " ".join(words[:count])]
    pairs = [(QUESTION, "It was good.")] if module.takes_pairs else []
    return [one for one in dict.fromkeys([*map(given, texts), *pairs]) if fits(one)] or [given("a")]


@contextmanager
def _evaluating(network: torch.nn.Module) -> Iterator[None]:
    """Without dropout. Each layer then gets its own mode back."""
    training = [layer for layer in network.modules() if layer.training]
    for layer in training:
        layer.training = False
    try:
        yield
    finally:
        for layer in training:
            layer.training = True
