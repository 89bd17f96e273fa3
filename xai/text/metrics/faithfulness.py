"""Metrics that need no gold segment: remove what a method ranks high, and watch the model."""

import numpy as np

from attriscope.xai import faithfulness
from attriscope.xai.score import MetricInfo, Score
from attriscope.xai.text.case import Attribution, TextCase
from attriscope.xai.text.catalogue import TEXT

FEWEST_HALVES = 4
TOP_PERCENTS = (1, 5, 10, 20, 50)

TEXT.metric(
    MetricInfo(
        "SaCo",
        "From -1 to 1: whether removing higher-scored segments lowers the probability more.",
        True,
    ),
    runs_model=True,
)(faithfulness.saco)
TEXT.metric(
    MetricInfo(
        "Deletion",
        "The mean probability while segments are removed from the highest score down.",
        False,
        "mean",
    ),
    runs_model=True,
)(faithfulness.deletion)
TEXT.metric(
    MetricInfo(
        "Insertion",
        "The mean probability while segments are added from the highest score down.",
        True,
        "mean",
    ),
    runs_model=True,
)(faithfulness.insertion)


@TEXT.metric(
    MetricInfo(
        "Forecast",
        "From -1 to 1: how well the kept segments' scores foresee the log-odds when random halves "
        "of the text are really deleted.",
        True,
        "mean",
    ),
    runs_model=True,
)
def forecast(case: TextCase, explanation: Attribution) -> Score:
    """ContextCite's linear datamodeling score (Cohen-Wang et al. 2024), with Pearson's r."""
    if not len(halves := case.held_out):
        return Score(None, "the text has too few segments to hold halves out")
    texts = case.joined(halves)
    unseen = np.array([text not in explanation.asked for text in texts])
    if unseen.sum() < FEWEST_HALVES:
        return Score(None, "the method was fitted on nearly all of the halves")
    measured = case.model.log_odds(texts)
    return faithfulness.forecast_agreement(halves[unseen] @ explanation.scores, measured[unseen])


@TEXT.metric(
    MetricInfo(
        "Comprehensiveness",
        "The mean fall in probability without the top 1, 5, 10, 20 and 50% of the segments.",
        True,
        "mean",
    ),
    runs_model=True,
)
def comprehensiveness(case: TextCase, explanation: Attribution) -> Score:
    return _mean_fall(case, explanation.scores, keep_top=False)


@TEXT.metric(
    MetricInfo(
        "Sufficiency",
        "The mean fall in probability with only the top 1, 5, 10, 20 and 50% of the segments.",
        False,
        "mean",
    ),
    runs_model=True,
)
def sufficiency(case: TextCase, explanation: Attribution) -> Score:
    return _mean_fall(case, explanation.scores, keep_top=True)


def _mean_fall(case: TextCase, scores: np.ndarray, keep_top: bool) -> Score:
    """ERASER's area over the perturbation curve (DeYoung et al. 2020), rounding shares up."""
    if obstacle := case.obstacle(scores):
        return Score(None, obstacle)
    ranks = np.argsort(case.ranking(scores))
    top = 100 * ranks < np.array(TOP_PERCENTS)[:, None] * len(scores)
    return Score(float(case.impacts(~top if keep_top else top).mean()))
