"""LIME and Kernel SHAP over a bag of words: a masked word is deleted wherever it occurs."""

import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np

from attriscope.xai.case import NoExplanation
from attriscope.xai.text import doubts
from attriscope.xai.text.case import Attribution, TextCase
from attriscope.xai.text.catalogue import TEXT
from attriscope.xai.text.segments import Span

WORD = re.compile(r"\w+")  # As the lime library splits a text.


@TEXT.method("LIME over words", samples=10, pooling="sum", signed=True, package="lime")
def lime(case: TextCase, samples: int) -> Attribution:
    """LIME (Ribeiro et al. 2016, https://arxiv.org/abs/1602.04938), by its own library.

    Returns a signed score for each word, in probability, from `samples` calls. All but the top 10
    words score 0.
    """
    from lime.lime_text import LimeTextExplainer

    _vocabulary(case.text)
    explanation = LimeTextExplainer(random_state=case.seed).explain_instance(
        case.text, lambda texts: case.model(texts)[:, None], labels=[0], num_samples=samples
    )
    return _at_every_occurrence(case, dict(explanation.as_list(label=0)), samples)


@TEXT.method("Kernel SHAP over words", samples=10, pooling="sum", signed=True, package="shap")
def shap(case: TextCase, samples: int) -> Attribution:
    """Kernel SHAP (Lundberg and Lee 2017, https://arxiv.org/abs/1705.07874), by its own library.

    Returns a signed score for each word, in probability, from `samples` calls.
    """
    from shap import KernelExplainer
    from sklearn.exceptions import ConvergenceWarning

    words = _vocabulary(case.text)

    def keeping(mask: np.ndarray) -> str:
        kept = dict(zip(words, mask, strict=True))
        return WORD.sub(lambda word: word[0] if kept[word[0]] else "", case.text)

    with _global_seed(case.seed), warnings.catch_warnings():
        # With fewer samples than words, as in the benchmark, the regression is always degenerate.
        warnings.filterwarnings("ignore", "Linear regression equation is singular")
        warnings.filterwarnings("ignore", category=ConvergenceWarning)
        explainer = KernelExplainer(
            lambda masks: case.model([keeping(mask) for mask in masks]), np.zeros((1, len(words)))
        )
        values = explainer.shap_values(np.ones(len(words)), nsamples=samples, silent=True)
    return _at_every_occurrence(case, dict(zip(words, values, strict=True)), samples)


def _vocabulary(text: str) -> list[str]:
    if not (words := list(dict.fromkeys(WORD.findall(text)))):
        raise NoExplanation("the text has no words")
    return words


def _at_every_occurrence(case: TextCase, weights: Mapping[str, float], samples: int) -> Attribution:
    found = list(WORD.finditer(case.text))
    scores = np.array([weights.get(word[0], 0.0) for word in found])
    too_few = samples <= len({word[0] for word in found})
    note = doubts.inseparable("words") if too_few else ""
    spans = [Span(*word.span()) for word in found]
    return Attribution(scores, spans, scale=case.box.scale, note=note)


@contextmanager
def _global_seed(seed: int) -> Iterator[None]:
    """shap draws from NumPy's global generator, which belongs to the caller."""
    state = np.random.get_state()
    np.random.seed(seed)
    try:
        yield
    finally:
        np.random.set_state(state)
