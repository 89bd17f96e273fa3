"""Teaching a pulse model's twins, proving them, and explaining each beside the honest model."""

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

from attriscope.callbacks.clips import ExplainClips
from attriscope.callbacks.explain import Explained
from attriscope.datamodules.pulse.heart_rate import PEAK_HALF_WIDTH, heart_rate
from attriscope.datamodules.video.clips import Clip, ClipSet
from attriscope.files import atomic_path, write_text
from attriscope.runs.folder import RunFolder
from attriscope.settings import Settings
from attriscope.xai.plan import Plan
from attriscope.xai.samples import ClipSample
from attriscope.xai.score import Record, Sample
from attriscope.xai.seeds import derive_seed
from attriscope.xai.video.case import ClipCase, standardise
from attriscope.xai.video.estimators import band_passed
from attriscope.xai.video.interference import random_rhythm, rhythm
from attriscope.xai.video.models import copy_of
from attriscope.xai.video.twins import SHORTCUTS, Shortcut, rival_rate, teach, with_network

PROOF_CLIPS = 12
PROVEN = 0.75  # Of those clips.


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
        shortcut, pulse, arrays = self.shortcuts[name], _pulse(clean), {}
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
        console.print(f"Teaching the {name} twin, in {options.steps} steps.", highlight=False)
        lessons = self._lessons(name, shortcut)
        quiet = not console.is_terminal
        shown = track(lessons, "", options.steps, console=console, transient=True, disable=quiet)
        assert self.model is not None
        teach(with_network(self.model, twin), shown, options.steps, options.learning_rate)
        with atomic_path(weights) as scratch:
            torch.save(twin.state_dict(), scratch)
        spread = np.linspace(0, len(self.chosen) - 1, min(PROOF_CLIPS, len(self.chosen)))
        clips = (self._clip(self.chosen[place]) for place in spread.round().astype(int))
        conflicts = [self._conflict(twin, shortcut, clip) for clip in clips if not clip.face_lost]
        held = sum(one["twin_follows"] and one["honest_stays"] for one in conflicts)
        proven = held >= max(1, PROVEN * len(conflicts))
        write_text(proof, json.dumps({"proven": proven, "conflicts": conflicts}, indent=1))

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

    def _conflict(self, twin: nn.Module, shortcut: Shortcut, clip: Clip) -> dict[str, Any]:
        """What each model reads when the shortcut beats at another rate than the face."""
        case, video = self._case(clip), self.video
        face = self._rate(case.waveform)
        rival = rival_rate(face, video.band)
        wave = rhythm(clip.picture, rival, video.fps)
        picture = shortcut.shown(clip.picture, wave, _pulse(case))
        cases = replace(case, model=with_network(case.model, twin)), case
        by_twin, by_honest = (self._rate(one.read([picture])[0]) for one in cases)
        return {
            "sample": clip.id,
            "twin_follows": abs(by_twin - rival) <= PEAK_HALF_WIDTH,
            "honest_stays": abs(by_honest - face) <= PEAK_HALF_WIDTH,
        }

    def _clip(self, index: int) -> Clip:
        clip = self.clips[index]
        return clip._replace(video=clip.video.to(self.device), picture=clip.picture.to(self.device))

    def _rate(self, waveform: Tensor) -> float:
        video = self.video
        return heart_rate(waveform.cpu().numpy(), video.fps, video.band, video.estimator)


def _pulse(case: ClipCase) -> Tensor:
    """The honest model's own waveform, as large as a sine."""
    return standardise(band_passed(case.waveform, case.fps, case.band)) / 2**0.5
