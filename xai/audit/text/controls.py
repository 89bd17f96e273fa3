"""The control of an edit: another of at least its size, made of ordinary words."""

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

import regex

from attriscope.xai.audit.text.edits import Input
from attriscope.xai.audit.text.words import common_start, inserted, tokenised, without
from attriscope.xai.text.segments import Span, split

LETTERS = regex.compile(r"[\p{L}\p{M}]+")
MOST_REPLACED = 0.1  # Of a text's words. More would destroy what the edit itself leaves readable.
DRAWS = 20


class Controls:
    """Equal edits of one text get the same control, so the model is asked for it once."""

    def __init__(self, texts: Iterable[str]) -> None:
        words = sorted(key for text in texts for key in tokenised(text).keys)
        self.words = [one for one in words if LETTERS.fullmatch(one)] or words or ["the"]
        self.by_length = defaultdict(list)
        for word in self.words:
            self.by_length[len(word)].append(word)

    def of(self, before: Input, after: Input, seed: int) -> Input | None:
        """None for an edit that leaves more words in fewer characters, or the reverse."""
        sides = list(zip(before, after, strict=True))
        for old, new in sides:
            if (len(new) - len(old)) * (len(split(new, "word")) - len(split(old, "word"))) < 0:
                return None
        return tuple(self.of_same_size(old, new, seed) for old, new in sides)

    def of_same_size(self, before: str, after: str, seed: int) -> str:
        """It rewrites as many other words, and adds or removes as many words and characters."""
        if before == after:
            return before
        chooser = random.Random(seed)
        old, new = split(before, "word"), split(after, "word")
        more_words, more_characters = len(new) - len(old), len(after) - len(before)
        touched = Counter(before.split()) - Counter(after.split())
        turn = chooser.randrange(len(old))
        others = sorted(old[turn:] + old[:turn], key=lambda one: one.of(before) in touched)

        had, has = (Counter(LETTERS.findall(text)) for text in (before, after))
        avoided = {word.casefold() for word in has - had}
        rewritten = min((had - has).total(), (has - had).total(), MOST_REPLACED * len(old) + 1)
        text = before
        for span in others[: int(rewritten) or int(not more_words and not more_characters)]:
            size = span.end - span.start
            word = self._draw(self.by_length[size] or self.words, avoided, chooser)
            text = text[: span.start] + (word * size)[:size] + text[span.end :]
        if (more_words or more_characters) < 0:
            return _shortened(text, others[int(rewritten) :], -more_words, -more_characters)
        added: list[str] = []
        while len(added) < more_words or len(" ".join(["", *added])) < more_characters:
            added.append(self._draw(self.words, avoided, chooser))
        same = common_start(before, after)
        at = max(one.start for one in [Span(0, 0), *old] if one.start <= same)
        return (
            inserted(text, " ".join(added), at if same < len(before) else same) if added else text
        )

    def _draw(self, words: list[str], avoided: Collection[str], chooser: random.Random) -> str:
        drawn = (chooser.choice(words) for _ in range(DRAWS))
        return next((one for one in drawn if one not in avoided), "x")


def _shortened(text: str, others: list[Span], words: int, characters: int) -> str:
    """One word always stays."""
    gone: list[Span] = []
    for span in others[:-1]:
        if len(gone) >= words and characters <= 0:
            break
        gone.append(span)
        characters -= span.end - span.start + 1
    return without(text, gone)
