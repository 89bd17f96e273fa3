"""`evaluate --config twins` for a text model: train copies with and without a planted shortcut."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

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
from attriscope.tasks.text_audit import conduct_audit
from attriscope.tasks.text_evaluation import TextStudy, selecting_method
from attriscope.tasks.text_selection import Selection
from attriscope.trainers import fit_in_memory, predict
from attriscope.xai.audit.choosing import choose_tests
from attriscope.xai.audit.judging import judge
from attriscope.xai.audit.runner import Runner
from attriscope.xai.audit.text.catalogue import TESTS
from attriscope.xai.audit.text.findings import shortcuts as found_shortcuts
from attriscope.xai.audit.text.outputs import Direction, Outputs
from attriscope.xai.audit.text.suite import Cue, Suite
from attriscope.xai.audit.text.words import Phrase, tokenised
from attriscope.xai.plan import Plan
from attriscope.xai.samples import PlantedText, Planting
from attriscope.xai.score import MetricInfo
from attriscope.xai.text.catalogue import TEXT
from attriscope.xai.text.twins import TextShortcut, shortcut_first, shortcut_mass, shortcuts

FEWEST_TEXTS = 40
PROOF_TEXTS = 128
PROOF = 0.5  # How much more often than the clean model one must follow its planted shortcut.
METRICS = {
    "twin_gap": MetricInfo(
        "Gap to the clean model",
        "The share of the positive scores on the planted shortcut for the model that learned it, "
        "less that for the clean model, which was trained without it, on the same text.",
        True,
        "mean",
    ),
    "shortcut_mass": MetricInfo(
        "Mass, with the shortcut", "That share for the model that learned it.", True, "mean"
    ),
    "clean_mass": MetricInfo("Mass, clean model", "That share for the clean model.", None, "mean"),
    "shortcut_first": MetricInfo(
        "Ranked first", "How often the top segment is on the learned shortcut.", True, "mean"
    ),
}


def evaluate(settings: Settings) -> RunFolder:
    corpus, split = _labelled(settings)
    used = {key for index in split.train + split.test for key in tokenised(corpus[index].text).keys}
    chosen = settings.shortcuts
    planted = shortcuts(chosen.kinds, chosen.repeats, split.labels, used, settings.seed)
    with _starting_point(settings) as encoder:
        copies = _Copies(settings, corpus, split, encoder)
        clean = copies.untrained().eval()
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
            copies.train(clean, corpus, split)
            copies.vouch_for(clean, run)
        for shortcut in to_do:
            copies.examine(shortcut, clean, plan, run)
    return run


def _labelled(settings: Settings) -> tuple[Corpus, LabelledSplit]:
    if settings.data is None:
        raise InputError("twins", "shortcuts are planted in labelled texts", "Give --data")
    data = settings.data if settings.objects.data is None else settings.objects.data
    corpus = open_corpus(data, settings.corpus, for_training=True)
    split = split_labelled(
        corpus, settings.data, settings.corpus.held_out, settings.seed, settings.limit
    )
    if split.kind != "class" or min(len(split.train), len(split.test)) < FEWEST_TEXTS // 2:
        remedy = f"Give {FEWEST_TEXTS} texts or more, half of them held out, with one class each"
        raise InputError(settings.data, "no shortcut can be planted in these texts", remedy)
    return corpus, split


@contextmanager
def _starting_point(settings: Settings) -> Iterator[str]:
    """A name or folder from which each copy of the model is loaded."""
    if settings.objects.model is None and not Path(str(settings.ckpt)).is_file():
        yield str(settings.ckpt)
        return
    model = settings.ckpt if settings.objects.model is None else settings.objects.model
    if (module := open_network(model, settings.classifier)) is None:
        cause = "a shortcut is planted by training a copy, which needs a transformers model"
        raise InputError(str(settings.ckpt), cause, "Use --config audit for this one")
    with tempfile.TemporaryDirectory() as folder:
        module.network.save_pretrained(folder)
        module.tokenizer.save_pretrained(folder)
        yield folder


@dataclass
class _Copies:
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

    def train(self, module: FineTuningModule, corpus: Corpus, split: LabelledSplit) -> None:
        windows = LabelledWindows(corpus, split, module.windower, self.settings.seed)
        windows.check_questions()
        module.train()
        fit_in_memory(
            module, TextTraining(windows, self.settings.optimiser.batch_size), self.settings
        )
        module.eval().requires_grad_(False)

    def vouch_for(self, clean: FineTuningModule, run: RunFolder) -> None:
        """A clean model that has learned nothing makes the audit's silence about it cheap."""
        texts = [self.corpus[index] for index in self.split.test]
        given = clean.answer([as_input(one.text, one.question) for one in texts]).log_odds.argmax(1)
        if len(set(given)) == 1 and is_main_process():
            run.add_notes(
                "The model trained without a shortcut gives every held-out text the same class, so "
                "finding nothing in it shows little. Give more texts or epochs, or a lower "
                "learning rate."
            )

    def examine(
        self, shortcut: TextShortcut, clean: FineTuningModule, plan: Plan, run: RunFolder
    ) -> None:
        training, model = self._planted(shortcut, self.split.train), self.untrained()
        self.train(model, training, self.split._replace(train=list(range(len(training)))))
        both = {"shortcut": model, "clean": clean}
        folders = {name: RunFolder(run.path / "twins" / shortcut.name / name) for name in both}
        stores = {name: SampleStore(one.path / "conflicts") for name, one in folders.items()}
        others = [
            one for index in self.split.test if (one := self.corpus[index]).label != shortcut.label
        ]
        conflicts, cue = self._marked(shortcut, others), (others, shortcut.label)
        follows = {name: self._follows(one, *cue, *shortcut.phrases) for name, one in both.items()}
        if len(shortcut.phrases) > 1:  # It may learn one word of a pair, and so not the pair.
            follows["part"] = max(self._follows(model, *cue, one) for one in shortcut.phrases)
        is_proven = follows["shortcut"] - max(follows["clean"], follows.get("part", 0)) >= PROOF
        for name, module in both.items() if is_proven else ():
            self._explain(module, shortcut, conflicts, plan, stores[name])
            self._audit(module, self._planted(shortcut, self.split.test), folders[name])
        if not is_main_process():
            return
        for pair in zip(*stores.values(), strict=True):
            run.samples.write(_compared(shortcut, *pair))
        planting = Planting(
            shortcut.name,
            group="",
            kind=shortcut.kind,
            written=shortcut.written,
            label=shortcut.label,
            follows=follows,
            conflicts=len(conflicts),
            proven=is_proven,
            ranks={name: _rank(shortcut, one, name == "shortcut") for name, one in folders.items()},
        )
        run.plantings.write(planting)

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


def _rank(shortcut: TextShortcut, folder: RunFolder, whole: bool) -> int | None:
    saved = folder.audit()
    return shortcut.rank_among(found_shortcuts(judge(saved)), whole) if saved else None


def _compared(shortcut: TextShortcut, learned: Sample, clean: Sample) -> Sample:
    """One text under the model that learned the shortcut, and under the clean one."""
    records = []
    for method in learned.seconds:
        mass, other = learned.value(method, "shortcut_mass"), clean.value(method, "shortcut_mass")
        gap = None if mass is None or other is None else mass - other
        values = (gap, mass, other, learned.value(method, "shortcut_first"))
        records += [Record(method, *item) for item in zip(METRICS, values, strict=True)]
    name = f"{shortcut.name}-{learned.id}"
    rest = (learned.group, records, learned.seconds, learned.skipped)
    return PlantedText(name, *rest, planting=shortcut.name, kind=shortcut.kind)
