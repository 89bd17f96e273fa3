"""Timing share, cues and regions, on models whose answer is known."""

import pytest
import torch

from attriscope.xai.case import NoExplanation
from attriscope.xai.video import interference
from attriscope.xai.video.catalogue import VIDEO
from attriscope.xai.video.cues import cue_changes
from attriscope.xai.video.estimators import Estimator
from attriscope.xai.video.timing import slope
from tests.support.pulses import REGIONS, Mixture, case_of, inspected, still_face

LEFT, FOREHEAD = REGIONS["left_cheek"], REGIONS["forehead"]
TWO_REGIONS = Mixture(0.7 * LEFT / LEFT.sum() + 0.3 * FOREHEAD / FOREHEAD.sum())


def even_pulse():
    wave = interference.rhythm(still_face(), 72, 30)
    return still_face() + wave[:, None, None, None]


@pytest.mark.parametrize("gradients", [True, False])
def test_a_weighted_mean_of_two_regions_gives_those_weights_and_nothing_elsewhere(gradients):
    values, _ = inspected(case_of(TWO_REGIONS, even_pulse(), gradients), "regions")
    shares = {name: values[f"region/{name}", "share"] for name in REGIONS}
    wanted = dict.fromkeys(REGIONS, 0) | {"left_cheek": 0.7, "forehead": 0.3}
    assert shares == pytest.approx(wanted, abs=0.01)
    assert values["region/left_cheek", "share_per_area"] == pytest.approx(
        0.7 / LEFT.numpy().mean(), rel=0.02
    )


def test_a_region_that_is_subtracted_has_a_negative_share_and_no_place_in_the_map():
    weights = torch.zeros(32, 32)
    weights[:4, :4], weights[-4:, -4:] = 1.5, -0.5
    found = case_of(Mixture(weights), even_pulse()).explain(VIDEO.methods["timing_share"])
    signed = found.arrays["timing_share_signed"].sum(0)
    assert [signed[0, 0], signed[-1, -1]] == pytest.approx([1.5, -0.5], abs=0.02)
    assert found.map[0, 0] == pytest.approx(1)
    assert (found.measures["total"].value, found.note) == (pytest.approx(1, abs=0.01), "")


def test_the_share_says_when():
    during = (torch.arange(160) // 40 == 2)[:, None, None, None]
    picture = torch.where(during, even_pulse(), still_face())
    found = case_of(TWO_REGIONS, picture).explain(VIDEO.methods["timing_share"])
    assert found.in_time[9:16].sum() > 0.99


def test_the_total_exposes_a_model_that_keeps_time_by_itself():
    class HalfClock(torch.nn.Module):
        def forward(self, video):
            return TWO_REGIONS(video) + interference.rhythm(video[0], 72, 30)

    found = case_of(HalfClock(), even_pulse()).explain(VIDEO.methods["timing_share"])
    assert found.measures["total"].value == pytest.approx(0.5, abs=0.01)
    assert "far from 1" in found.note


def test_the_forecast_favours_the_true_map_over_the_controls():
    weights = torch.rand(32, 32, generator=torch.Generator().manual_seed(0)) * LEFT
    case = case_of(Mixture(weights + 0.2 * FOREHEAD), even_pulse())
    score = {
        name: VIDEO.metrics["forecast"](case, case.explain(VIDEO.methods[name])).value
        for name in ("timing_share", "centre", "random")
    }
    assert score["timing_share"] > 0.999
    assert max(score["centre"], score["random"]) < 0.8


@pytest.mark.parametrize("gradients", [True, False])
@pytest.mark.parametrize(
    ("model", "rival", "strength", "cue"),
    [
        (Estimator("pos", 30), interference.coloured_light, 1, "colour"),
        (Estimator("green", 30), interference.flicker, 1, "brightness"),
        (
            Mixture(FOREHEAD * torch.linspace(1, 0, 32)[:, None] ** 4),
            interference.nod,
            0.2,
            "motion",
        ),
    ],
)
def test_the_cue_is_the_one_that_carries_the_rhythm(model, rival, strength, cue, gradients):
    picture = rival(still_face(), interference.rhythm(still_face(), 80, 30), strength)
    values, _ = inspected(case_of(model, picture, gradients), "cues")
    assert values["cue", cue] == pytest.approx(1, abs=0.2)


def test_the_cues_add_up_to_the_change_at_any_size():
    picture = 255 * torch.rand(19, 3, 9, 26, generator=torch.Generator().manual_seed(0))
    parts = torch.cat([parts for _, parts in cue_changes(picture)], 1)
    torch.testing.assert_close(parts.sum(0), slope(picture), atol=1e-3, rtol=0)


def test_a_flat_waveform_has_a_reason_and_no_shares():
    case = case_of(TWO_REGIONS, still_face())
    with pytest.raises(NoExplanation, match="flat"):
        case.explain(VIDEO.methods["timing_share"])
    assert inspected(case, "regions")[0] == {("model", "regions"): None}
