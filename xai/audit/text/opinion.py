"""A shortcut, or a fair cue? A second opinion, from models that never saw the training data.

A cue seems fair if it means its class, and if words of like meaning move the model the same way.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
import regex
from scipy.special import expit

from attriscope.xai.audit.text.outputs import Outputs
from attriscope.xai.audit.text.screening import Screen
from attriscope.xai.audit.text.suite import Cue
from attriscope.xai.audit.text.words import tokenised

NEIGHBOURS, VOCABULARY, STEM = 8, 2000, 4
TEMPLATES = [("{}", "This example is {}."), ("It is {}.", "It is {}.")]  # Premise, hypothesis.
MOST_OTHERS = 3  # Other classes that a cue's own is held against.
# Logistic regressions on words that people marked: see docs/results/text-audit.md.
WITH_NAMES, WITHOUT_NAMES = (-2.06, 7.3, 0.23), (-0.74, 8.1)
TYPICAL_ALIKE, TYPICAL_MEANING = 0.15, 4.2  # Together they leave a cue in the balance.
UNNAMED = regex.compile(r"(?i)(label|class)?[\W_\d]*|\w|true|false|yes|no")


class Reference(Protocol):
    def embed(self, texts: list[str]) -> np.ndarray:
        """Unit vectors [n, d]."""

    def entailment(self, pairs: list[tuple[str, str]]) -> np.ndarray:
        """For each premise and hypothesis, the log-odds of entailment over contradiction."""


class Opinion(NamedTuple):
    suspicion: float  # From 0 to 1. Below a half, the cue is taken as fair.
    reason: str  # A clause.


def has_names(outputs: Outputs) -> bool:
    return outputs.kind != "score" and not any(map(UNNAMED.fullmatch, outputs.labels))


def opinions(
    cues: Sequence[Cue], reference: Reference | None, screen: Screen
) -> list[Opinion | None]:
    """Only the first process has the `reference`. Where it has none, there are no opinions."""
    outputs, texts = screen.trials.outputs, [one.input[screen.side] for one in screen.runner.items]
    own = reference and (_neighbours(reference, cues, texts), _meanings(reference, cues, outputs))
    if (said := screen.runner.processes.gather(own)[0]) is None:
        return [None] * len(cues)
    neighbours, meanings = said
    effects = screen.beside(cues, neighbours)
    labels = (outputs.labels[cue.direction.output] for cue in cues)
    return list(map(_opinion, neighbours, effects, meanings, labels))


def _opinion(
    words: list[str], effects: np.ndarray, meaning: float | None, label: str
) -> Opinion | None:
    """`effects` are the cue's and then its neighbours'. None where nothing is known."""
    shares = np.clip(effects[1:] / max(abs(effects[0]), 1e-9), -0.5, 0.5)
    is_known = np.isfinite(shares).any()
    if meaning is None and not is_known:
        return None
    alike = float(np.nanmean(shares)) if is_known else TYPICAL_ALIKE
    if meaning is None:
        fairness = np.dot(WITHOUT_NAMES, (1, alike))
    else:
        fairness = np.dot(WITH_NAMES, (1, alike, meaning))
    is_fair, reasons = fairness > 0, []
    if meaning is not None and (not is_known or (meaning > TYPICAL_MEANING) == is_fair):
        reads = "reads" if is_fair else "does not read"
        reasons.append(f"a separate language model {reads} it as meaning “{label}”")
    if is_known and (not reasons or (alike > TYPICAL_ALIKE) == is_fair):
        examples = ", ".join(f"“{one}”" for one in words[:3])
        how = "the same way" if is_fair else "much less"
        reasons.append(f"the words nearest in meaning ({examples}) move your model {how}")
    return Opinion(float(expit(-fairness)), ", and ".join(reasons))


def _neighbours(reference: Reference, cues: Sequence[Cue], texts: list[str]) -> list[list[str]]:
    """The data's nearest words, but for the cue's own and their other forms."""
    counts = Counter(key for text in texts for key in dict.fromkeys(tokenised(text).keys))
    words = [one for one, _ in counts.most_common() if len(one) > 1 and one.isalpha()][:VOCABULARY]
    if not words:
        return [[] for _ in cues]
    nearness = reference.embed([one.written for one in cues]) @ reference.embed(words).T
    found = []
    for cue, row in zip(cues, nearness, strict=True):
        stems = {key[:STEM] for phrase in cue.phrases for key in phrase.keys}
        nearest = (words[one] for one in np.argsort(-row))
        found.append([one for one in nearest if one[:STEM] not in stems][:NEIGHBOURS])
    return found


def _meanings(reference: Reference, cues: Sequence[Cue], outputs: Outputs) -> list[float | None]:
    """How much more each entails its class than another. None if the classes have no names."""
    if not has_names(outputs):
        return [None] * len(cues)
    names = [one.replace("_", " ").lower() for one in outputs.labels]
    pairs = []
    for cue in cues:
        own = names[cue.direction.output]
        others = [one for one in names if one != own][:MOST_OTHERS] or [own]
        for name in [own, *(others if outputs.kind == "classes" else [f"not {own}"])]:
            pairs += [(said.format(cue.written), of.format(name)) for said, of in TEMPLATES]
    scores = reference.entailment(pairs).reshape(len(cues), -1, len(TEMPLATES)).mean(2)
    signs = np.array([one.direction.sign for one in cues])
    return (signs * (scores[:, 0] - scores[:, 1:].mean(1))).tolist()
