"""Attention rollout (Abnar and Zuidema 2020)."""

from attriscope.xai import attention
from attriscope.xai.video.case import Case, Stage
from attriscope.xai.video.maps import Explanation


def rollout(case: Case, stage: Stage) -> Explanation:
    return Explanation.of_columns(attention.rollout(case.matrices(stage, case.bins)), case.bins)
