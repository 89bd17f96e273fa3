"""Keeping a user's right-to-left text from reordering the words around it."""

import re

OVERRIDES = {code: f"<U+{code:04X}>" for code in (0x202D, 0x202E)}
EMBEDDINGS = dict.fromkeys([0x202A, 0x202B, 0x202C, 0x2066, 0x2067, 0x2068, 0x2069])
LETTER = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u200f\U00010800-\U00010fff\U0001e800-\U0001efff]"
# From one such letter to the last before a Latin one, or before one of our quotation marks.
STRETCH = re.compile(f"{LETTER}(?:[^A-Za-z“”]*{LETTER})?")


def without_controls(text: str) -> str:
    """An override is shown by its code. Left open, any of these would run on into our words."""
    return text.translate(OVERRIDES | EMBEDDINGS)


def isolated(sentence: str) -> str:
    """A sentence of ours, in which a Hebrew or Arabic quotation keeps to its place."""
    return STRETCH.sub("\u2067\\g<0>\u2069", without_controls(sentence))
