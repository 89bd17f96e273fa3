"""Black boxes whose true explanations are known."""

import re

import numpy as np

from attriscope.xai.text.answers import Answers
from attriscope.xai.text.case import TextCase
from attriscope.xai.text.catalogue import TEXT
from attriscope.xai.text.models import BlackBox
from attriscope.xai.text.segments import split


def numbered_text(count):
    return " ".join(f"This is sentence s{index}." for index in range(count))


def present(text):
    return [int(number) for number in re.findall(r"\bs(\d+)\b", text)]


def linear(weights, intercept=0.3):
    return lambda text: intercept + sum(weights[index] for index in present(text))


def explainer(function, text, unit="sentence", question="", seed=0, scale="probability"):
    """For a function from one text to one probability. A word counts as a token."""

    def predict(texts):
        said = np.array([[function(one)] for one in texts])
        return Answers(said, said) if scale == "score" else Answers.of_probabilities(said)

    box = BlackBox(predict, lambda texts: [len(one.split()) for one in texts], scale)
    return TextCase(text, question, split(text, unit), box, 0, seed)


def explain(method, function, text, **options):
    return explainer(function, text, **options).explain(TEXT.find_method(method))


def score(case, metric, scores):
    return TEXT.metrics[metric](case, case.adopt(scores, "given"))


def cost(found):
    return found.measures["calls"].value, found.measures["tokens"].value
