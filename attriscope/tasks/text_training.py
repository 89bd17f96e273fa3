"""`train` for texts: fine-tune a classifier, then measure it on the held-out texts."""

from dataclasses import replace

import torch
from torchmetrics.functional import mean_absolute_error
from torchmetrics.functional.classification import (
    multiclass_accuracy,
    multilabel_exact_match,
    multilabel_f1_score,
)

from attriscope.callbacks.texts import ExplainTexts
from attriscope.datamodules.text.corpus import TextPredictionData, open_corpus
from attriscope.datamodules.text.labelled import split_labelled
from attriscope.datamodules.text.training import WINDOW_NOTE, LabelledWindows, TextTraining
from attriscope.lightning_modules.text.fine_tuning import FineTuningModule
from attriscope.lightning_modules.text.labels import match_labels
from attriscope.lightning_modules.text.model import TextModel
from attriscope.lightning_modules.text.truth import model_metrics
from attriscope.lightning_modules.trained_on import TrainedOn
from attriscope.runs.folder import Manifest, RunFolder
from attriscope.runs.format_1 import format_1_identity
from attriscope.runs.start import is_main_process, start_run
from attriscope.settings import Settings
from attriscope.tasks.text_selection import data_identity
from attriscope.trainers import fit, predict
from attriscope.xai.plan import Plan
from attriscope.xai.text.catalogue import TEXT


def train(settings: Settings) -> RunFolder:
    source = settings.data if settings.objects.data is None else settings.objects.data
    reading = settings.corpus
    if format_1_identity(settings):  # It began when every label was a class.
        reading = replace(reading, label_kind="class", missing_labels=[])
    corpus = open_corpus(source, reading, for_training=True)
    data = settings.data or "the built-in reviews"
    split = split_labelled(corpus, data, settings.corpus.held_out, settings.seed, settings.limit)
    torch.manual_seed(settings.seed)
    labels = corpus.column("label")
    scores = [float(labels[index]) for index in split.train] if split.kind == "number" else []
    module = FineTuningModule(
        split.labels, settings.classifier, settings.optimiser.learning_rate, split.kind, scores
    )
    windows = LabelledWindows(corpus, split, module.windower, settings.seed)
    windows.check_questions()
    manifest = Manifest(
        "text",
        "train",
        model=settings.classifier.encoder,
        data=data,
        identity=data_identity(corpus, settings.data),
        metrics=model_metrics(module),
        notes=[*corpus.notes, *split.notes, WINDOW_NOTE.format(module.max_tokens)],
        skipped_inputs=corpus.skipped_inputs,
    )
    run = start_run(settings, manifest)

    batches = TextTraining(windows, settings.optimiser.batch_size, settings.trainer.workers)
    trained_on = TrainedOn.of(corpus.fingerprints[index] for index in split.train)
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
            manifest.facts |= _held_out_scores(run, module, scores)
            run.write_manifest(manifest)
    return run


def _held_out_scores(run: RunFolder, model: TextModel, learned: list[float]) -> dict[str, float]:
    """For classes and scores, beside what a model that never reads the text would get."""
    texts = [sample for sample in run.samples if not sample.skipped]
    if not texts:
        return {"test/n": 0}
    labels = model.labels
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
        keys = "predicted_label", "true_label"
        said, truth = torch.tensor(
            [[labels.index(getattr(one, key)) for one in texts] for key in keys]
        )
        found = {
            "accuracy": multiclass_accuracy(said, truth, len(labels), "micro"),
            "majority_share": truth.bincount().max().double() / len(truth),
        }
    return {**{f"test/{name}": one.item() for name, one in found.items()}, "test/n": len(texts)}
