"""One assembly of a pulse model's audit, for the command, `explain_video` and `PulseExplainer`."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Subset

from attriscope.callbacks.clips import clip_case, movie
from attriscope.datamodules.video.clips import Clip, ClipSet
from attriscope.datamodules.video.regions import NAMES, face_regions, soft_skin
from attriscope.errors import InputError
from attriscope.importing import code_digest
from attriscope.lightning_modules.video.classical import weights_on_skin
from attriscope.lightning_modules.video.freezing import CPU
from attriscope.runs.folder import RunFolder
from attriscope.settings.video_data import VideoSettings
from attriscope.settings.video_explaining import ExplainSettings
from attriscope.xai.audit.asking import Asker
from attriscope.xai.audit.choosing import DEFAULT, choose_tests
from attriscope.xai.audit.judging import judge
from attriscope.xai.audit.runner import Runner
from attriscope.xai.audit.test import Item, Test
from attriscope.xai.audit.video.catalogue import BY_METRIC, TESTS, our_tests, own_test
from attriscope.xai.audit.video.changes import Functions, apply
from attriscope.xai.audit.video.clips import ClipFacts, Original, Reading, is_same_rate, read
from attriscope.xai.audit.video.running import records_of, start_trial
from attriscope.xai.plan import Plan
from attriscope.xai.samples import ClipSample
from attriscope.xai.score import Sample
from attriscope.xai.seeds import derive_seed
from attriscope.xai.video.case import ClipCase
from attriscope.xai.video.models import PulseNetwork

FIRST_TRIALS, MOST_TRIALS = 4, 64
CLIPS_IN_MEMORY = 16
MOVIES = 8  # For each failed test.
FAILED_CHECK = "failed check"
UNTRUSTED = "The model failed the audit's check `{}`, so none of its rates can be trusted."


@dataclass
class VideoTests:
    """The tests that a run asks for."""

    tests: list[Test]
    functions: Functions

    @classmethod
    def of(
        cls, plan: Plan, choices: Sequence[Any] | None = None, is_audit: bool = False
    ) -> "VideoTests":
        """`choices` is `--tests`. Without it the plan's metrics decide, or else `is_audit`."""
        if choices is None:
            metrics = [name for name in BY_METRIC if plan.has(name)]
            is_all = len(metrics) == len(BY_METRIC) or (is_audit and not metrics)
            choices = [DEFAULT] if is_all else [one for name in metrics for one in BY_METRIC[name]]
        ours, own = choose_tests(choices, TESTS)
        if unknown := [name for name in ours if not our_tests([name], NAMES, True)]:
            remedy = f"Leave out what follows the colon. The regions are {', '.join(NAMES)}"
            raise InputError("--tests", f"there is no test {unknown[0]!r}", remedy)
        if taken := own.keys() & {"repeatable", "reads_input", "steady"}:
            raise InputError("--tests", f"the name {min(taken)} is taken", "Rename your function")
        return cls([*map(own_test, own), *our_tests(ours, NAMES, DEFAULT not in choices)], own)

    def identity(self) -> dict[str, str]:
        return {f"code of {name}": code_digest(one)[1] for name, one in self.functions.items()}


def video_runner(
    network: PulseNetwork,
    clips: Sequence[Clip] | Subset[Clip],
    video: VideoSettings,
    functions: Functions | None = None,
    waveforms: Mapping[str, Tensor] | None = None,
    device: torch.device = CPU,
    make: Callable[..., Runner] = Runner,
    source: ClipSet | None = None,
) -> Runner:
    """Use it while the network is `frozen`. `clips` may load each one when it is indexed.

    `waveforms` are the model's answers by clip, where they are known; the others are asked for.
    `source` is the set that the clips come from, which may have their whole frames.
    """
    answers: dict[int, Tensor] = {}
    regions: dict[int, dict[str, Tensor]] = {}

    def case_of(clip: Clip) -> ClipCase:
        moved = clip._replace(video=clip.video.to(device), picture=clip.picture.to(device))
        return clip_case(network, moved, video, ExplainSettings())

    @lru_cache(CLIPS_IN_MEMORY)
    def load(index: int) -> ClipCase:
        case = case_of(clips[index])
        case.regions, case.waveform = regions[index], answers[index].to(device)
        return case

    recordings = {one.name: one for one in source.recordings} if source else {}

    @lru_cache(2)
    def recompressed(recording: str, position: int, crf: float) -> np.ndarray | None:
        return source.recompressed(recordings[recording], position, crf) if source else None

    items, asked = [], 0
    for index in range(len(clips)):
        clip = clips[index]
        if clip.face_lost or clip.still or not clip.picture.numel():
            continue
        case, known = case_of(clip), (waveforms or {}).get(clip.id)
        asked += known is None
        answers[index] = waveform = (case.waveform if known is None else known).cpu()
        if waveform.isfinite().all():
            facts = _facts(clip, case, video.box_scale)
            facts.recompressed = partial(recompressed, clip.recording, clip.position)
            regions[index] = facts.regions
            answer = Reading(waveform, case.rate(waveform))
            items.append(Item(clip.id, clip.group, Original(partial(load, index), facts), answer))
    _set_places(items)
    runner = make(
        items=items,
        start=partial(start_trial, functions=functions or {}),
        asker=Asker(lambda inputs: [*map(read, inputs)], lambda shown: shown.key or object()),
        first=FIRST_TRIALS,
        most=MOST_TRIALS,
        batch=1,
    )
    runner.spend(asked)
    return runner


def _set_places(items: list[Item]) -> None:
    turns: Counter[str] = Counter()
    order = []
    for one in items:
        if is_same_rate(one.answer.bpm, one.input.facts.bpm):
            order.append(((turns[one.group], derive_seed(0, one.id)), one.input))
            turns[one.group] += 1
    for place, (_, original) in enumerate(sorted(order, key=lambda pair: pair[0])):
        original.place = place


def _facts(clip: Clip, case: ClipCase, box_scale: float) -> ClipFacts:
    face, (rows, columns) = clip.face.cpu().numpy(), clip.picture.shape[-2:]
    if clip.planted_area.numel():  # That face is anywhere.
        skin = weights = clip.planted_area.cpu().float()
        masks = {}
    else:
        masks = face_regions(face, (rows, columns), box_scale).masks
        skin = torch.from_numpy(soft_skin(masks))
        weights = weights_on_skin(clip, case.fps, case.band)
    bpm = case.rate(clip.label) if clip.label.isfinite().all() else float(clip.true_rate)
    regions = {name: torch.from_numpy(mask) for name, mask in masks.items()}
    facts = ClipFacts(skin, weights, case.fps, case.band, case.estimator, regions, bpm)
    return facts.consult(case.picture)


def note_results(runner: Runner, samples: Sequence[ClipSample]) -> list[ClipSample]:
    """The samples with their trials' records, and in doubt if the model failed a check."""
    records, broken = records_of(runner.audit), runner.audit.failed_checks()
    noted = []
    for sample in samples:
        merged = {one[:2]: one for one in [*sample.records, *records.get(sample.id, [])]}
        sample = replace(sample, records=[*merged.values()])
        if broken and not sample.skipped:
            sample.doubt_notes = {FAILED_CHECK: UNTRUSTED.format(broken[0].id)} | sample.doubt_notes
            sample.doubt = [*sample.doubt_notes]
        noted.append(sample)
    return noted


def save_results(runner: Runner, run: RunFolder, functions: Functions) -> None:
    """Beside `audit.json`: the samples' records, and movies of what made a test fail."""
    samples = list(run.samples)
    for before, after in zip(samples, note_results(runner, samples), strict=True):
        if after != before:
            run.samples.write(after)
    items = {one.id: one for one in runner.items}
    for result in judge(runner.audit):
        if result.status != "failed" and (result.rate.value or 0) < 0.5:
            continue
        failures = [one for one in result.trials if one.failed]
        failures.sort(key=lambda one: bool(one.control_failed))
        for trial in failures[:MOVIES]:
            test, original = result.test, items[trial.sample].input
            seed = derive_seed(runner.seed, test.key, trial.sample)
            if changed := apply(test, original.load().picture, original.facts, seed, functions):
                name = f"{test.key}/{trial.sample}"
                arrays = {"movie": movie(changed.clip).cpu().numpy()}
                run.changes.write(Sample(name, trial.group), arrays)
