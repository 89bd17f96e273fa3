"""`train` for texts: fine-tune a classifier, then measure it on the held-out texts."""

import torch
from torchmetrics.functional.classification import multiclass_accuracy

from attriscope.callbacks.texts import MODEL_METRICS, ExplainTexts
from attriscope.datamodules.text.corpus import TextPredictionData, open_corpus
from attriscope.datamodules.text.labelled import split_labelled
from attriscope.datamodules.text.training import WINDOW_NOTE, LabelledWindows, TextTraining
from attriscope.lightning_modules.text.fine_tuning import FineTuningModule
from attriscope.lightning_modules.text.labels import match_labels
from attriscope.runs.folder import Manifest, RunFolder
from attriscope.runs.start import is_main_process, start_run
from attriscope.settings import Settings
from attriscope.trainers import fit, predict
from attriscope.xai.plan import Plan
from attriscope.xai.text.catalogue import TEXT


def train(settings: Settings) -> RunFolder:
    corpus = open_corpus(settings.data, settings.corpus, for_training=True)
    data = settings.data or "the built-in reviews"
    split = split_labelled(corpus, data, settings.corpus.held_out, settings.seed, settings.limit)
    torch.manual_seed(settings.seed)
    module = FineTuningModule(split.labels, settings.classifier, settings.optimiser.learning_rate)
    windows = LabelledWindows(corpus, split, module.windower, settings.seed)
    windows.check_questions()
    manifest = Manifest(
        "text",
        "train",
        model=settings.classifier.encoder,
        data=data,
        metrics=dict(MODEL_METRICS),
        notes=[*corpus.notes, *split.notes, WINDOW_NOTE.format(module.max_tokens)],
        skipped_inputs=corpus.skipped_inputs,
    )
    run = start_run(settings, manifest)

    batches = TextTraining(windows, settings.optimiser.batch_size, settings.trainer.workers)
    trained_on = {corpus.fingerprints[index] for index in split.train}
    fit(module, batches, settings, run, trained_on=sorted(trained_on))
    if split.test:
        # Saved a text at a time, so that no process counts one twice and a rerun resumes.
        classes = match_labels(split.labels, split.labels)
        predictions = ExplainTexts(
            run.samples, Plan(TEXT), settings.segments, settings.seed, classes
        )
        predict(
            module, TextPredictionData(corpus, split.test, run.samples), [predictions], settings
        )
        if is_main_process():
            manifest.facts |= _held_out_scores(run, split.labels)
            run.write_manifest(manifest)
    return run


def _held_out_scores(run: RunFolder, labels: list[str]) -> dict[str, float]:
    pairs = [
        [labels.index(sample.details[key]) for key in ("predicted_label", "true_label")]
        for sample in run.samples
        if not sample.skipped
    ]
    if not pairs:
        return {"test/n": 0}
    predicted, truth = torch.tensor(pairs).T
    return {
        "test/accuracy": multiclass_accuracy(predicted, truth, len(labels), "micro").item(),
        "test/majority_share": truth.bincount().max().item() / len(truth),
        "test/n": len(truth),
    }
