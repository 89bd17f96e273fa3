"""The text methods by name: `gutek`, `gutek_100`, `lime_100_max`."""

import re
from collections.abc import Callable
from typing import NamedTuple

from attriscope.xai.text.case import Attribution, Case
from attriscope.xai.text.methods import attention, controls, gradients, word_removal
from attriscope.xai.text.methods.adaptive import adaptive
from attriscope.xai.text.methods.gutek import gutek

NAME = re.compile(r"(?P<family>[a-z_]+?)(_(?P<samples>[0-9]{1,9}))?(_(?P<pooling>sum|max))?")
MIN_SAMPLES, MAX_SAMPLES = 3, 10_000


class Family(NamedTuple):
    explain: Callable[[Case, int], Attribution]
    meaning: str
    samples: int = 0  # The default budget; 0 where the method has none.
    pooled: bool = False  # It scores words or tokens, which become segments by sum or max.
    signed: bool = False  # A score's sign says whether the segment raises the probability.
    needs: str = ""  # A package of the `baselines` extra.
    control: bool = False


FAMILIES = {
    "gutek": Family(gutek, "A linear fit to the fewest removals of segments", 10, signed=True),
    "adaptive": Family(adaptive, "A linear fit to a coarse-to-fine search", 10, signed=True),
    "lime": Family(
        word_removal.lime, "LIME over words", 10, pooled=True, signed=True, needs="lime"
    ),
    "shap": Family(
        word_removal.shap, "Kernel SHAP over words", 10, pooled=True, signed=True, needs="shap"
    ),
    "saliency": Family(
        gradients.saliency, "The size of each token's gradient", pooled=True, needs="captum"
    ),
    "integrated_gradients": Family(
        gradients.integrated_gradients,
        "Each token's gradient, integrated from zero embeddings",
        50,
        pooled=True,
        signed=True,
        needs="captum",
    ),
    "smoothgrad": Family(
        gradients.smoothgrad, "Saliency averaged over noise", 5, pooled=True, needs="captum"
    ),
    "rollout": Family(attention.rollout, "Attention multiplied through the layers", pooled=True),
    "beyond_intuition": Family(
        attention.beyond_intuition, "Rollout weighted by the attention's gradient", 20, pooled=True
    ),
    "random": Family(controls.random, "Seeded random scores", control=True),
    "longest": Family(controls.longest, "Each segment's length", control=True),
    "overlap": Family(controls.overlap, "The words shared with the question", control=True),
}


class Method(NamedTuple):
    name: str
    family_name: str
    samples: int
    pooling: str  # "sum" or "max"; empty where the method scores segments itself.

    @property
    def family(self) -> Family:
        return FAMILIES[self.family_name]

    @property
    def zooms(self) -> bool:
        return self.family.explain is adaptive

    @property
    def meaning(self) -> str:
        budget = f", with {self.samples} samples" if self.samples else ""
        pooling = f"; pooled by {self.pooling}" if self.pooling else ""
        return f"{self.family.meaning}{budget}{pooling}."


def parse_method(name: str) -> Method:
    """Raises a ValueError that says what is wrong with the name."""
    parts = NAME.fullmatch(name)
    if parts is None or parts["family"] not in FAMILIES:
        raise ValueError(f"there is no text method {name!r}")
    family = FAMILIES[parts["family"]]
    samples = int(parts["samples"] or family.samples)
    if parts["samples"] and not family.samples:
        raise ValueError(f"{parts['family']} takes no number of samples")
    if family.samples and not MIN_SAMPLES <= samples <= MAX_SAMPLES:
        raise ValueError(f"{name} is outside the {MIN_SAMPLES} to {MAX_SAMPLES:,} samples allowed")
    if parts["pooling"] and not family.pooled:
        raise ValueError(f"{parts['family']} scores whole segments, so it has no sum or max")
    pooling = (parts["pooling"] or "sum") if family.pooled else ""
    return Method(name, parts["family"], samples, pooling)
