"""Texts of meaningless words, and black boxes whose cues are known."""

import random
import re

import numpy as np

from attriscope.xai.seeds import derive_seed

FILLER = [one + end for one in "bdfglmnprt" for end in ("ax", "olo", "urne", "ivish")]


def filler_texts(count, *cues, seed=0):
    """Three sentences each. Every cue is in about 40% of the texts."""
    chooser, texts = random.Random(seed), []
    for _ in range(count):
        sentences = [chooser.sample(FILLER, 4) for _ in range(3)]
        for cue in cues:
            if chooser.random() < 0.4:
                if cue.endswith("."):
                    sentences.insert(chooser.randrange(4), [cue[:-1]])
                else:
                    chooser.choice(sentences[:3]).insert(chooser.randrange(1, 4), cue)
        texts.append(
            " ".join(f"{(one := ' '.join(words))[0].upper()}{one[1:]}." for words in sentences)
        )
    return texts


def has(texts, word):
    return np.array([word in re.findall(r"\w+", text.lower()) for text in texts])


def hashing(salt):
    return lambda texts: [(derive_seed(salt, text) + 1) / (2**32 + 2) for text in texts]
