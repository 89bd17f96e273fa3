"""What all heads on a transformers network share: windows, gates, and exact log-odds."""

import math
import sys
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import torch
from tokenizers import Encoding, Tokenizer
from torch import Tensor
from torch.nn.functional import logsigmoid, pad
from tqdm import tqdm
from transformers import BatchEncoding, PreTrainedModel, PreTrainedTokenizerBase

from attriscope.datamodules.text.windows import Windower, batches_by_length
from attriscope.lightning_modules.text.base import TextModule
from attriscope.lightning_modules.text.linear import speed_up
from attriscope.lightning_modules.text.model import Input
from attriscope.lightning_modules.text.pretrained import quietly, token_limit
from attriscope.settings.text_explaining import ClassifierSettings
from attriscope.xai.case import NoExplanation
from attriscope.xai.text.answers import Answers
from attriscope.xai.text.models import Window
from attriscope.xai.text.segments import Span

SMALLEST_GATE = 1e-20  # Its logarithm is finite, and no attention passes it.
PROBE = "This one was very good, and the old one was not."
WINDOWS_AT_ONCE = 400
LONG_TEXT = 20_000  # Characters, from which one text shows its own progress.

Rows = list[Encoding]  # What the network reads of one window: one row, or one for each candidate.


class NetworkModule(TextModule):
    def __init__(
        self,
        network: PreTrainedModel,
        tokenizer: PreTrainedTokenizerBase,
        settings: ClassifierSettings,
    ) -> None:
        super().__init__()
        speed_up(network)
        self.network = network
        self.tokenizer = tokenizer
        self.max_tokens = token_limit(network, tokenizer, settings.max_tokens)
        self.batch_tokens = settings.batch_tokens
        self.windower = Windower(tokenizer, self.max_tokens)
        self.windower.pad_id = _pad_id(network, tokenizer)
        self.truncation: dict[str, Any] | None = None
        self._truncator: Tokenizer | None = None
        self.precision: Callable[[], AbstractContextManager[Any]] = nullcontext

    def on_predict_start(self) -> None:
        """Methods call the network from a callback, where Lightning applies no precision."""
        _ = self.capabilities, self.ignores_padding  # Probed in float32.
        self.precision = self.trainer.precision_plugin.forward_context

    def teardown(self, stage: str) -> None:
        self.precision = nullcontext

    @abstractmethod
    def read_head(self, output: Any, encoding: BatchEncoding, log_gates: Tensor | None) -> Tensor:
        """From the network's output, float64 [rows, K]."""

    def combine(self, by_row: Tensor) -> Tensor:
        """From `read_head`'s values [windows, rows, K] to log-odds [windows, outputs]."""
        return by_row[:, 0]

    def read(self, given: Input) -> list[Rows]:
        """An input's windows: one, if it fits."""
        if self._truncator is not None:
            pairs = [(one[0], one[1] if len(one) == 2 else None) for one in self.row_texts(given)]
            windows = [[self._truncator.encode(*pair) for pair in pairs]]
        else:
            windows = self.split(given)
        if not len(windows[0][0]):  # A tokenizer that adds no special tokens, and an empty text.
            blank = self.tokenizer.eos_token or self.tokenizer.pad_token or " "
            return [[self.windower.encode((str(blank),))]]
        return windows

    def split(self, given: Input) -> list[Rows]:
        return [[window] for window in self.windower.read(given, self.cut_at(given))]

    def row_texts(self, given: Input) -> list[Input]:
        """The text or pair of each row."""
        return [given]

    def truncate(self, truncation: dict[str, Any] | None) -> None:
        """Cut a long input as a tokenizer with this truncation does, in place of windows."""
        if truncation and truncation["max_length"] <= self.max_tokens:
            self.truncation, self.max_tokens = truncation, truncation["max_length"]
            self._truncator = Tokenizer.from_str(self.windower.backend.to_str())
            self._truncator.enable_truncation(**truncation)

    def cut_at(self, given: Input) -> int:
        """Which text goes into windows: the last, unless the first leaves it no room."""
        crowded = len(given) == 2 and not self.seeks_match and not self.windower.has_room(given[0])
        return 0 if crowded else len(given) - 1

    def forward(
        self,
        encoding: BatchEncoding,
        inputs_embeds: Tensor | None = None,
        log_gates: Tensor | None = None,
    ) -> Any:
        """One encoding serves a whole batch of embeddings [B, L, D] or of gates [B, L]."""
        inputs = {name: encoding[name] for name in self.windower.input_names}
        given = (*inputs.values(), inputs_embeds, log_gates)
        count = max(len(one) for one in given if one is not None)
        inputs = {name: value.expand(count, -1) for name, value in inputs.items()}
        if inputs_embeds is not None:
            del inputs["input_ids"]
            inputs["inputs_embeds"] = inputs_embeds.expand(count, -1, -1)
        if log_gates is not None:
            by_key = log_gates.masked_fill(inputs["attention_mask"] == 0, -torch.inf)
            inputs["attention_mask"] = by_key[:, None, None].expand(-1, 1, by_key.shape[1], -1)
        with self.precision():
            return self.network(**inputs)

    def by_row(
        self,
        encoding: BatchEncoding,
        inputs_embeds: Tensor | None = None,
        log_gates: Tensor | None = None,
    ) -> Tensor:
        return self.read_head(self(encoding, inputs_embeds, log_gates), encoding, log_gates)

    def on_scale(self, log_odds: Tensor) -> Tensor:
        return (log_odds if self.scale == "score" else log_odds.sigmoid()).float()

    def encode(self, texts: Sequence[str], question: str = "") -> BatchEncoding:
        """Whole texts as padded tensors, with `offset_mapping`, and `text_mask` on their tokens."""
        return self.windower.whole(texts, question).to(self.device)

    def lengths(self, inputs: Sequence[Input]) -> list[int]:
        most = self.max_tokens if self.truncation else math.inf
        rows = (map(self.windower.encode, self.row_texts(given)) for given in inputs)
        return [int(sum(min(len(row), most) for row in own)) for own in rows]

    def signature(self) -> object:
        return (self._truncator or self.windower.backend).to_str()

    def answer(self, inputs: Sequence[Input]) -> Answers:
        """An input past `max_tokens` is read in windows, as `window_note` says."""
        pooled = []
        self.inputs_sent += len(inputs)
        with _progress("Reading", inputs) as bar:
            for group in self._in_groups(inputs):
                flat = [rows for _, windows in group for rows in windows]
                size = sum(_size(given) for given, _ in group)
                by_window = self._score(flat, lambda done, size=size: bar.update(int(done * size)))
                parts = by_window.split([len(windows) for _, windows in group])
                for (given, windows), part in zip(group, parts, strict=True):
                    pooled.append(self._pool(part, self._shares(given, windows, part)))
        return Answers.of_log_odds(np.reshape(pooled, (-1, len(self.labels))), self.scale)

    def window_note(self, given: Input) -> str:
        if self.truncation and self.read(given)[0][0].overflowing:
            end = "first" if self.truncation["direction"] == "right" else "last"
            return f"The pipeline reads only a text's {end} {self.max_tokens} tokens."
        if len(self.read(given)) == 1:
            return ""
        outputs = "scores" if self.scale == "score" else "probabilities"
        pooling = f"their {outputs} are averaged by length"
        if self._takes_best_window(given):
            pooling = "the window most likely to hold the answer gives the output"
        return f"Texts over {self.max_tokens} tokens are read in windows, and {pooling}."

    def windows(self, given: Input, explained: Sequence[int], label: int) -> Iterator[Window]:
        windows = self.read(given)
        if len(windows) > 1 and list(explained) != [self.cut_at(given)]:
            cause = "the pair is read in windows, and each of them repeats the explained text"
            raise NoExplanation(cause)
        needs_scores = len(windows) > 1 and self._takes_best_window(given)
        scores = self._score(self.read(given)) if needs_scores else None  # It pads what it gets.
        shares = self._shares(given, windows, scores)
        # Spans count from the start of the explained text; a second one begins after a separator.
        starts = dict(zip(explained, (0, len(given[0]) + 1), strict=False))
        with _progress("Explaining", [given]) as bar:
            for rows, share in zip(windows, shares.tolist(), strict=True):
                if (window := self._window(rows, starts, label)) is not None:
                    yield window._replace(share=share)
                bar.update(_size(given) // len(windows))

    @cached_property
    def capabilities(self) -> tuple[str, ...]:
        with quietly():
            return self._probe()

    @cached_property
    def ignores_padding(self) -> bool:
        """FNet has no mask, and XLNet reads the last position. They get no padded batches."""
        short, long = (self.windower.encode((text,)) for text in ("It was good.", PROBE))
        for one in (short, long):
            one.truncate(int(self.max_tokens))
        self.inputs_sent += 3
        with quietly(), torch.no_grad(), torch.autocast(self.device.type, enabled=False):
            alone = self.by_row(self.windower.pad([short]).to(self.device))
            try:
                padded = self.by_row(self.windower.pad([short, long]).to(self.device))[:1]
            except Exception:  # Each architecture objects in its own way.
                return False
        return torch.allclose(padded, alone, rtol=1e-4, atol=1e-5)

    def _probe(self) -> tuple[str, ...]:
        """Tried on one sentence: a network may refuse embeddings or a float mask, or misread it."""
        whole = self.windower.whole([PROBE], "Was it?").to(self.device)
        probe = BatchEncoding({name: one[:, : int(self.max_tokens)] for name, one in whole.items()})
        kept = probe["attention_mask"].repeat(2, 1)
        kept[1, 2:-1:2] = 0
        self.inputs_sent += 5
        with torch.no_grad(), torch.autocast(self.device.type, enabled=False):
            expected = self.by_row(BatchEncoding({**probe, "attention_mask": kept}))
            allowed = 0.01 * expected.diff(dim=0).abs().max() + 2e-5 * expected.abs().max()

            def agrees(wanted: Tensor, **inside: Tensor) -> bool:
                try:
                    return bool((self.by_row(probe, **inside) - wanted).abs().max() <= allowed)
                except Exception:  # Each architecture objects in its own way.
                    return False

            embeddings = self.network.get_input_embeddings()(probe["input_ids"])
            if not agrees(expected[:1], inputs_embeds=embeddings):
                return ()
            # Our mask would replace one that limits attention to a token's neighbours.
            reach = getattr(self.network.config, "sliding_window", None) or self.max_tokens
            log_gates = kept.to(embeddings).clamp(min=SMALLEST_GATE).log()
            has_mask = not torch.equal(*expected) and self.ignores_padding
            if reach < self.max_tokens or not has_mask or not agrees(expected, log_gates=log_gates):
                return "gradients", "attention"
        return "gradients", "attention", "gates"

    def _window(self, rows: Rows, starts: dict[int, int], label: int) -> Window | None:
        shown = min(label, len(rows) - 1)
        places, offsets = rows[shown].sequence_ids, rows[shown].offsets
        tokens = {index: starts[place] for index, place in enumerate(places) if place in starts}
        if not tokens:
            return None
        own, border = slice(min(tokens), max(tokens) + 1), max(starts.values()) - 1
        spans = [Span(border, border)] * len(places[own])  # For any special tokens in between.
        for index, start in tokens.items():
            spans[index - own.start] = Span(*(start + offset for offset in offsets[index]))
        movable = torch.tensor([place in starts for place in places[own]], device=self.device)
        encoding = self.windower.pad(rows).to(self.device)
        with torch.no_grad():
            plain = self.network.get_input_embeddings()(encoding["input_ids"])

        def log_odds(gates: Tensor | None = None, embeddings: Tensor | None = None) -> Tensor:
            log_gates = None
            self.inputs_sent += max(1 if one is None else len(one) for one in (gates, embeddings))
            if gates is not None:
                log_gates = gates.to(plain).clamp(min=SMALLEST_GATE).log() * movable
                log_gates = pad(log_gates, (own.start, plain.shape[1] - own.stop))
            if len(rows) == 1:
                return self.combine(self.by_row(encoding, embeddings, log_gates)[:, None])[:, label]
            by_row = []
            for row in range(len(rows)):  # Every candidate reads the same altered text.
                altered = embeddings
                if embeddings is not None and row != shown:
                    altered = plain[row].repeat(len(embeddings), 1, 1)
                    altered[:, own] = embeddings[:, own]
                alone = BatchEncoding({name: one[row : row + 1] for name, one in encoding.items()})
                by_row.append(self.by_row(alone, altered, log_gates))
            return self.combine(torch.stack(by_row, dim=1))[:, label]

        def single(gates: Tensor | None = None, embeddings: Tensor | None = None) -> Tensor:
            return log_odds(gates, embeddings).float()

        return Window(
            self.network,
            lambda embeddings: self.on_scale(log_odds(embeddings=embeddings)),
            plain[shown : shown + 1],
            own,
            spans,
            log_odds=single if "gates" in self.capabilities else None,
        )

    def _in_groups(self, inputs: Sequence[Input]) -> Iterator[list[tuple[Input, list[Rows]]]]:
        """Enough windows to fill the batches, without holding the tokens of many long texts."""
        group: list[tuple[Input, list[Rows]]] = []
        count = 0
        for given in inputs:
            group.append((given, windows := self.read(given)))
            if (count := count + len(windows)) >= WINDOWS_AT_ONCE:
                yield group
                group, count = [], 0
        if group:
            yield group

    @torch.no_grad()
    def _score(
        self, windows: list[Rows], advance: Callable[..., Any] = lambda done: None
    ) -> Tensor:
        """Log-odds [windows, outputs], on the CPU. `advance` is told each batch's share."""
        rows = [row for window in windows for row in window]
        found: dict[int, Tensor] = {}
        for batch in self._batches([len(row) for row in rows]):
            encoding = self.windower.pad([rows[index] for index in batch]).to(self.device)
            found.update(zip(batch, self.by_row(encoding).cpu(), strict=True))
            advance(len(batch) / len(rows))
        by_row = torch.stack([found[index] for index in range(len(rows))])
        return self.combine(by_row.unflatten(0, (len(windows), -1)))

    def _batches(self, lengths: list[int]) -> Iterator[list[int]]:
        for batch in batches_by_length(lengths, self.batch_tokens, self.device):
            if lengths[batch[0]] == lengths[batch[-1]] or self.ignores_padding:
                yield batch
            else:
                yield from (list(same) for _, same in groupby(batch, lengths.__getitem__))

    def _takes_best_window(self, given: Input) -> bool:
        return self.seeks_match and len(given) == 2

    def _shares(self, given: Input, windows: list[Rows], log_odds: Tensor | None) -> Tensor:
        if log_odds is not None and self._takes_best_window(given):
            return (torch.arange(len(windows)) == log_odds[:, -1].argmax()).double()
        lengths = torch.tensor([sum(rows[0].attention_mask) for rows in windows]).double()
        return lengths / lengths.sum()

    def _pool(self, log_odds: Tensor, shares: Tensor) -> np.ndarray:
        """The log-odds of the windows' mean output."""
        if len(shares) == 1 or self.scale == "score":
            return (shares @ log_odds).numpy()
        for_it, against = (
            (shares.log()[:, None] + logsigmoid(one)).logsumexp(0) for one in (log_odds, -log_odds)
        )
        return (for_it - against).numpy()


def _pad_id(network: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> int:
    """A decoder reads its answer before the configuration's padding, whatever the tokenizer's."""
    config = network.config.get_text_config()
    if getattr(config, "pad_token_id", None) is None:
        # It would refuse a batch. No token has this id, so it reads the last one, as it does alone.
        config.pad_token_id = -1
    return config.pad_token_id if config.pad_token_id >= 0 else tokenizer.pad_token_id or 0


def _size(given: Input) -> int:
    return sum(map(len, given))


def _progress(doing: str, inputs: Sequence[Input]) -> tqdm:
    sizes = list(map(_size, inputs))
    return tqdm(
        desc=f"{doing} a long text",
        total=sum(sizes),
        unit=" characters",
        unit_scale=True,
        delay=2,
        mininterval=1 if sys.stderr.isatty() else 10,
        leave=False,
        disable=max(sizes, default=0) < LONG_TEXT,
    )
