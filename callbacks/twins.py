"""Training copies of a pulse model on planted shortcuts, and explaining each beside the model."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch
from rich.console import Console
from rich.progress import track
from torch import Tensor, nn
from torch.utils.data import Subset

from attriscope.callbacks.clips import ExplainClips
from attriscope.callbacks.explain import Explained
from attriscope.callbacks.video_audit import MOST_TRIALS, video_runner
from attriscope.datamodules.video.clips import Clip, ClipSet
from attriscope.files import atomic_path, write_text
from attriscope.runs.folder import RunFolder
from attriscope.settings import Settings
from attriscope.xai.audit.video.twins import prove
from attriscope.xai.plan import Plan
from attriscope.xai.samples import ClipSample
from attriscope.xai.score import Record, Sample
from attriscope.xai.seeds import derive_seed
from attriscope.xai.video.case import ClipCase
from attriscope.xai.video.interference import random_rhythm
from attriscope.xai.video.models import copy_of
from attriscope.xai.video.twins import SHORTCUTS, Shortcut, own_pulse, teach, with_network


class ExplainTwins(ExplainClips):
    """`plan` gives the cues, and the planted mass with each shortcut's area as the planted one."""

    def __init__(
        self, run: RunFolder, plan: Plan, settings: Settings, clips: ClipSet, chosen: Sequence[int]
    ) -> None:
        super().__init__(run.samples, plan, settings.video, settings.explain, None, settings.seed)
        self.folder, self.twins = run.path / "twins", settings.twins
        self.clips, self.chosen = clips, chosen
        self.shortcuts: dict[str, Shortcut] = {
            name: SHORTCUTS[name](getattr(settings.twins, name))
            for name in settings.twins.shortcuts
        }
        self.proven: dict[str, nn.Module] = {}

    def on_predict_start(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        """One process teaches and proves; the others, and a resumed run, read what it saved."""
        super().on_predict_start(trainer, pl_module)
        assert self.model is not None
        self.device = pl_module.device
        for name, shortcut in self.shortcuts.items():
            weights, proof = self.folder / f"{name}.pt", self.folder / f"{name}.json"
            twin = copy_of(self.model.network)
            if trainer.is_global_zero and not (proof.exists() and weights.exists()):
                self._make(twin, name, shortcut, weights, proof)
            trainer.strategy.barrier()
            if json.loads(proof.read_text(encoding="utf-8"))["proven"]:
                twin.load_state_dict(torch.load(weights, self.device, weights_only=True))
                self.proven[name] = twin

    def explain(self, module: pl.LightningModule, batch: Any, outputs: Any) -> Iterator[Explained]:
        for parts in zip(*batch, strict=True):
            clip = Clip(*parts)
            sample = Sample(clip.id, clip.group)
            arrays: dict[str, Any] = {}
            if clip.face_lost:
                sample.skipped = "the face is lost in this clip"
            else:
                case = self._case(clip)
                for name in self.proven:
                    arrays |= self._compare(name, case, sample)
            yield sample, arrays

    def _compare(self, name: str, clean: ClipCase, sample: Sample) -> dict[str, Any]:
        """Both models see the same clip, in which the shortcut beats in step with the face."""
        shortcut, pulse, arrays = self.shortcuts[name], own_pulse(clean), {}
        shown: dict[str, Any] = clean.showing(shortcut.shown(clean.picture, pulse, pulse))
        area, masses = shortcut.area(clean.picture).cpu(), []
        for who, network in (("twin", self.proven[name]), ("honest", clean.model.network)):
            model, found = with_network(clean.model, network), ClipSample(sample.id, sample.group)
            case = replace(clean, model=model, planted_area=area, planted_time=None, **shown)
            maps = self.plan.run(case, found)
            for method, array in found.maps.items():
                arrays[f"{name}_{who}_{method}"] = maps[array]
            masses.append([one for one in found.records if one.metric == "planted_mass"])
            masses[-1] += [
                one._replace(method=f"{one.metric} cue")
                for one in found.records
                if (one.method, one.metric) == ("cue", shortcut.cue)
            ]
            sample.records += [one._replace(metric=f"{name}_{who}") for one in masses[-1]]
        # A cue, which comes last, can be missing on one side.
        for twin, honest in zip(*masses, strict=False):
            gap = None if twin.value is None or honest.value is None else twin.value - honest.value
            sample.records.append(Record(twin.method, f"{name}_gap", gap, twin.note or honest.note))
        return {**arrays, f"{name}_area": area.numpy()}

    def _make(
        self, twin: nn.Module, name: str, shortcut: Shortcut, weights: Path, proof: Path
    ) -> None:
        options, console = self.twins, Console(stderr=True)
        console.print(
            f"Training a copy on the {name} shortcut, in {options.steps} steps.", highlight=False
        )
        lessons = self._lessons(name, shortcut)
        quiet = not console.is_terminal
        shown = track(lessons, "", options.steps, console=console, transient=True, disable=quiet)
        assert self.model is not None
        teach(with_network(self.model, twin), shown, options.steps, options.learning_rate)
        with atomic_path(weights) as scratch:
            torch.save(twin.state_dict(), scratch)
        proving = Subset(self.clips, [*self.chosen][:: -(-len(self.chosen) // MOST_TRIALS)])
        runner = video_runner(self.model, proving, self.video, device=self.device)
        runner.seed = self.seed
        write_text(proof, json.dumps(prove(runner, twin, shortcut), indent=1))

    def _lessons(self, name: str, shortcut: Shortcut) -> Iterator[tuple[Tensor, Tensor]]:
        """The shortcut and the face disagree, and the shortcut is right. So no label is needed."""
        video, random = self.video, np.random.default_rng(derive_seed(self.seed, name))
        unseen = sorted(set(range(len(self.clips))) - set(self.chosen)) or list(self.chosen)
        for step, index in enumerate(random.choice(unseen, self.twins.steps)):
            clip = self._clip(int(index))
            own, pulse = (random_rhythm(clip.picture, random, video.fps, video.band) for _ in "12")
            pulse *= min(1, 2 * step / self.twins.steps)  # Or a painted one drowns the shortcut.
            shown = self._case(clip).showing(shortcut.shown(clip.picture, own, pulse))
            yield shown["clip"], own

    def _clip(self, index: int) -> Clip:
        clip = self.clips[index]
        return clip._replace(video=clip.video.to(self.device), picture=clip.picture.to(self.device))
