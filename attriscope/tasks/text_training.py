"""`train` for texts: fine-tune a classifier, then measure it on the held-out texts."""

from dataclasses import replace

import numpy as np
import torch
from torchmetrics.functional import mean_absolute_error
from torchmetrics.functional.classification import (
    multiclass_accuracy,
    multilabel_exact_match,
    multilabel_f1_score,
)

from attriscope.callbacks.texts import ExplainTexts
from attriscope.datamodules.text.corpus import Corpus, TextPredictionData, open_corpus
from attriscope.datamodules.text.labelled import LabelledSplit, split_labelled
from attriscope.datamodules.text.training import WINDOW_NOTE, LabelledWindows, TextTraining
from attriscope.errors import InputError
from attriscope.lightning_modules.text.fine_tuning import FineTuningModule
from attriscope.lightning_modules.text.labels import match_labels
from attriscope.lightning_modules.text.loading import load_text_module
from attriscope.lightning_modules.text.model import TextModel
from attriscope.lightning_modules.text.truth import model_metrics
from attriscope.lightning_modules.trained_on import TrainedOn
from attriscope.runs.baseline import own_functions
from attriscope.runs.folder import Manifest, RunFolder
from attriscope.runs.format_1 import format_1_identity
from attriscope.runs.start import is_main_process, start_run
from attriscope.settings import Settings
from attriscope.tasks.mending import augmentation, record_fix
from attriscope.tasks.replaying import baseline_corpus
from attriscope.tasks.text_selection import data_identity
from attriscope.trainers import fit, predict
from attriscope.xai.audit.text.groups import copies_among
from attriscope.xai.plan import Plan
from attriscope.xai.text.catalogue import TEXT


def train(settings: Settings) -> RunFolder:
    source = settings.data if settings.objects.data is None else settings.objects.data
    reading = settings.corpus
    if format_1_identity(settings):  # It began when every label was a class.
        reading = replace(reading, label_kind="class", missing_labels=[])
    corpus = open_corpus(source, reading, for_training=True)
    data = settings.data or "the built-in reviews"
    audited = _audited(corpus, settings.fix) if settings.fix else []
    held_out = settings.corpus.held_out
    split = split_labelled(corpus, data, held_out, settings.seed, settings.limit, audited)
    torch.manual_seed(settings.seed)
    labels = corpus.column("label")
    scores = [float(labels[index]) for index in split.train] if split.kind == "number" else []
    rate, change = settings.optimiser.learning_rate, None
    trained_on = TrainedOn.of(corpus.fingerprints[index] for index in split.train)
    if settings.fix:
        change = augmentation(settings.fix, own_functions(settings))
        old = load_text_module(str(settings.ckpt), settings.classifier)
        module = FineTuningModule.going_on_from(old, settings.classifier, rate)
        split = _in_the_models_order(split, module, data)
        if isinstance(old.trained_on, TrainedOn):
            trained_on |= old.trained_on
    else:
        module = FineTuningModule.with_new_head(
            split.labels, settings.classifier, rate, split.kind, scores
        )
    windows = LabelledWindows(corpus, split, module.windower, settings.seed, change)
    windows.check_questions()
    manifest = Manifest(
        "text",
        "train",
        model=settings.ckpt or settings.classifier.encoder,
        data=data,
        identity=data_identity(corpus, settings.data),
        metrics=model_metrics(module),
        notes=[*corpus.notes, *split.notes, WINDOW_NOTE.format(module.max_tokens)],
        skipped_inputs=corpus.skipped_inputs,
    )
    if change:
        record_fix(change, str(settings.fix), manifest)
    run = start_run(settings, manifest)

    batches = TextTraining(windows, settings.optimiser.batch_size, settings.trainer.workers)
    fit(module, batches, settings, run, trained_on)
    if split.test:
        # Saved a text at a time, so that no process counts one twice and a rerun resumes.
        classes = {} if scores else match_labels(split.labels, split.labels)
        predictions = ExplainTexts(
            run.samples, Plan(TEXT), settings.segments, settings.seed, classes
        )
        predict(
            module, TextPredictionData(corpus, split.test, run.samples), [predictions], settings
        )
        if is_main_process():
            manifest.facts |= _held_out_scores(run, module, split.labels, scores)
            run.write_manifest(manifest)
    return run


def _audited(corpus: Corpus, fix: str) -> list[int]:
    """The audit's texts and their near copies stay out of training, or a replay proves nothing."""
    return copies_among(corpus.column("text"), baseline_corpus(fix).column("text"))


def _in_the_models_order(split: LabelledSplit, model: TextModel, data: str) -> LabelledSplit:
    if not split.train:
        cause = "the audit used all of its texts, and these must stay out of training"
        raise InputError(data, cause, "Give the training data, or audit with a lower --limit")
    kinds = {"class": "classes", "multi": "labels", "number": "score"}
    classes = match_labels(model.labels, split.labels) if split.kind != "number" else {"": 0}
    if kinds[split.kind] != model.kind or not classes:
        cause = f"its labels are not the model's outputs ({', '.join(model.labels[:10])})"
        raise InputError(data, cause, "Name those outputs as the data does: --classifier.classes")
    names = {index: name for name, index in classes.items() if name}
    return split._replace(labels=[names.get(*one) for one in enumerate(model.labels)])


def _held_out_scores(
    run: RunFolder, model: TextModel, labels: list[str], learned: list[float]
) -> dict[str, float]:
    """For classes and scores, beside what a model that never reads the text would get."""
    texts = [sample for sample in run.samples if not sample.skipped]
    if not texts:
        return {"test/n": 0}
    if model.kind == "score":
        said, truth = torch.tensor([[one.prediction, one.true_value] for one in texts]).T
        found = {
            "error": mean_absolute_error(said, truth),
            "constant_error": (truth - torch.tensor(learned).median()).abs().mean(),
        }
    elif model.kind == "labels":
        truth = torch.tensor([[name in one.true_labels for name in labels] for one in texts])
        said = torch.tensor([one.log_odds for one in texts]) > 0
        pairs = said.long(), truth.long(), len(labels)
        found = {
            "accuracy": multilabel_exact_match(*pairs),
            "micro_f1": multilabel_f1_score(*pairs, average="micro"),
        }
    else:
        classes = [(np.argmax(one.log_odds), labels.index(one.true_label)) for one in texts]
        said, truth = torch.tensor(classes).T
        found = {
            "accuracy": multiclass_accuracy(said, truth, len(labels), "micro"),
            "majority_share": truth.bincount().max().double() / len(truth),
        }
    return {**{f"test/{name}": one.item() for name, one in found.items()}, "test/n": len(texts)}
