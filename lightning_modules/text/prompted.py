"""A language model as a classifier: a prompt, and the likelihood of each named answer."""

import copy
import inspect
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, PretrainedConfig

from attriscope.datamodules.text.windows import batches_by_length
from attriscope.errors import InputError
from attriscope.lightning_modules.text.adapters import read_model
from attriscope.lightning_modules.text.base import TextModule
from attriscope.lightning_modules.text.linear import speed_up
from attriscope.lightning_modules.text.model import Input
from attriscope.lightning_modules.text.own_call import require_agreement, short_texts
from attriscope.lightning_modules.text.pretrained import float_copy, quietly, token_limit, unwrapped
from attriscope.settings.text_explaining import PLACEHOLDER, ClassifierSettings
from attriscope.xai.text.answers import Answers, one_against_rest

Tokens = tuple[int, ...]


class PromptedModule(TextModule):
    """An answer's probability is its share of the likelihood of all the named answers.

    Each counts as it is written, in lower case, and with a capital.
    """

    def __init__(self, network: Any, tokenizer: Any, settings: ClassifierSettings) -> None:
        super().__init__()
        speed_up(network)
        self.network, self.tokenizer = network, tokenizer
        self.labels = list(settings.candidates or settings.classes)
        self.parts = re.split(PLACEHOLDER, settings.prompt or "")
        self.takes_pairs = len(self.parts) == 3
        self.is_causal = not network.config.is_encoder_decoder
        self.is_chat = bool(getattr(tokenizer, "chat_template", None))
        self.batch_tokens = settings.batch_tokens
        self.spellings = [self._spellings(label) for label in self.labels]
        every = [one for spellings in self.spellings for one in spellings]
        if len(set(every)) < len(every):
            cause = "two of them are the same to this model's tokenizer"
            raise InputError("candidates", cause, "Give answers that differ by more than case")
        # One pass scores every answer that is its beginning and one more token.
        starts = {one[:-1] for one in every}
        self.starts = sorted(
            one for one in starts if not any(one == other[: len(one)] != other for other in starts)
        )
        room = max(map(len, self.starts)) if self.is_causal else 0
        self.max_tokens = token_limit(network, tokenizer, settings.max_tokens) - room
        if len(self._filled(("",) * (len(self.parts) - 1))) >= self.max_tokens:
            cause = f"it leaves none of the model's {self.max_tokens} tokens for a text"
            raise InputError("prompt", cause, "Shorten it")
        self.asked = self.unnamed = 0  # Inputs, and those whose likeliest reply is no named answer.
        chat = ", in the model's chat template" if self.is_chat else ""
        self.notes = [f"An answer's probability is its share of the named ones' likelihood{chat}."]

    @torch.no_grad()
    def answer(self, inputs: Sequence[Input]) -> Answers:
        self.inputs_sent += len(inputs)
        prompts = [self._tokens(given) for given in inputs]
        found = torch.zeros(len(inputs), len(self.labels), dtype=torch.float64)
        for batch in batches_by_length(list(map(len, prompts)), self.batch_tokens, self.device):
            found[batch] = self._log_likelihoods([prompts[index] for index in batch])
        return Answers.of_log_odds(one_against_rest(found).numpy(), "probability")

    def lengths(self, inputs: Sequence[Input]) -> list[int]:
        return [len(self._tokens(given)) for given in inputs]

    def signature(self) -> object:
        return self.parts, self.spellings, self._filled(("a",) * (len(self.parts) - 1))

    def window_note(self, given: Input) -> str:
        if len(self._filled(given)) <= self.max_tokens:
            return ""
        return f"Where the prompt would pass {self.max_tokens} tokens, the text's end is cut off."

    def usage_notes(self) -> list[str]:
        if not self.unnamed:
            return []
        return [
            f"For {self.unnamed:,} of {self.asked:,} inputs, the model's likeliest reply begins "
            "with none of the named answers. The likeliest of those was taken."
        ]

    def reset_counts(self) -> None:
        super().reset_counts()
        self.asked = self.unnamed = 0

    def check_against(self, network: Any) -> None:
        """Against the loss that the model itself gives each answer, one prompt at a time."""

        def log_likelihood(prompt: Tokens, answer: Tokens) -> Tensor:
            ids = prompt + answer if self.is_causal else prompt
            labels = (-100,) * len(prompt) + answer if self.is_causal else answer
            rows = (torch.tensor([one], device=network.device) for one in (ids, labels))
            given = dict(zip(("input_ids", "labels"), rows, strict=True))
            return -len(answer) * network(**given, return_dict=True).loss.double().cpu()

        def own(given: Input) -> np.ndarray:
            prompt = self._tokens(given)
            by_answer = [
                torch.stack([log_likelihood(prompt, one) for one in spellings]).logsumexp(0)
                for spellings in self.spellings
            ]
            return one_against_rest(torch.stack(by_answer)).numpy()

        texts = short_texts(lambda text: True)
        inputs = [(text,) * (len(self.parts) - 1) for text in texts]
        require_agreement(self, inputs, own, network)
        self.asked = self.unnamed = 0

    def _log_likelihoods(self, prompts: list[Tokens]) -> Tensor:
        """[prompts, answers]"""
        by_start = {start: self._next_tokens(prompts, start) for start in self.starts}

        def of(answer: Tokens) -> Tensor:
            start = next(one for one in self.starts if one[: len(answer) - 1] == answer[:-1])
            return by_start[start][:, range(len(answer)), list(answer)].sum(1)

        firsts = {one[0] for spellings in self.spellings for one in spellings}
        likeliest = by_start[self.starts[0]][:, 0].argmax(-1).tolist()
        self.asked += len(prompts)
        self.unnamed += sum(one not in firsts for one in likeliest)
        by_answer = [torch.stack([*map(of, spellings)]) for spellings in self.spellings]
        return torch.stack([one.double().logsumexp(0) for one in by_answer], dim=1).cpu()

    def _next_tokens(self, prompts: list[Tokens], start: Tokens) -> Tensor:
        """Log-probabilities [prompts, len(start) + 1, vocabulary], along a reply's start."""
        rows = [torch.tensor(one + start if self.is_causal else one) for one in prompts]
        # Padding follows the text, where a causal model cannot see it.
        ids = pad_sequence(rows, batch_first=True).to(self.device)
        ends = torch.tensor([len(one) for one in rows], device=self.device)
        mask = (torch.arange(ids.shape[1], device=self.device) < ends[:, None]).long()
        given: dict[str, Any] = {"input_ids": ids, "attention_mask": mask, "use_cache": False}
        if not self.is_causal:
            labels = torch.tensor([(*start, 0)] * len(prompts), device=self.device)
            return self.network(**given, labels=labels).logits.float().log_softmax(-1)
        places = ends[:, None] - ids.shape[1] + torch.arange(-len(start) - 1, 0, device=self.device)
        if "logits_to_keep" in inspect.signature(self.network.forward).parameters:
            given["logits_to_keep"] = int(-places.min())  # The vocabulary is large.
        logits = self.network(**given).logits
        return logits[torch.arange(len(prompts))[:, None], places].float().log_softmax(-1)

    def _tokens(self, given: Input) -> Tokens:
        """A text that is too long loses its end, so that the prompt's own words all stay."""
        texts = list(given)
        while (over := len(tokens := self._filled(tuple(texts))) - self.max_tokens) > 0:
            longest = max(texts, key=len)
            kept = int(len(longest) * (1 - over / len(tokens)))
            texts[texts.index(longest)] = longest[: min(kept, len(longest) - 1)]
        return tokens

    def _filled(self, given: Input, reply: str = "") -> Tokens:
        if len(given) != len(self.parts) - 1:
            cause = "it has two places for texts, and these are no pairs"
            raise InputError("prompt", cause, "Give both texts, or keep one {}")
        text = "".join(part + one for part, one in zip(self.parts, (*given, ""), strict=True))
        if self.is_chat:
            message = [{"role": "user", "content": text}]
            text = self.tokenizer.apply_chat_template(
                message, add_generation_prompt=True, tokenize=False, enable_thinking=False
            )
        elif self.is_causal:  # A space belongs to the word after it.
            text = text.rstrip(" ")
            reply = f" {reply}" if reply and not text.endswith("\n") else reply
        ids = self._encode(text + reply, special=not self.is_chat)
        return ids or (self.tokenizer.eos_token_id,)

    def _encode(self, text: str, special: bool) -> Tokens:
        return tuple(self.tokenizer.encode(text, add_special_tokens=special, verbose=False))

    def _spellings(self, label: str) -> list[Tokens]:
        """As tokens, which depend on what stands before them."""
        given = ("a",) * (len(self.parts) - 1)
        prompt, found = self._filled(given), []
        for spelling in (label, label.lower(), label[:1].upper() + label[1:]):
            whole = self._filled(given, spelling)
            follows = self.is_causal and whole[: len(prompt)] == prompt
            found.append(whole[len(prompt) :] if follows else self._encode(spelling, special=False))
        if not all(found):
            raise InputError(
                "candidates", f"{label!r} has no tokens", "Give a word for each answer"
            )
        return list(dict.fromkeys(found))


def load_prompted(name: str, settings: ClassifierSettings) -> PromptedModule:
    """From a Hugging Face name or folder."""

    def auto_class_for(config: PretrainedConfig, task: str) -> Any:
        if not task and "Classification" in "".join(config.architectures or []):
            raise _no_language_model(name)
        return AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM

    network, tokenizer, missing = read_model(name, auto_class_for)
    if missing:
        raise _no_language_model(name)
    return _checked(network, tokenizer, settings, network)


def adopt_prompted(model: Any, tokenizer: Any, settings: ClassifierSettings) -> PromptedModule:
    """From a model in memory, which stays as it was."""
    network = float_copy(model := unwrapped(model), tokenizer)
    if not network.can_generate():
        raise _no_language_model("model")
    return _checked(network, copy.deepcopy(tokenizer), settings, model)


def _checked(
    network: Any, tokenizer: Any, settings: ClassifierSettings, own: Any
) -> PromptedModule:
    with quietly():
        module = PromptedModule(network, tokenizer, settings).to(network.device)
    module.eval().requires_grad_(False).check_against(own)
    return module


def _no_language_model(name: str) -> InputError:
    cause = "a prompt needs a language model that generates text, and this is none"
    return InputError(name, cause, "Leave out the prompt, or give a causal or seq2seq model")
