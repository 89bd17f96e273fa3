"""Every array of the published network's answer, through the path that the command takes."""

from pathlib import Path

import numpy as np
import pytest
import torch

from attriscope.callbacks.clips import ExplainClips
from attriscope.datamodules.video.clips import Clip
from attriscope.lightning_modules.video.loading import load_video_module
from attriscope.lightning_modules.video.wrapping import wrap
from attriscope.runs.samples import SampleStore
from attriscope.settings.video_data import VideoSettings
from attriscope.settings.video_explaining import ExplainSettings
from attriscope.xai.max_flow import all_pairs_max_flow
from attriscope.xai.plan import Plan
from attriscope.xai.video.catalogue import VIDEO
from attriscope.xai.video.methods.attention import capacities
from attriscope.xai.video.models import AttentionNetwork
from tests.known_answers.rhythmformer import recipe

EXPECTED = dict(np.load(Path(recipe.__file__).with_name("expected.npz")))
MAPS = [f"{name}_{stage}" for name in ("raw", "rollout", "flow") for stage in ("refined", "pre")]
SUMMED = dict.fromkeys(MAPS, 1e-3) | dict.fromkeys(
    ["bi_perception", "bi_feedback", "beyond_intuition"], 1e-2
)
ELEMENTWISE = {
    # Between processors, the published float32 waveform itself moves by up to 6e-3 of this.
    "waveform": 1e-2 * EXPECTED["waveform"].std(),
    **dict.fromkeys(["hr_label", "hr_pred"], 1e-3),
    **dict.fromkeys(["refined_spatial", "pre_spatial"], 1e-4),
    **dict.fromkeys(["flow_refined_pairs", "flow_pre_pairs"], 1e-3),
    **dict.fromkeys(["saco_rollout_refined", "saco_beyond_intuition"], 0.02),
    **dict.fromkeys(["saco_rollout_refined_impacts", "saco_beyond_intuition_impacts"], 1e-3),
    **dict.fromkeys(["loss", "loss_time", "loss_freq"], 1e-5),
}


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    path = tmp_path_factory.mktemp("published") / "RhythmFormer.pth"
    torch.save({name: torch.from_numpy(value) for name, value in recipe.weights(0).items()}, path)
    return load_video_module(path)


@pytest.fixture(scope="module")
def clip():
    frames, label = map(torch.from_numpy, recipe.clip(0))
    nothing = torch.empty(0)
    video = frames.permute(0, 3, 1, 2).contiguous()
    return Clip("clip", "video", "subject", 0, video, label, nothing, nothing, nothing)


@pytest.fixture(scope="module")
def arrays(published, clip, tmp_path_factory):
    methods = [name for name in VIDEO.default_methods if not name.startswith("pulse_")]
    unscored = [name for name in methods if name not in ("rollout", "beyond_intuition")]
    video = VideoSettings(size=128, band=[45, 150], estimator="published")
    settings = ExplainSettings()
    plan = Plan.of(VIDEO, methods, ["saco"], AttentionNetwork.capabilities)
    plan.unperturbed = unscored
    store = SampleStore(tmp_path_factory.mktemp("samples"))
    callback = ExplainClips(store, plan, video, settings, None, 0)
    callback.model = wrap(published[0])
    return callback.run(callback.prepare(clip))[1]


def test_no_known_answer_is_left_out():
    assert {*SUMMED, *ELEMENTWISE} == set(EXPECTED)


def test_published_weights_give_the_papers_size_and_normalisation(published):
    module, stamp = published
    assert sum(weight.numel() for weight in module.parameters()) == 3_251_137
    assert stamp["recipe"]["video"] == {"size": 128, "normalise": "recording"}


def test_the_unfolded_network_gives_the_waveform(published, clip):
    with torch.no_grad():
        waveform = published[0].network(clip.video[None])[0]
    np.testing.assert_allclose(waveform, EXPECTED["waveform"], rtol=0, atol=ELEMENTWISE["waveform"])


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_values(arrays, name):
    assert arrays[name].shape == EXPECTED[name].shape
    np.testing.assert_allclose(arrays[name], EXPECTED[name], rtol=0, atol=ELEMENTWISE[name])


@pytest.mark.parametrize("name", SUMMED)
def test_maps(arrays, name):
    assert arrays[name].shape == EXPECTED[name].shape
    assert np.abs(arrays[name] - EXPECTED[name]).sum((-1, -2)).max() < SUMMED[name]


@pytest.mark.parametrize("stage", ["refined", "pre"])
def test_flows_given_the_stored_matrices(stage):
    graph = capacities(list(torch.from_numpy(EXPECTED[f"{stage}_spatial"])))
    expected = EXPECTED[f"flow_{stage}_pairs"]
    np.testing.assert_allclose(all_pairs_max_flow(graph, 2), expected, rtol=0, atol=1e-5)
