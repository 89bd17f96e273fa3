"""The command's part of a pulse model's audit: its clips, its budget and its processes."""

from collections.abc import Callable

import pytorch_lightning as pl
import torch
from torch.utils.data import Subset

from attriscope.callbacks.video_audit import VideoTests, save_results, video_runner
from attriscope.datamodules.sampling import spread_sample
from attriscope.datamodules.video.clips import ClipSet, clip_id
from attriscope.errors import InputError
from attriscope.launchers import is_main_process
from attriscope.lightning_modules.video.loading import Loaded
from attriscope.lightning_modules.video.wrapping import wrap
from attriscope.runs.folder import Manifest, RunFolder
from attriscope.settings import Settings
from attriscope.tasks.auditing import begin_audit, run_audit
from attriscope.xai.audit.runner import Runner
from attriscope.xai.audit.video.running import run_tests
from attriscope.xai.video.models import Meter, PulseNetwork

MOST_CLIPS = 128  # That the tests draw from.
INPUTS_A_CLIP = 8  # With fewer, a budget is better spent on fewer clips.


class _Holder(pl.LightningModule):
    """Takes the model to its device, and keeps the audit's one batch, which is no clip, from it."""

    def __init__(self, module: pl.LightningModule) -> None:
        super().__init__()
        self.module = module

    def predict_step(self, batch: object) -> int:
        return 0


def _processes(settings: Settings) -> int:
    return settings.trainer.devices * settings.trainer.nodes


def affordable(
    chosen: list[int], clips: ClipSet, network: PulseNetwork, settings: Settings, manifest: Manifest
) -> list[int]:
    """As many of the clips as `--budget` leaves something to test on."""
    opening = network.meter.sent * _processes(settings)
    most = ((settings.budget or 0) - opening) // INPUTS_A_CLIP
    if most < 1:
        cause = f"opening the model takes {opening} inputs, and a clip at least {INPUTS_A_CLIP}"
        raise InputError("--budget", cause, "Give more: every test takes about 50 a clip")
    if most < len(chosen):
        manifest.notes.append(f"--budget allows only {most} of the {len(chosen)} clips.")
    return _spread(chosen, clips, most, settings.seed)


def _spread(indices: list[int], clips: ClipSet, most: int, seed: int) -> list[int]:
    groups = [clips.entries[index][0].group for index in indices]
    return [indices[place] for place in spread_sample(groups, most, seed)]


def begin_video_audit(run: RunFolder, network: PulseNetwork, settings: Settings) -> Meter:
    """The meter for this process's explanations, which get at most half of the budget."""
    begin_audit(run)
    meter = Meter(network.meter.sent)
    if settings.budget:
        spent = audit.inputs if (audit := run.audit()) else 0
        meter.limit = (settings.budget - spent) / _processes(settings) / 2
    return meter


def audit_video(
    run: RunFolder,
    model: Loaded,
    clips: ClipSet,
    tests: VideoTests,
    meter: Meter,
    settings: Settings,
) -> None:
    """Test the clips that were explained, whose waveforms are saved."""
    done = {one.id for one in run.samples if not one.skipped}
    ids = [clip_id(recording.name, position) for recording, position in clips.entries]
    indices = [index for index, name in enumerate(ids) if name in done]
    indices = _spread(indices, clips, MOST_CLIPS, settings.seed)
    waveforms = {ids[i]: torch.from_numpy(run.samples.arrays(ids[i])["waveform"]) for i in indices}
    holder = _Holder(model.module)

    def conduct(make: Callable[..., Runner]) -> None:
        network = wrap(model.module, holder.trainer.precision_plugin.forward_context)
        given = (settings.video, tests.functions, waveforms, holder.device, make, clips)
        runner = video_runner(network, Subset(clips, indices), *given)
        runner.spend(meter.sent)
        run_tests(runner, tests.tests)
        if is_main_process():
            save_results(runner, run, tests.functions)

    run_audit(holder, run, settings, conduct)
