"""The heads of a network: a classifier or regressor, a span head, and NLI for zero-shot."""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from transformers import BatchEncoding, PreTrainedModel, PreTrainedTokenizerBase

from attriscope.datamodules.text.examples import ANSWERABILITY
from attriscope.errors import InputError
from attriscope.lightning_modules.text.labels import class_names
from attriscope.lightning_modules.text.model import Input
from attriscope.lightning_modules.text.network import NetworkModule, Rows
from attriscope.settings.text_explaining import ClassifierSettings, Outputs
from attriscope.xai.text.answers import one_against_rest

# Names under which the last output means a match. A reranker's is LABEL_0.
MATCHES = ("answerable", "label_0", "label_1", "1", "yes", "true", "relevant")
BY_PROBLEM: dict[str, Outputs] = {"regression": "scores", "multi_label_classification": "labels"}


class ClassifierModule(NetworkModule):
    """Classes, independent labels or scores, of one text or a pair."""

    def __init__(
        self,
        network: PreTrainedModel,
        tokenizer: PreTrainedTokenizerBase,
        settings: ClassifierSettings,
    ) -> None:
        super().__init__(network, tokenizer, settings)
        labels = [str(label) for _, label in sorted(network.config.id2label.items())]
        problem, outputs = network.config.problem_type, settings.outputs
        if outputs == "auto":  # One logit is a reranker's or a regressor's, unless declared.
            outputs = BY_PROBLEM.get(problem, "scores" if len(labels) == 1 else "logits")
        mirrored = len(labels) == 1 and outputs != "scores"
        if mirrored:
            labels = [f"not {labels[0]}", labels[0]]
        self.labels, self.mirrored = class_names(labels, settings.classes), mirrored
        self.centre, self.spread = 0.0, 1.0  # Our regressors learn standardised scores.
        if outputs == "scores":
            self.scale = "score"
            self.kind = "score" if len(labels) == 1 or problem == "regression" else "classes"
        elif outputs == "labels" and not mirrored:
            self.kind = "labels"
        is_match = len(labels) <= 2 and labels[-1].lower() in MATCHES
        self.seeks_match = is_match and self.kind != "labels" and problem != "regression"

    def read_head(self, output: Any, encoding: BatchEncoding, log_gates: Tensor | None) -> Tensor:
        logits = output.logits.double()
        if self.mirrored:
            return torch.cat([-logits, logits], dim=-1)
        if self.scale == "score":
            return self.centre + self.spread * logits
        return logits if self.kind == "labels" else one_against_rest(logits)


class QuestionAnsweringModule(NetworkModule):
    """An extractive model as a classifier of answerability: QUACKIE's "QA"."""

    labels = ANSWERABILITY
    seeks_match = finds_spans = True

    def read_head(self, output: Any, encoding: BatchEncoding, log_gates: Tensor | None) -> Tensor:
        gated = 0 if log_gates is None else log_gates
        answerable = span_log_odds(
            output.start_logits.double() + gated,
            output.end_logits.double() + gated,
            encoding["attention_mask"].bool(),
            encoding["text_mask"],
        )
        return torch.stack([-answerable, answerable], dim=-1)


def span_log_odds(start: Tensor, end: Tensor, attended: Tensor, in_text: Tensor) -> Tensor:
    """Of P(answerable) = Σ a[s]·b[e] over c0 ≤ s ≤ e, from [B, L] logits and masks.

    The other spans are summed too, as 1 - P would lose its digits.
    """
    a = start.masked_fill(~attended, -torch.inf).softmax(-1)
    b = end.masked_fill(~attended, -torch.inf).softmax(-1)
    # The closing special token counts as context, and is all of an empty one.
    closing = attended.cumsum(-1) == attended.sum(-1, keepdim=True)
    from_c0 = (in_text | closing).cumsum(-1) > 0
    answers = ((a * from_c0).cumsum(-1) * b).sum(-1)
    backwards = ((a * from_c0)[:, 1:] * b.cumsum(-1)[:, :-1]).sum(-1)
    return answers.log() - ((a * ~from_c0).sum(-1) + backwards).log()


class ZeroShotModule(NetworkModule):
    """An NLI model asked whether the text entails each candidate, as transformers' pipeline is."""

    takes_pairs = False

    def __init__(
        self,
        network: PreTrainedModel,
        tokenizer: PreTrainedTokenizerBase,
        settings: ClassifierSettings,
    ) -> None:
        super().__init__(network, tokenizer, settings)
        self.labels = list(settings.candidates)
        self.hypotheses = [settings.template.replace("{}", label) for label in self.labels]
        own = [str(label) for _, label in sorted(network.config.id2label.items())]
        names = [name.lower() for name in class_names(own, settings.classes)]
        entails = [index for index, name in enumerate(names) if name.startswith("entail")]
        if not entails:
            raise InputError(
                "candidates",
                f"none of the model's classes ({', '.join(own[:10])}) is entailment",
                "Give an NLI model, or name its classes with --classifier.classes",
            )
        self.entailment = entails[0]
        if settings.outputs == "labels" or len(self.labels) == 1:
            self.kind = "labels"

    def read_head(self, output: Any, encoding: BatchEncoding, log_gates: Tensor | None) -> Tensor:
        contradiction = -1 if self.entailment == 0 else 0
        return output.logits.double()[:, [contradiction, self.entailment]]

    def combine(self, by_row: Tensor) -> Tensor:
        against, entailed = by_row.unbind(-1)
        return entailed - against if self.kind == "labels" else one_against_rest(entailed)

    def split(self, given: Input) -> list[Rows]:
        return self.windower.beside(given[0], self.hypotheses, 0)

    def row_texts(self, given: Input) -> list[Input]:
        return [(given[0], hypothesis) for hypothesis in self.hypotheses]

    @cached_property
    def capabilities(self) -> tuple[str, ...]:
        """No one pass holds the attention behind a choice between candidates."""
        if not self.ignores_padding:  # Its rows are padded to one length for gradients.
            return ()
        return tuple(one for one in self._probe() if one != "attention")
