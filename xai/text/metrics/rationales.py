"""Agreement with the words that a person marked. Each word has its segment's score."""

import numpy as np

from attriscope.xai.faithfulness import levelled
from attriscope.xai.score import MetricInfo, Score
from attriscope.xai.text.case import Attribution, TextCase
from attriscope.xai.text.catalogue import TEXT

UNMARKED = Score(None, "the text has no rationale")


@TEXT.metric(
    MetricInfo(
        "Token F1",
        "The share of the rationale's words among as many top-scored words.",
        True,
        "mean",
    ),
    needs=("rationales",),
)
def token_f1(case: TextCase, explanation: Attribution) -> Score:
    """With that many words taken, precision is recall. Tied words share the last places."""
    scores, marked = _by_word(case, explanation)
    if not (count := marked.sum()):
        return UNMARKED
    last = np.sort(scores)[-count]
    above, tied = scores > last, scores == last
    return Score(float(marked[above].sum() + (count - above.sum()) * marked[tied].mean()) / count)


@TEXT.metric(
    MetricInfo(
        "AUPRC",
        "The average precision with which the scores pick out the rationale's words.",
        True,
        "mean",
    ),
    needs=("rationales",),
)
def auprc(case: TextCase, explanation: Attribution) -> Score:
    from sklearn.metrics import average_precision_score

    scores, marked = _by_word(case, explanation)
    return Score(float(average_precision_score(marked, scores))) if marked.any() else UNMARKED


def _by_word(case: TextCase, explanation: Attribution) -> tuple[np.ndarray, np.ndarray]:
    """Each word's score, and whether the rationale touches it."""
    characters = np.zeros(len(case.text), dtype=bool)
    for start, end in case.rationale:
        characters[start:end] = True
    marked = np.array([characters[word.start : word.end].any() for word in case.words], dtype=bool)
    return levelled(explanation.pooled(case.words, "max")), marked
