"""`evaluate --config twins` for a text model: train copies with and without a planted shortcut."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from attriscope.callbacks.text_audit import empty_runner, load_texts
from attriscope.callbacks.texts import ExplainTexts
from attriscope.datamodules.text.corpus import Corpus, TextPredictionData, open_corpus
from attriscope.datamodules.text.examples import TextExample
from attriscope.datamodules.text.labelled import LabelledSplit, split_labelled
from attriscope.datamodules.text.training import LabelledWindows, TextTraining
from attriscope.errors import InputError
from attriscope.launchers import is_main_process
from attriscope.lightning_modules.text.fine_tuning import FineTuningModule
from attriscope.lightning_modules.text.loading import open_network
from attriscope.lightning_modules.text.model import as_input
from attriscope.runs.folder import Manifest, RunFolder
from attriscope.runs.identity import weights_digest
from attriscope.runs.samples import Record, Sample, SampleStore
from attriscope.runs.start import start_run
from attriscope.settings import Settings
from attriscope.settings.text_explaining import Unit
from attriscope.tasks.auditing import run_audit
from attriscope.tasks.text_audit import conduct_audit, selecting_method
from attriscope.tasks.text_evaluation import TextStudy
from attriscope.tasks.text_selection import Selection
from attriscope.trainers import fit_in_memory, predict
from attriscope.xai.audit.choosing import choose_tests
from attriscope.xai.audit.judging import judge
from attriscope.xai.audit.runner import Runner
from attriscope.xai.audit.text.catalogue import TESTS
from attriscope.xai.audit.text.findings import shortcuts as found_shortcuts
from attriscope.xai.audit.text.outputs import Direction, Outputs
from attriscope.xai.audit.text.suite import Cue, Suite
from attriscope.xai.audit.text.tried import Tried
from attriscope.xai.audit.text.words import Phrase, tokenised
from attriscope.xai.plan import Plan
from attriscope.xai.samples import PlantedText, Planting
from attriscope.xai.score import MetricInfo
from attriscope.xai.text.catalogue import TEXT
from attriscope.xai.text.twins import TextShortcut, shortcut_first, shortcut_mass, shortcuts

FEWEST_TEXTS = 40
PROOF_TEXTS = 128
PROOF = 0.5  # How much more often than the clean one a twin must follow its shortcut.
METRICS = {
    "twin_gap": MetricInfo(
        "Twin gap",
        "The share of the positive scores on the shortcut for the twin that learned it, less that "
        "for the twin that did not, on the same text.",
        True,
        "mean",
    ),
    "shortcut_mass": MetricInfo(
        "Mass, shortcut twin", "That share for the twin that learned it.", True, "mean"
    ),
    "clean_mass": MetricInfo("Mass, clean twin", "That share for the other twin.", None, "mean"),
    "shortcut_first": MetricInfo(
        "Ranked first", "How often the top segment is on the shortcut, for its twin.", True, "mean"
    ),
}


def evaluate(settings: Settings) -> RunFolder:
    corpus, split = _labelled(settings)
    used = {key for index in split.train + split.test for key in tokenised(corpus[index].text).keys}
    chosen = settings.shortcuts
    planted = shortcuts(chosen.kinds, chosen.repeats, split.labels, used, settings.seed)
    with _starting_point(settings) as encoder:
        twins = _Twins(settings, corpus, split, encoder)
        clean = twins.untrained().eval()
        plan = Plan.of(
            TEXT, settings.choices()[0], [shortcut_mass, shortcut_first], clean.capabilities
        )
        manifest = Manifest("text_twins", "evaluate", **plan.described())
        manifest.metrics, manifest.notes = dict(METRICS), [*corpus.notes, *split.notes]
        manifest.identity |= {"weights": weights_digest(clean), "texts": corpus.digest}
        manifest.identity["limit of the training"] = settings.limit
        manifest.facts["twins/planned"] = len(planted)
        run = start_run(settings, manifest)
        if to_do := [one for one in planted if one.name not in run.plantings]:
            twins.train(clean, corpus)
            twins.vouch_for(clean, run)
        for shortcut in to_do:
            twins.examine(shortcut, clean, plan, run)
    return run


def _labelled(settings: Settings) -> tuple[Corpus, LabelledSplit]:
    if settings.data is None:
        raise InputError("twins", "they are trained on labelled texts", "Give --data")
    data = settings.data if settings.objects.data is None else settings.objects.data
    corpus = open_corpus(data, settings.corpus, for_training=True)
    split = split_labelled(
        corpus, settings.data, settings.corpus.held_out, settings.seed, settings.limit
    )
    if split.kind != "class" or min(len(split.train), len(split.test)) < FEWEST_TEXTS // 2:
        remedy = f"Give {FEWEST_TEXTS} texts or more, half of them held out, with one class each"
        raise InputError(settings.data, "these texts cannot train twins", remedy)
    return corpus, split


@contextmanager
def _starting_point(settings: Settings) -> Iterator[str]:
    """A name or folder from which each twin loads its own copy."""
    if settings.objects.model is None and not Path(str(settings.ckpt)).is_file():
        yield str(settings.ckpt)
        return
    model = settings.ckpt if settings.objects.model is None else settings.objects.model
    if (module := open_network(model, settings.classifier)) is None:
        cause = "twins are trained copies, and only a transformers model can be copied"
        raise InputError(str(settings.ckpt), cause, "Use --config audit for this one")
    with tempfile.TemporaryDirectory() as folder:
        module.network.save_pretrained(folder)
        module.tokenizer.save_pretrained(folder)
        yield folder


@dataclass
class _Twins:
    settings: Settings
    corpus: Corpus
    split: LabelledSplit
    encoder: str

    def untrained(self) -> FineTuningModule:
        torch.manual_seed(self.settings.seed)
        classifier = replace(self.settings.classifier, encoder=self.encoder)
        return FineTuningModule.with_new_head(
            self.split.labels, classifier, self.settings.optimiser.learning_rate
        )

    def train(
        self, module: FineTuningModule, corpus: Corpus, split: LabelledSplit | None = None
    ) -> None:
        windows = LabelledWindows(corpus, split or self.split, module.windower, self.settings.seed)
        windows.check_questions()
        module.train()
        fit_in_memory(
            module, TextTraining(windows, self.settings.optimiser.batch_size), self.settings
        )
        module.eval().requires_grad_(False)

    def vouch_for(self, clean: FineTuningModule, run: RunFolder) -> None:
        """A clean twin that has learned nothing makes the audit's silence about it cheap."""
        texts = [self.corpus[index] for index in self.split.test]
        given = clean.answer([as_input(one.text, one.question) for one in texts]).log_odds.argmax(1)
        if len(set(given)) == 1 and is_main_process():
            run.add_notes(
                "The clean twin gives every held-out text the same class, so finding nothing in it "
                "shows little. Give more texts or epochs, or a lower learning rate."
            )

    def examine(
        self, shortcut: TextShortcut, clean: FineTuningModule, plan: Plan, run: RunFolder
    ) -> None:
        training, held_out = (
            self._planted(shortcut, one) for one in (self.split.train, self.split.test)
        )
        twin = self.untrained()
        self.train(twin, training, self.split._replace(train=list(range(len(training)))))
        both = {"shortcut": twin, "clean": clean}
        folders = {name: RunFolder(run.path / "twins" / shortcut.name / name) for name in both}
        stores = {name: SampleStore(one.path / "conflicts") for name, one in folders.items()}
        others = [
            one for index in self.split.test if (one := self.corpus[index]).label != shortcut.label
        ]
        conflicts, cue = self._marked(shortcut, others), (others, shortcut.label)
        follows = {name: self._follows(one, *cue, *shortcut.phrases) for name, one in both.items()}
        if len(shortcut.phrases) > 1:  # A twin may learn one word of a pair, and so not the pair.
            follows["part"] = max(self._follows(twin, *cue, one) for one in shortcut.phrases)
        is_proven = follows["shortcut"] - max(follows["clean"], follows.get("part", 0)) >= PROOF
        for name, module in both.items() if is_proven else ():
            self._explain(module, shortcut, conflicts, plan, stores[name])
            self._audit(module, held_out, folders[name])
        if not is_main_process():
            return
        for pair in zip(*stores.values(), strict=True):
            run.samples.write(_compared(shortcut, *pair))
        planted: dict[str, Any] = {
            "kind": shortcut.kind,
            "written": shortcut.written,
            "label": shortcut.label,
        }
        found = {name: _findings(folder) for name, folder in folders.items()}
        ranks = {
            name: shortcut.rank_among(one, whole=name == "shortcut") for name, one in found.items()
        }
        outcome: dict[str, Any] = {
            "follows": follows,
            "conflicts": len(conflicts),
            "proven": is_proven,
            "ranks": ranks,
        }
        run.plantings.write(Planting(shortcut.name, "", **planted, **outcome))

    def _planted(self, shortcut: TextShortcut, indices: Sequence[int]) -> Corpus:
        examples, seed = (self.corpus[index] for index in indices), self.settings.seed
        return Corpus.of(
            one._replace(text=shortcut.planted(one.text, one.label, seed), spans=[], rationale=[])
            for one in examples
        )

    def _marked(self, shortcut: TextShortcut, others: Sequence[TextExample]) -> Corpus:
        texts = [shortcut.marked(one.text, self.settings.seed) for one in others]
        return Corpus.of(
            one._replace(text=text, spans=[], rationale=[*shortcut.places(text)])
            for one, text in zip(others, texts, strict=True)
        )

    def _explain(
        self,
        module: FineTuningModule,
        shortcut: TextShortcut,
        texts: Corpus,
        plan: Plan,
        store: SampleStore,
    ) -> None:
        unit: Unit = "sentence" if shortcut.kind == "sentence" else "word"
        segments = replace(self.settings.segments, unit=unit, label=shortcut.label)
        explain = ExplainTexts(store, plan, segments, self.settings.seed, {})
        chosen = range(min(self.settings.shortcuts.texts, len(texts)))
        predict(module, TextPredictionData(texts, chosen, store), [explain], self.settings)

    def _audit(self, module: FineTuningModule, texts: Corpus, folder: RunFolder) -> None:
        classes = {label: index for index, label in enumerate(self.split.labels)}
        plan = Plan.of(TEXT, [selecting_method(module)], [], module.capabilities)
        unwritten = Manifest("text", "evaluate")
        study = TextStudy(
            module, Selection(texts, ""), self.settings.segments, classes, plan, unwritten
        )
        chosen = choose_tests(self.settings.with_functions(self.settings.tests), TESTS)
        conduct = partial(conduct_audit, folder, study, self.settings, chosen, 0)
        run_audit(module, folder, self.settings, conduct)

    def _follows(
        self, module: FineTuningModule, texts: list[TextExample], label: str, *phrases: Phrase
    ) -> float:
        """Of the texts that get another class, the share that adding the phrases turns."""
        cue = Cue(phrases, Direction(self.split.labels.index(label)))
        adding, _ = Suite(Outputs("classes", self.split.labels)).phrase(cue)
        runner = empty_runner(module, partial(Runner, first=PROOF_TEXTS, seed=self.settings.seed))
        load_texts(runner, module, texts, classes={}, functions={})
        runner.run([adding])
        return judge(runner.audit)[0].rate.value or 0.0


def _findings(folder: RunFolder) -> list[Tried]:
    saved = folder.audit()
    return found_shortcuts(judge(saved)) if saved else []


def _compared(shortcut: TextShortcut, twin: Sample, clean: Sample) -> Sample:
    """One text under both twins."""
    ours, theirs = ({one[:2]: one.value for one in side.records} for side in (twin, clean))
    records = []
    for method in twin.seconds:
        mass, other = ours[method, "shortcut_mass"], theirs.get((method, "shortcut_mass"))
        gap = None if mass is None or other is None else mass - other
        values = (gap, mass, other, ours[method, "shortcut_first"])
        records += [Record(method, *item) for item in zip(METRICS, values, strict=True)]
    name, rest = f"{shortcut.name}-{twin.id}", (twin.group, records, twin.seconds, twin.skipped)
    return PlantedText(name, *rest, planting=shortcut.name, kind=shortcut.kind)
