"""Explaining a user's own pulse model, in the user's own Trainer."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from os import PathLike
from typing import Any

import pytorch_lightning as pl
import torch
from torch import Tensor

from attriscope.callbacks.clips import ExplainClips
from attriscope.callbacks.video_audit import VideoTests, save_results, video_runner
from attriscope.datamodules.video.clips import Clip, Recording, clip_id
from attriscope.datamodules.video.skin import SkinMasker
from attriscope.errors import InputError
from attriscope.files import digest
from attriscope.lightning_modules.video.freezing import frozen
from attriscope.lightning_modules.video.own_clips import (
    as_label,
    check_frames,
    is_picture,
    own_clip,
    shows_a_scene,
)
from attriscope.lightning_modules.video.wrapping import caveats, plan_for, wrap
from attriscope.report.publish import publish
from attriscope.runs.folder import Manifest, RunFolder
from attriscope.settings.reporting import WandbSettings
from attriscope.settings.video_data import SkinSettings, VideoSettings
from attriscope.settings.video_explaining import ExplainSettings
from attriscope.xai.audit.test import Audit
from attriscope.xai.audit.video.running import run_tests
from attriscope.xai.catalogue import Choice
from attriscope.xai.plan import Plan
from attriscope.xai.video.catalogue import VIDEO

PARTS = ("clips", "labels", "subjects", "recordings", "positions", "ids")
UNGROUPED = "No subjects were given, so each {} counts as its own: intervals may be too narrow."
UNJOINED = (
    "No recordings were given, so each clip counts as one. A clip's rate is far less exact than a "
    "whole recording's, which papers report."
)
MOST_TESTED = 32  # Clips, which are held in memory until the loader ends.
NO_SCENE = "The frames show no scene, as differences between frames do not, so no skin is marked."


class PulseExplainer(pl.Callback):
    """Explains every clip of `Trainer.predict` or `Trainer.test`, and writes a run folder.

    The module's `forward` takes `[B, T, 3, H, W]` and gives `[B, T]`. A batch is such a tensor,
    a sequence of the `parts`, or a dict with those as its keys. All but `clips` are optional:
    `labels` are `[B, T]`; `subjects`, `recordings` and `ids` are names; `positions` count a
    recording's clips, which otherwise follow each other as they come.

    Args:
        out: A new folder for the results.
        methods: As for `--methods`, of those that need no attention.
        metrics: As for `--metrics`. `skin_coverage` needs frames that keep their colour.
        fps: The clips' frame rate.
        seed: The seed of the methods' random choices.
        parts: What a sequence holds, in order. None passes over a part.
        layer: Grad-CAM's layer.
        private: Keep faces out of the report, as `--report.private` does.
    """

    def __init__(
        self,
        out: str | PathLike[str],
        *,
        methods: Sequence[Choice] | None = None,
        metrics: Sequence[Choice] = ("saco",),
        fps: float = 30.0,
        seed: int = 0,
        parts: Sequence[str | None] = PARTS[:3],
        layer: str | None = None,
        private: bool = False,
    ) -> None:
        if "clips" not in parts or set(parts) - {*PARTS, None}:
            remedy = f"Name clips, and any of {', '.join(PARTS[1:])}"
            raise InputError("parts", f"{parts!r} cannot be used", remedy)
        # A wrong name is refused at once.
        Plan.of(VIDEO, methods, metrics, ("gradients", "weights", "layers", "pictures"))
        self._run, self._choices, self._parts = RunFolder(out), (methods, metrics), parts
        self._video, self._seed = VideoSettings(fps=fps, normalise="none"), seed
        self._settings, self._private = ExplainSettings(layer=layer), bool(private)

    def on_predict_start(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        if trainer.world_size > 1:
            raise InputError("PulseExplainer", "it runs in one process", "Give Trainer(devices=1)")
        if self._run.path.exists() and any(self._run.path.iterdir()):
            raise InputError(self._run.path, "it is not empty", "Give another folder, or delete it")
        with frozen(pl_module):
            self._model = wrap(pl_module, trainer.precision_plugin.forward_context)
        self._recordings: dict[str, Recording] = {}
        self._tested: dict[str, list[Clip]] = {}  # By subject.
        self._places: set[tuple[str, int]] = set()

    def on_predict_batch_end(
        self,
        trainer: pl.Trainer,
        pl_module: pl.LightningModule,
        outputs: Any,
        batch: Any,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        given = self._named(batch)
        with frozen(pl_module):
            for index, frames in enumerate(given.pop("clips").clone().float()):
                check_frames(frames)
                if not self._recordings:
                    self._begin(frames, given)
                self._explain(frames, {name: part[index] for name, part in given.items()})

    def _named(self, batch: Any) -> dict[str, Any]:
        if isinstance(batch, Mapping):
            given = {name: batch.get(name, batch.get(name[:-1])) for name in PARTS}
        else:
            items = batch if isinstance(batch, Sequence) else [batch]
            given = {name: item for name, item in zip(self._parts, items, strict=False) if name}
        if not torch.is_tensor(given.get("clips")):
            remedy = "Give (clips, labels), or a dict with the key clips"
            raise InputError("batch", f"this {type(batch).__name__} has no clips", remedy)
        return {name: part for name, part in given.items() if part is not None}

    def _begin(self, frames: Tensor, given: Mapping[str, Any]) -> None:
        """What can be done depends on the model's answer, and on what the clips hold."""
        self._model.check(frames)
        self._pictures, has_scene = is_picture(frames), shows_a_scene(frames)
        self._video.frames, self._video.size = len(frames), frames.shape[-1]
        plan = plan_for(self._model, *self._choices, self._pictures)
        manifest = self._manifest = Manifest("video", "evaluate", **plan.described())
        self._tests = VideoTests.of(plan).tests
        if self._tests:
            self._run.write_audit(Audit())
        manifest.model = manifest.facts["model/architecture"] = self._model.name
        manifest.notes += caveats(self._model)
        if "subjects" not in given:
            unit = "recording" if "recordings" in given else "clip"
            manifest.notes.append(UNGROUPED.format(unit))
        if "recordings" not in given and "labels" in given:
            manifest.notes.append(UNJOINED)
        masker = None
        if plan.has("skin_coverage"):
            masker = SkinMasker(SkinSettings()) if has_scene else None
            manifest.notes += filter(None, [masker.note if masker else NO_SCENE])
        self._writer = ExplainClips(
            self._run.samples, plan, self._video, self._settings, masker, self._seed
        )
        self._writer.model = self._model

    def _explain(self, frames: Tensor, given: dict[str, Any]) -> None:
        clip = own_clip(frames, self._model, self._pictures)
        if "labels" in given:
            clip = clip._replace(label=as_label(given.pop("labels").clone(), frames))
        names = {
            key: str(one.item() if torch.is_tensor(one) else one) for key, one in given.items()
        }
        recording, position = self._place(names, labelled=bool(clip.label.isfinite().all()))
        clip = clip._replace(
            id=names.get("ids", clip_id(recording.name, position)),
            recording=recording.name,
            group=recording.group,
            position=position,
            identity=digest(frames.cpu().contiguous().numpy().data),
        )
        if clip.id in self._run.samples:
            raise InputError("ids", f"two clips are named {clip.id}", "Give each clip its own")
        self._run.samples.write(*self._writer.run(self._writer.prepare(clip)))
        if self._tests:
            self._tested.setdefault(clip.group, []).append(clip)
            if sum(map(len, self._tested.values())) > MOST_TESTED:
                max(reversed(self._tested.values()), key=len).pop()

    def _audit(self) -> None:
        clips = [clip for some in self._tested.values() for clip in some]
        saved = {one.id: self._run.samples.arrays(one.id)["waveform"] for one in clips}
        waveforms = {name: torch.from_numpy(one) for name, one in saved.items()}
        runner = video_runner(
            self._model, clips, self._video, None, waveforms, clips[0].video.device
        )
        runner.seed, runner.after_step = self._seed, self._run.write_audit
        runner.spend(self._model.meter.sent)
        run_tests(runner, self._tests)
        save_results(runner, self._run, {})
        self._run.write_audit(replace(runner.audit, finished=True))
        self._tested = {}

    def _place(self, names: dict[str, str], labelled: bool) -> tuple[Recording, int]:
        name = names.get("recordings") or names.get("ids") or f"clip{len(self._recordings):05d}"
        group = names.get("subjects") or name
        new = Recording(name, group, "done", 0, self._video.fps, labelled)
        recording = self._recordings.get(name, new)
        if recording.group != group:
            cause = f"{name} is a recording of both {recording.group} and {group}"
            raise InputError("recordings", cause, "Give each recording its own name")
        place = names.get("positions", str(recording.clips))
        if not place.isdecimal() or (name, int(place)) in self._places:
            cause = f"{name} cannot have a clip, or a second one, at {place}"
            raise InputError("positions", cause, "Count each recording's clips from 0")
        self._places.add((name, int(place)))
        self._recordings[name] = replace(recording, clips=recording.clips + 1)
        return recording, int(place)

    def on_predict_end(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        if not self._recordings:
            raise InputError("PulseExplainer", "the loader gave no clips", "Check the loader")
        if self._tests:
            with frozen(pl_module):
                self._audit()
        self._manifest.recordings = [asdict(one) for one in self._recordings.values()]
        self._run.write_manifest(self._manifest)
        config = {"video": asdict(self._video), "report": {"private": self._private}}
        self._run.write_config(config)
        publish(self._run, WandbSettings(mode="disabled"))

    on_test_start, on_test_batch_end = on_predict_start, on_predict_batch_end
    on_test_end = on_predict_end
