"""RhythmFormer at the paper's size: a forward pass, explaining one clip, and a training step.

Both sides get the seeded weights and clip of the known-answer tests.
"""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from attriscope.datamodules.pulse.heart_rate import heart_rate
from attriscope.lightning_modules.video.folded import fold
from attriscope.lightning_modules.video.loss import HybridLoss
from attriscope.lightning_modules.video.published import import_published
from attriscope.lightning_modules.video.rhythmformer import RhythmFormer
from attriscope.settings.training import PAPER_MODEL
from attriscope.settings.video_data import VideoSettings
from attriscope.xai.samples import ClipSample
from benchmarks import published
from benchmarks.turns import Job, Timing, in_this_process, in_turn
from tests.known_answers.rhythmformer import recipe

BATCH = 4
FOUR_METHODS = ["raw", "rollout", "flow", "beyond_intuition"]
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def _weights() -> dict[str, Tensor]:
    return {name: torch.from_numpy(value) for name, value in recipe.weights(0).items()}


def _ours() -> RhythmFormer:
    network = RhythmFormer(PAPER_MODEL)
    network.load_state_dict(import_published(_weights())[1])
    return network.to(DEVICE)


def _clips(count: int) -> tuple[Tensor, Tensor]:
    frames, labels = zip(*map(recipe.clip, range(count)), strict=True)
    return torch.tensor(np.stack(frames)).movedim(-1, 2).contiguous(), torch.tensor(
        np.stack(labels)
    )


def _forward(peer: Path | None) -> Job:
    network = published.network(peer, _weights()).to(DEVICE).eval() if peer else fold(_ours())
    clip = _clips(1)[0].to(DEVICE)
    return torch.no_grad()(lambda: network(clip).cpu())


def _published_step(peer: Path) -> Job:
    warnings.simplefilter("ignore")
    step = published.training_step(peer, published.network(peer, _weights()).to(DEVICE))
    clips, labels = _clips(BATCH)

    def job() -> None:
        step(clips, labels)
        torch.zeros(1, device=DEVICE).cpu()  # Waits for a GPU.

    return job


def _our_step() -> Job:
    network, loss = _ours(), HybridLoss(30, (45, 150))
    optimiser = torch.optim.AdamW(network.parameters(), 1e-4, weight_decay=0)
    clips, labels = _clips(BATCH)

    def job() -> float:
        bpm = torch.tensor([heart_rate(label.numpy(), 30) for label in labels]).to(DEVICE)
        optimiser.zero_grad()
        total = loss(network(clips.to(DEVICE)), labels.to(DEVICE), bpm).total.mean()
        total.backward()
        optimiser.step()
        return total.item()

    return job


def _explanation() -> Job:
    # Imported here, so that Lightning adds nothing to the other jobs' memory.
    from attriscope.lightning_modules.video.module import RhythmFormerModule
    from attriscope.lightning_modules.video.wrapping import case_for, wrap
    from attriscope.settings.video_explaining import ExplainSettings
    from attriscope.xai.plan import Plan
    from attriscope.xai.video.catalogue import VIDEO

    module, video, settings = RhythmFormerModule(PAPER_MODEL), VideoSettings(128), ExplainSettings()
    module.network = _ours()
    model = wrap(module)
    plan = Plan(VIDEO, [VIDEO.methods[name] for name in FOUR_METHODS])
    plan.metrics = Plan.of(VIDEO, [], ["saco"], model.capabilities).metrics
    clip, label = (one[0].to(DEVICE) for one in _clips(1))

    def job() -> object:
        case = case_for(model, clip, video, settings)
        case.label = label
        return plan.run(case, ClipSample("clip", ""))

    return job


def _timing_share() -> Job:
    """With its cues and regions, on a rendered face, since the regions hang on one."""
    from attriscope.callbacks.clips import ExplainClips
    from attriscope.datamodules.render.clips import rendered_clips
    from attriscope.lightning_modules.video.module import RhythmFormerModule
    from attriscope.lightning_modules.video.wrapping import wrap
    from attriscope.runs.samples import SampleStore
    from attriscope.settings.rendering import RenderSettings
    from attriscope.settings.video_explaining import ExplainSettings
    from attriscope.xai.plan import Plan
    from attriscope.xai.video.catalogue import VIDEO

    module, video = RhythmFormerModule(PAPER_MODEL), VideoSettings(128)
    module.network = _ours()
    model = wrap(module)
    plan = Plan.of(VIDEO, ["timing_share"], ["cues", "regions"], [*model.capabilities, "pictures"])
    callback = ExplainClips(SampleStore(Path()), plan, video, ExplainSettings(), None, 0)
    callback.model = model
    clip = rendered_clips(RenderSettings(), video, "test", 0, None)[0]
    clip = clip._replace(video=clip.video.to(DEVICE), picture=clip.picture.to(DEVICE))
    waveform = model(clip.video[None])[0]  # A run has predicted it before any method.
    return lambda: callback.run(callback.prepare(clip, waveform))


def measure_inference(peer: Path | None, repeats: int) -> dict[str, float]:
    """Passes are the published network's, or without it our own."""
    jobs = {"forward": _forward(None), "timing_share": _timing_share()}
    jobs |= {"four_methods": _explanation()} | ({"peer": _forward(peer)} if peer else {})
    times = in_this_process(jobs, repeats)
    unit = times["peer" if peer else "forward"]
    figures = {}
    for name, timing in times.items():
        for prefix, seconds, of_unit in zip(("", "cpu_"), timing, unit, strict=True):
            figures[f"{name}_{prefix}seconds"] = seconds
            figures[f"{name}_{prefix}passes"] = seconds / of_unit
    return figures


def measure_training(peer: Path | None, repeats: int) -> dict[str, float]:
    jobs = {"ours": _our_step} | ({"peer": partial(_published_step, peer)} if peer else {})
    times = in_turn(jobs, max(1, repeats // 2))  # A published step takes a third of a minute.
    results = _figures(times)
    if peer:
        results["speedup"] = times["peer"].seconds / times["ours"].seconds
        results["cpu_speedup"] = times["peer"].cpu_seconds / times["ours"].cpu_seconds
        results["memory_ratio"] = times["ours"].peak_mb / times["peer"].peak_mb
    return results


def _figures(times: dict[str, Timing]) -> dict[str, float]:
    return {
        f"{name}_{field}": value
        for name, timing in times.items()
        for field, value in timing._asdict().items()
    }
