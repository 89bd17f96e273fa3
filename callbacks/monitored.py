"""The samples and the tests of a `Monitor`, for texts and for clips."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from os import PathLike, fspath
from typing import Any

import pytorch_lightning as pl
import torch
from torch import nn

from attriscope.callbacks.text_audit import empty_runner, load_texts
from attriscope.callbacks.video_audit import VideoTests, video_runner
from attriscope.datamodules.sampling import spread_sample
from attriscope.datamodules.text.corpus import open_corpus
from attriscope.datamodules.text.examples import TextExample
from attriscope.datamodules.text.layouts import looks_like_text
from attriscope.datamodules.video.clips import Clip
from attriscope.datamodules.video.layouts import find_sources
from attriscope.datamodules.video.prepare import open_sources
from attriscope.errors import InputError
from attriscope.lightning_modules.text.labels import match_labels
from attriscope.lightning_modules.text.loading import open_model
from attriscope.lightning_modules.text.model import TextModel, as_input
from attriscope.lightning_modules.video.adapter import AdaptedNetwork
from attriscope.lightning_modules.video.own_clips import (
    as_label,
    check_frames,
    is_picture,
    own_clip,
)
from attriscope.lightning_modules.video.wrapping import wrap
from attriscope.settings.text_data import CorpusSettings
from attriscope.settings.text_explaining import ClassifierSettings
from attriscope.settings.video_data import VideoSettings
from attriscope.settings.video_models import PulseModel
from attriscope.xai.audit.augmentation import require_own_named
from attriscope.xai.audit.choosing import choose_tests
from attriscope.xai.audit.runner import Runner
from attriscope.xai.audit.test import Test
from attriscope.xai.audit.text.catalogue import TESTS
from attriscope.xai.audit.text.edits import edited
from attriscope.xai.audit.text.planning import listed_tests
from attriscope.xai.plan import Plan
from attriscope.xai.seeds import derive_seed
from attriscope.xai.video.catalogue import VIDEO
from attriscope.xai.video.models import PulseNetwork

MOST_TEXTS = 2000
FIRST_TEXTS = 16  # On which the tests are made.
DEFAULT_EDITS, DEFAULT_PROBES = ["digits", "case", "start", "end"], ["flicker"]

Trials = Callable[[list[Test]], int]  # How many of each test can be afforded.


class Monitored(ABC):
    fewest: int  # Trials of a test, however short the training between two validations.

    @abstractmethod
    def prepare(
        self, module: pl.LightningModule, make: Callable[..., Runner], trials: Trials
    ) -> tuple[Runner, list[Test]]:
        """With the model as it is now, and no more samples than the tests' trials need."""

    def network(self, module: pl.LightningModule) -> nn.Module:
        return module

    def is_constant(self, runner: Runner) -> bool:
        return False


def holds_clips(data: Any, model: Any) -> bool:
    if isinstance(data, str | PathLike):
        return isinstance(model, PulseModel) or not looks_like_text(fspath(data))
    if not len(data):
        raise InputError("Monitor", "its data is empty", "Give held-out texts or clips")
    first = None if hasattr(data, "columns") else data[0]
    return getattr(first[0] if isinstance(first, tuple | list) else first, "ndim", 0) > 1


class MonitoredTexts(Monitored):
    fewest = 8

    def __init__(
        self,
        data: Any,
        named: Any,
        saved: list[Test],
        model: Any,
        settings: ClassifierSettings,
        labels: list[str],
    ) -> None:
        """`labels` are those of the model that failed the `saved` tests."""
        corpus = open_corpus(fspath(data) if isinstance(data, PathLike) else data, CorpusSettings())
        drawn = spread_sample(corpus.groups, MOST_TEXTS, seed=0)
        examples = (one for one in map(corpus.__getitem__, drawn) if not one.skipped)
        self.examples = sorted(examples, key=lambda one: derive_seed(0, one.id))
        self.chosen = choose_tests(
            ([] if saved else DEFAULT_EDITS) if named is None else named, TESTS
        )
        require_own_named(saved, self.chosen.own, "Monitor")
        self.saved, self.model, self.settings, self.labels = saved, model, settings, labels

    def prepare(
        self, module: pl.LightningModule, make: Callable[..., Runner], trials: Trials
    ) -> tuple[Runner, list[Test]]:
        model = self._open = self._opened(module)
        classes = match_labels(model.labels, {one.label for one in self.examples} - {""})
        runner, saved = empty_runner(model, make), {one.id for one in self.saved}
        first = load_texts(runner, model, self.examples[:FIRST_TEXTS], classes, self.chosen.own)
        listed = listed_tests(runner, first, self.chosen) if any(self.chosen) else []
        tests = [self._for(model, one) for one in self.saved]
        tests += [one for one in listed if one.id not in saved]
        needed = dict[str, TextExample]()
        for test in tests:
            usable = (one for one in self.examples if self._applies(test, one))
            # A variant for one class passes over the texts of the other.
            needed |= {one.id: one for one in islice(usable, 2 * trials(tests))}
        load_texts(runner, model, [*needed.values()], classes, self.chosen.own)
        return runner, tests

    def is_constant(self, runner: Runner) -> bool:
        answers = {int(one.answer.log_odds.argmax()) for one in runner.items}
        return self._open.kind == "classes" and len(answers) < 2

    def _for(self, model: TextModel, test: Test) -> Test:
        """A network in training often has no names for its classes yet."""
        if (label := test.spec.get("label")) is None or label in model.labels:
            return test
        if len(model.labels) != len(self.labels):
            cause = f"its run tests the class “{label}”, which this model does not have"
            raise InputError("Monitor", cause, 'Name its outputs: classifier={"classes": [...]}')
        return replace(test, spec=test.spec | {"label": model.labels[self.labels.index(label)]})

    def _applies(self, test: Test, example: TextExample) -> bool:
        return bool(edited(test.spec, as_input(example.text, example.question), 0, self.chosen.own))

    def _opened(self, module: pl.LightningModule) -> TextModel:
        """Anew each time, since a network is opened as a copy."""
        model = module if self.model is None else self.model
        if isinstance(model, TextModel):
            return model
        first = [as_input(one.text, one.question) for one in self.examples[:2]]
        labels = {one.label for one in self.examples} - {""}
        return open_model(model, self.settings, lambda: first, labels)


class MonitoredClips(Monitored):
    fewest = 2

    def __init__(self, data: Any, named: Any, saved: list[Test], model: Any, fps: float) -> None:
        self.model = PulseModel(model, fps=fps) if isinstance(model, nn.Module) else model
        shape = self.model.video() if self.model else {"fps": fps, "normalise": "none"}
        self.video, self.clips = VideoSettings(**shape), data
        if isinstance(data, str | PathLike):
            if not isinstance(model, PulseModel):
                cause = "videos cannot be cut into clips without their size and length"
                raise InputError("Monitor", cause, "Give model=PulseModel(net, size=, frames=)")
            self.clips = open_sources(find_sources(fspath(data)), fspath(data), self.video)
        named = ([] if saved else DEFAULT_PROBES) if named is None else named
        chosen = VideoTests.of(Plan(VIDEO), named)
        require_own_named(saved, chosen.functions, "Monitor")
        self.functions, ids = chosen.functions, {one.id for one in saved}
        tests = [*saved, *(one for one in chosen.tests if one.id not in ids)]
        self._tests = [*map(_without_search, tests)]

    def network(self, module: pl.LightningModule) -> nn.Module:
        return AdaptedNetwork(self.model).network if self.model else module

    def prepare(
        self, module: pl.LightningModule, make: Callable[..., Runner], trials: Trials
    ) -> tuple[Runner, list[Test]]:
        count = trials(self._tests)
        network = AdaptedNetwork(self.model) if self.model else wrap(module)
        places = sorted({len(self.clips) * step // count for step in range(count)})
        clips = [self._clip(place, network, module.device) for place in places]
        runner = video_runner(network, clips, self.video, self.functions, None, module.device, make)
        return runner, self._tests

    def _clip(self, place: int, network: PulseNetwork, device: torch.device) -> Clip:
        if isinstance(given := self.clips[place], Clip):
            return given
        frames, wave = given[:2] if isinstance(given, tuple | list) else (given, None)
        check_frames(frames := torch.as_tensor(frames).to(device, torch.float32))
        if not is_picture(frames):
            cause = "its clips do not hold colours in 0..255, which the tests change"
            raise InputError("Monitor", cause, "Give raw clips, and a PulseModel that scales them")
        clip = own_clip(frames, network, pictures=True)._replace(id=str(place), group=str(place))
        return (
            clip if wave is None else clip._replace(label=as_label(torch.as_tensor(wave), frames))
        )


def _without_search(test: Test) -> Test:
    """Only the rate is logged, so a probe need not find its threshold.

    Its cost is the clip, the clip with faint noise, and the changed one.
    """
    if "strengths" not in test.spec:
        return test
    return replace(test, cost=3, spec=test.spec | {"strengths": [test.spec["strength"]]})
