"""A text module as the methods see it: a black box, or windows of embeddings."""

from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor
from transformers import BatchEncoding

from attriscope.datamodules.text.examples import ANSWERABILITY
from attriscope.errors import InputError
from attriscope.lightning_modules.text.base import TextModule
from attriscope.xai.text.models import BlackBox, Window
from attriscope.xai.text.segments import Span


def black_box(module: TextModule, question: str) -> BlackBox:
    return BlackBox(
        partial(module.predict_texts, question=question),
        partial(module.count_tokens, question=question),
    )


def lacks_question(module: TextModule, has_question: bool) -> bool:
    return module.labels == ANSWERABILITY and not has_question


def require_question(module: TextModule, name: str, has_question: bool) -> None:
    if lacks_question(module, has_question):
        raise InputError(
            name,
            "this model judges whether a text answers a question, and there is no question",
            "Give a question with the text, or data that has questions",
        )


def window_note(module: TextModule, text: str, question: str) -> str:
    """Empty unless the text is too long to be read at once."""
    fits = module.count_tokens([text], question)[0] <= module.max_tokens
    return "" if fits else module.window_note(question)


def windows(module: TextModule, text: str, question: str, label: int) -> Iterator[Window]:
    for tokens in module.windower.split([text], question)[0]:
        encoding = module.windower.pad([tokens]).to(module.device)
        if not (own := encoding["text_mask"][0].nonzero()[:, 0].tolist()):
            continue
        with torch.no_grad():
            embeddings = module.network.get_input_embeddings()(encoding["input_ids"])
        yield Window(
            module.network,
            partial(_probability, module, encoding, label),
            embeddings,
            slice(own[0], own[-1] + 1),
            [Span(*offsets) for offsets in encoding["offset_mapping"][0, own].tolist()],
        )


def _probability(
    module: TextModule, encoding: BatchEncoding, label: int, embeddings: Tensor
) -> Tensor:
    return module.probabilities(encoding, embeddings)[:, label]
