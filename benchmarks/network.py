"""RhythmFormer at the paper's size: a forward pass, a training step, and explaining one clip.

Both sides get the seeded weights and clip of the known-answer tests.
"""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from attriscope.datamodules.pulse.heart_rate import heart_rate
from attriscope.datamodules.video.augment import augment
from attriscope.lightning_modules.text.linear import product
from attriscope.lightning_modules.video.folded import fold
from attriscope.lightning_modules.video.loss import HybridLoss
from attriscope.lightning_modules.video.published import import_published
from attriscope.lightning_modules.video.rhythmformer import RhythmFormer
from attriscope.settings.training import PAPER_MODEL
from attriscope.settings.video_data import VideoSettings
from benchmarks import published
from benchmarks.turns import Job, in_turn
from tests.known_answers.rhythmformer import recipe

CLIP_GFLOP = 77.7
MATRIX_SIDE = 3072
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


def _matrix_product(by_onednn: bool) -> Job:
    matrix = torch.randn(MATRIX_SIDE, MATRIX_SIDE, device=DEVICE)
    if by_onednn and DEVICE == "cpu":
        return lambda: product(matrix, matrix)
    result = torch.empty_like(matrix)
    return lambda: float(torch.mm(matrix, matrix, out=result)[0, 0])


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
    network, loss, random = _ours(), HybridLoss(30, (45, 150)), np.random.default_rng(0)
    optimiser = torch.optim.AdamW(network.parameters(), 1e-4, weight_decay=0)
    pairs = list(zip(*_clips(BATCH), strict=True))

    def job() -> float:
        changed = [augment(x, y, heart_rate(y.numpy(), 30), random) for x, y in pairs]
        bpm = torch.tensor([heart_rate(label.numpy(), 30) for _, label in changed]).to(DEVICE)
        clips, labels = (torch.stack(part).to(DEVICE) for part in zip(*changed, strict=True))
        optimiser.zero_grad()
        total = loss(network(clips), labels, bpm).total.mean()
        total.backward()
        optimiser.step()
        return total.item()

    return job


def _explanation() -> Job:
    # Imported here, so that Lightning adds nothing to the other jobs' memory.
    from attriscope.lightning_modules.video.module import RhythmFormerModule
    from attriscope.lightning_modules.video.wrapping import case_for, wrap
    from attriscope.runs.samples import Sample
    from attriscope.settings.video_explaining import ExplainSettings
    from attriscope.xai.plan import Plan
    from attriscope.xai.video.catalogue import VIDEO

    module, video, settings = RhythmFormerModule(PAPER_MODEL), VideoSettings(128), ExplainSettings()
    module.network = _ours()
    model = wrap(module)
    plan = Plan(VIDEO, [VIDEO.methods[name] for name in FOUR_METHODS])
    plan.metrics = Plan.of(VIDEO, [], ["saco"], model.offers).metrics
    clip, label = (one[0].to(DEVICE) for one in _clips(1))

    def job() -> object:
        case = case_for(model, clip, video, settings)
        case.label = label
        return plan.carry_out(case, Sample("clip", ""))

    return job


def measure_forward(peer: Path | None, repeats: int) -> dict[str, float]:
    jobs: dict[str, Callable[[], Job]] = {
        "ours": partial(_forward, None),
        "matrix": partial(_matrix_product, False),
        "onednn": partial(_matrix_product, True),  # Twice as fast on some processors.
    }
    times = in_turn(jobs | ({"peer": partial(_forward, peer)} if peer else {}), 3 * repeats)
    rate = 2 * MATRIX_SIDE**3 / 1e9 / min(times["matrix"].seconds, times["onednn"].seconds)
    results = {
        "ours_seconds": times["ours"].seconds,
        "ours_peak_mb": times["ours"].peak_mb,
        "matrix_gflops": rate,
        "torch_mm_gflops": 2 * MATRIX_SIDE**3 / 1e9 / times["matrix"].seconds,
        "share_of_matrix_rate": CLIP_GFLOP / times["ours"].seconds / rate,
    }
    if peer:
        results |= {"peer_seconds": times["peer"].seconds, "peer_peak_mb": times["peer"].peak_mb}
        results["speedup"] = times["peer"].seconds / times["ours"].seconds
    return results


def measure_training(peer: Path | None, repeats: int) -> dict[str, float]:
    jobs = {"ours": _our_step} | ({"peer": partial(_published_step, peer)} if peer else {})
    times = in_turn(jobs, repeats)
    results = {
        f"{name}_{field}": value
        for name, timing in times.items()
        for field, value in timing._asdict().items()
    }
    if peer:
        results["speedup"] = times["peer"].seconds / times["ours"].seconds
        results["memory_ratio"] = times["ours"].peak_mb / times["peer"].peak_mb
    return results


def measure_explanation(peer: Path | None, repeats: int) -> dict[str, float]:
    times = in_turn({"ours": _explanation, "forward": partial(_forward, peer)}, repeats)
    passes = f"{'published' if peer else 'our'}_forward_passes"
    return {**times["ours"]._asdict(), passes: times["ours"].seconds / times["forward"].seconds}
