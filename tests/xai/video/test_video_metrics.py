"""Methods and metrics on a model whose use of each cell is known."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import jaccard_score, roc_auc_score

from attriscope.xai.score import Score
from attriscope.xai.shared_work import SharedWork
from attriscope.xai.video.ablation import outlying_frames, replace_frames
from attriscope.xai.video.case import ClipCase
from attriscope.xai.video.catalogue import VIDEO
from attriscope.xai.video.inspections.leakage import rollout_leakage
from attriscope.xai.video.maps import Map, ranked_cells
from attriscope.xai.video.metrics import truth as planted
from attriscope.xai.video.metrics.truth import coverage
from attriscope.xai.video.models import PulseNetwork

CORNER = torch.zeros(16, 16)
CORNER[:4, 8:] = 1  # Eight of the 64 cells.


class WeightedGreen(torch.nn.Module):
    def __init__(self, weights):
        super().__init__()
        self.weights = torch.nn.Parameter(weights)

    def forward(self, video):
        return (video[:, :, 1] * self.weights).sum((2, 3))


def case_of(weights, **known):
    clip = torch.randn(64, 3, 16, 16, generator=torch.Generator().manual_seed(0))
    return ClipCase(PulseNetwork(WeightedGreen(weights)), clip, **known)


def score(metric, case, method):
    explanation = case.explain(VIDEO.methods[method]) if isinstance(method, str) else method
    return VIDEO.metrics[metric](case, explanation)


def fixed(salience):
    return Map.of(salience[None])


@pytest.mark.parametrize("method", ["pulse_gradient", "gutek"])
def test_black_box_methods_find_the_only_part_that_is_read(method):
    case = case_of(CORNER, planted_area=CORNER)
    assert score("planted_mass", case, method).value == pytest.approx(1, abs=1e-4)
    assert score("planted_iou", case, method).value == 1
    assert score("planted_rank", case, method).value == 1
    assert score("planted_iou", case, "centre").value == 0


def test_evidence_needs_both_a_pulse_and_a_model_that_reads_it():
    reads, beats = torch.zeros(2, 16, 16)
    reads[:8], beats[:, :8] = 1, 1
    case = case_of(reads)
    case.clip[:, 1] = 0.1 * case.clip[:, 1] + beats * torch.arange(64).sin()[:, None, None]
    for method, part in [("gradient", reads), ("correlation", beats), ("evidence", reads * beats)]:
        case.planted_area = part
        assert score("planted_mass", case, f"pulse_{method}").value > 0.95
        assert score("planted_iou", case, f"pulse_{method}").value == 1


def test_perturbation_scores_tell_the_true_map_from_its_reverse():
    rows = 2.0 ** -torch.arange(8)
    case = case_of(rows.repeat_interleave(2)[:, None].expand(16, 16).clone())
    true, reverse = fixed(rows[:, None].expand(8, 8)), fixed(rows.flip(0)[:, None].expand(8, 8))
    assert score("saco", case, true).value == 1
    assert score("saco", case, reverse).value == -1
    assert (
        score("deletion", case, true).value < 0.35 < 0.85 < score("deletion", case, reverse).value
    )
    assert score("insertion", case, reverse).value < 0.35 < score("insertion", case, true).value


def test_checks_expose_a_map_that_ignores_the_model():
    ramp = torch.linspace(0, 1, 256).view(16, 16) ** 4
    case = case_of(ramp + ramp.flip(-1))
    assert score("randomised_all", case, "centre").value == pytest.approx(1)
    assert abs(score("randomised_all", case, "pulse_gradient").value) < 0.4
    assert score("randomised_level2", case, "pulse_gradient").value is None
    assert score("flip_stability", case, "pulse_gradient").value > 0.95
    assert score("flip_stability", case, "random").value < 0.4
    assert score("noise_stability", case, "gutek").value > 0.95


@pytest.mark.parametrize("metric", ["saco", "skin_coverage", "deletion", "planted_mass"])
@pytest.mark.parametrize("level", [0.0, 1.0])
def test_a_flat_map_has_a_reason_and_no_score(metric, level):
    case = case_of(CORNER, skin=CORNER.bool(), planted_area=CORNER)
    assert score(metric, case, fixed(torch.full((8, 8), level))) == Score(None, "the map is flat")


def test_coverage():
    left = torch.zeros(32, 32, dtype=torch.bool)
    left[:, :16] = True
    assert coverage(VIDEO.methods["centre"](case_of(CORNER)).map, left) == pytest.approx(0.5)
    assert score("skin_coverage", case_of(CORNER, skin=left & ~left), "centre").value is None


def test_near_ties_go_by_cell_index():
    assert ranked_cells(torch.tensor([0.0, 0.5, 0.5 + 2e-7, 1.0])).tolist() == [3, 1, 2, 0]


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 10**6), st.integers(1, 63))
def test_planted_scores_equal_scikit_learns_and_stay_in_bounds(seed, cells):
    generator = torch.Generator().manual_seed(seed)
    salience = Map.of(torch.rand(1, 8, 8, generator=generator) ** 3).map
    truth = (torch.randperm(64, generator=generator) < cells).view(8, 8)
    top = np.isin(np.arange(64), ranked_cells(salience)[:cells])
    assert planted.rank(salience, truth.float()) == pytest.approx(
        roc_auc_score(truth.flatten(), salience.flatten())
    )
    assert planted.iou(salience, truth.float()) == pytest.approx(
        jaccard_score(truth.flatten(), top)
    )
    assert 0 <= planted.mass(salience, truth.float()) <= 1
    assert 0 <= coverage(salience, truth) <= 1


def test_leakage_on_a_ring():
    step = torch.eye(4).roll(1, 1)  # Rollout is binomial: (1, 6, 15, 20, 15, 6, 1) / 64 round it.
    scores = {name: one.value for name, one in rollout_leakage([step] * 6).items()}
    assert scores["zeros_layer1"] == 8 and scores["zeros_total"] == 48
    assert scores["restored_level1"] == 0.5 and scores["restored_share"] == 1
    assert scores["kept_median"] == pytest.approx(12 / 64)
    assert scores["restored_mass"] == pytest.approx((16 + 20) / 48)


def test_ablation_finds_an_occlusion_and_takes_the_nearest_frames():
    clip = case_of(CORNER).clip
    clip[20:24, :, :8] += 3
    assert outlying_frames(clip) == [20, 21, 22, 23]
    assert outlying_frames(torch.ones(32, 3, 4, 4)) == []
    assert replace_frames(torch.arange(8), [0, 3, 4, 5]).tolist() == [1, 1, 2, 2, 2, 6, 6, 7]


def test_shared_work_is_done_once_and_charged_to_each_user(monkeypatch):
    clock = [0]
    monkeypatch.setattr("attriscope.xai.shared_work.perf_counter", lambda: clock[0])
    work = SharedWork()

    def spend(seconds, *needs):
        for need in needs:
            work.once(need, lambda: spend(10))
        clock[0] += seconds

    work.once("first", lambda: spend(1, "common"))
    work.once("second", lambda: spend(2, "common", "common"))
    assert (work.seconds("first"), work.seconds("second"), clock[0]) == (11, 12, 13)
