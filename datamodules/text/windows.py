"""From texts to padded batches of tokens, none longer than a model's limit and none lost."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property

import torch
from tokenizers import Encoding, Tokenizer
from transformers import BatchEncoding, PreTrainedTokenizerBase

from attriscope.errors import InputError

CPU_TOKENS = 1024  # A larger batch falls out of the cache.
MAX_PADDING = 0.08  # Of a batch's tokens. On a CPU a padding token costs as much as a real one.
CHARACTERS_A_TOKEN = 16  # Seldom more. This only saves tokenising a long text twice.
OVERLAP = 0.25  # Of a window, after a question: an answer on a border must be whole in one.


class Windower:
    """Works on the tokenizer's backend, which is several times faster than its Python wrapper."""

    def __init__(self, tokenizer: PreTrainedTokenizerBase, max_tokens: int) -> None:
        # A copy, because the wrapper leaves its last call's truncation and padding switched on.
        self.backend = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        self.backend.no_truncation()
        self.backend.no_padding()
        self.max_tokens = max_tokens
        self.pad_id = tokenizer.pad_token_id
        self.input_names = ["input_ids", "attention_mask"]
        if "token_type_ids" in tokenizer.model_input_names:
            self.input_names.append("token_type_ids")

    @cached_property
    def bare(self) -> Tokenizer:
        """Without the last step, which adds special tokens and must trim offsets only once."""
        bare = Tokenizer.from_str(self.backend.to_str())
        bare.post_processor = None
        return bare

    def whole(self, texts: Sequence[str], question: str = "") -> BatchEncoding:
        return self.pad([self.tokens(text, question) for text in texts])

    def split(self, texts: Sequence[str], question: str = "") -> list[list[Encoding]]:
        """Each text's windows, each with the question: one window, if the text fits."""
        return [
            self.read((question, text), 1) if question else self.read((text,), 0) for text in texts
        ]

    def read(self, texts: tuple[str, ...], cut: int) -> list[Encoding]:
        """One text's or one pair's windows, of which each has a piece of `texts[cut]`."""
        may_fit = sum(map(len, texts)) <= CHARACTERS_A_TOKEN * self.max_tokens
        if may_fit and len(whole := self.encode(texts)) <= self.max_tokens:
            return [whole]
        if len(texts) == 2:
            return [rows[0] for rows in self.beside(texts[cut], [texts[1 - cut]], cut)]
        pieces = self._pieces(texts[0], self.max_tokens - len(self.encode(("",))), overlap=False)
        return [self.backend.post_process(piece) for piece in pieces]

    def beside(self, text: str, others: Sequence[str], place: int) -> list[list[Encoding]]:
        """Each piece of the text, at this place of a pair with each of the others."""
        room = min(map(self._room, others))
        if len(self.bare.encode(text)) > room and room < self.max_tokens // 4:
            raise InputError(
                "question",
                f"one text of the pair leaves too few of the model's {self.max_tokens} tokens "
                "for the other",
                "Shorten it, or use a model with a higher limit",
            )
        fixed = [self.bare.encode(other) for other in others]
        # One at a time: joined as overflow, the later windows would get the wrong token type.
        return [
            [self.backend.post_process(*((one, piece) if place else (piece, one))) for one in fixed]
            for piece in self._pieces(text, room, overlap=True)
        ]

    def pad(self, windows: list[Encoding]) -> BatchEncoding:
        """One batch of tensors. The windows are padded in place."""
        longest = max(len(window) for window in windows)
        for window in windows:
            window.pad(longest, pad_id=self.pad_id)
        columns = {
            "input_ids": [window.ids for window in windows],
            "attention_mask": [window.attention_mask for window in windows],
            "token_type_ids": [window.type_ids for window in windows],
        }
        tensors = {name: torch.tensor(columns[name]) for name in self.input_names}
        tensors["offset_mapping"] = torch.tensor([window.offsets for window in windows])
        tensors["text_mask"] = torch.tensor([text_mask(window) for window in windows])
        return BatchEncoding(tensors, encoding=windows)

    def tokens(self, text: str, question: str = "") -> Encoding:
        return self.encode((question, text) if question else (text,))

    def encode(self, texts: tuple[str, ...]) -> Encoding:
        return self.backend.encode(texts[0], texts[1] if len(texts) == 2 else None)

    def has_room(self, question: str) -> bool:
        """Whether the question leaves enough of a window for the text."""
        return not question or self._room(question) >= self.max_tokens // 4

    def _room(self, question: str) -> int:
        return self.max_tokens - len(self.encode((question, "")))

    def _pieces(self, text: str, room: int, overlap: bool) -> list[Encoding]:
        first = self.bare.encode(text)
        if len(first) <= room:
            return [first]
        if overlap:
            first.truncate(room, stride=int(OVERLAP * room))
        else:  # Equal windows, so that the last is never a scrap with no context.
            first.truncate(math.ceil(len(first) / math.ceil(len(first) / room)))
        return [first, *first.overflowing]


def text_mask(window: Encoding) -> list[bool]:
    """Which tokens are the text's own: not the question, special tokens or padding."""
    last = window.n_sequences - 1
    return [
        sequence == last and bool(attended)
        for sequence, attended in zip(window.sequence_ids, window.attention_mask, strict=True)
    ]


def batches_by_length(
    lengths: Sequence[int], batch_tokens: int, device: torch.device
) -> Iterator[list[int]]:
    """Indices in batches of nearly equal length, the longest first."""
    if device.type == "cpu":
        batch_tokens = min(batch_tokens, CPU_TOKENS)
    batch: list[int] = []
    tokens = 0
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        padded = lengths[batch[0]] * (len(batch) + 1) if batch else 0
        if padded > batch_tokens or (1 - MAX_PADDING) * padded > tokens + lengths[index]:
            yield batch
            batch, tokens = [], 0
        batch.append(index)
        tokens += lengths[index]
    if batch:
        yield batch
