"""`evaluate` for a text model: choose the texts, explain them, score the explanations."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from attriscope.analysis.formatting import counted, printable
from attriscope.callbacks.texts import ExplainTexts
from attriscope.datamodules.text.corpus import TextPredictionData, one_text, open_corpus
from attriscope.datamodules.text.examples import ANSWERABILITY
from attriscope.errors import InputError
from attriscope.files import digest
from attriscope.launchers import is_main_process
from attriscope.lightning_modules.text.access import require_suitable
from attriscope.lightning_modules.text.base import FunctionModule, TextModule
from attriscope.lightning_modules.text.labels import require_label
from attriscope.lightning_modules.text.loading import open_model
from attriscope.lightning_modules.text.model import TextModel, as_input
from attriscope.lightning_modules.text.retries import GAVE_UP, TRIES, answer_with_retries
from attriscope.lightning_modules.text.truth import model_metrics
from attriscope.report.text.shading import print_text
from attriscope.runs.folder import Manifest, RunFolder
from attriscope.runs.identity import weights_digest
from attriscope.runs.start import as_begun, start_run
from attriscope.settings import Settings
from attriscope.settings.text_explaining import SegmentSettings
from attriscope.tasks.replaying import replayed_texts
from attriscope.tasks.text_selection import Selection, data_identity
from attriscope.trainers import predict
from attriscope.xai.case import SkipSample
from attriscope.xai.plan import Plan
from attriscope.xai.samples import TextSample
from attriscope.xai.score import Sample
from attriscope.xai.text.catalogue import TEXT
from attriscope.xai.text.segments import splitter_name, splitter_note

IN_DATA = {"questions": "is_question", "answers": "answer_starts", "rationales": "rationale"}
ASKED_AT_ONCE = 64
SURE = 9.0  # Past these log-odds, a float32 probability has too few digits to compare.


@dataclass
class TextStudy:
    """All that a run over texts needs, checked before anything is written."""

    module: TextModule
    selection: Selection
    segments: SegmentSettings
    classes: dict[str, int]  # The model's class for each label of the data.
    plan: Plan
    manifest: Manifest


def evaluate(settings: Settings) -> RunFolder:
    if settings.tests or settings.budget:
        flag = "--tests" if settings.tests else "--budget"
        raise InputError(flag, "only an audit of a text model heeds it", "Add --config audit")
    study = prepare(settings)
    run = start_text_run(settings, study)
    data = TextPredictionData(study.selection.corpus, study.selection.indices, run.samples)
    explain = ExplainTexts(run.samples, study.plan, study.segments, settings.seed, study.classes)
    predict(study.module, data, [explain], settings)
    if is_main_process():
        _record_usage(run, study.module, settings)
        if settings.text is not None:
            print_text(run)
    return run


def prepare(settings: Settings) -> TextStudy:
    """Model, texts and plan."""
    selection = open_texts(settings)
    module = open_module(settings, selection)
    segments = _segments(settings)
    suit_model(selection, module, settings)
    plan = make_plan(selection, module, settings)
    classes = selection.classes(module)
    selection.keep_long(segments)
    if settings.baseline:
        selection.indices = replayed_texts(selection.corpus, selection.indices, settings.baseline)
    elif settings.limit is not None:
        selection.sample(settings.limit, settings.seed, plan.needs("answers"))
    manifest = make_manifest(settings, selection, module, plan, segments)
    return TextStudy(module, selection, segments, classes, plan, manifest)


def start_text_run(settings: Settings, study: TextStudy) -> RunFolder:
    """A model that the user's code made must repeat the answers that the folder holds.

    A black box has no weights to hash, and a network's do not tell its active adapter or its hooks.
    """
    is_black_box = isinstance(study.module, FunctionModule)
    is_exact = is_black_box or settings.trainer.precision == "32-true"
    asks = settings.objects.model is not None and is_exact
    run = start_run(settings, study.manifest, partial(_ask_again, study) if asks else None)
    if _is_one_process(settings):
        for sample in run.samples.readable():
            if sample.skipped.endswith(GAVE_UP):  # The model may have been mended, or be back.
                run.samples.remove(sample.id)
    return run


def _is_one_process(settings: Settings) -> bool:
    return settings.trainer.devices == 1 and settings.trainer.nodes == 1


def _record_usage(run: RunFolder, model: TextModel, settings: Settings) -> None:
    """What this command sent the model, and how often that failed."""
    manifest = run.manifest()
    notes = model.usage_notes()
    retried = f"An input is tried {TRIES} times, and then its text is skipped."
    if model.errors:
        notes.append(f"The model raised an error in {counted(model.errors, 'call')}. {retried}")
        print(f"The model's first error was {printable(model.first_error)}", file=sys.stderr)
    if model.missing_answers:
        missing = f"{model.missing_answers:,} of {model.inputs_sent:,} inputs"
        notes.append(f"The model had no usable answer for {missing}. {retried}")
    if _is_one_process(settings):
        manifest.facts["model/inputs"] = model.inputs_sent
    elif notes:
        notes.append("Those counts are the first process's.")
    manifest.notes += notes
    run.write_manifest(manifest)


def _ask_again(
    study: TextStudy, samples: Iterator[Sample]
) -> Iterator[tuple[str, ArrayLike, ArrayLike]]:
    corpus = study.selection.corpus
    places = {name: place for place, name in enumerate(corpus.ids)}
    while batch := list(islice(samples, ASKED_AT_ONCE)):
        texts = [corpus[places[sample.id]] for sample in batch]
        try:
            now = answer_with_retries(
                study.module, [as_input(one.text, one.question) for one in texts]
            )
        except SkipSample as reason:
            cause = f"its finished texts cannot be checked against this model: {reason}"
            raise InputError("--out", cause, "Try again, or give another --out") from reason
        for sample, outputs, log_odds in zip(batch, *now, strict=True):
            assert isinstance(sample, TextSample)
            saved = np.array(sample.outputs), np.clip(sample.log_odds, -SURE, SURE)
            yield sample.id, saved, (outputs, log_odds.clip(-SURE, SURE))


def open_texts(settings: Settings) -> Selection:
    if settings.text is not None and settings.data is not None:
        raise InputError("--text", "--data is given too", "Give only one of them")
    if settings.text is not None:
        return Selection(one_text(settings.text, settings.question or ""), "--text")
    data = settings.data if settings.objects.data is None else settings.objects.data
    selection = Selection(open_corpus(data, settings.corpus), settings.data or "the texts")
    selection.require_usable()
    return selection


def open_module(settings: Settings, selection: Selection) -> TextModule:
    model = settings.ckpt if settings.objects.model is None else settings.objects.model
    is_built_in = settings.data is None and settings.text is None
    first = partial(selection.first_inputs, paired=not is_built_in)
    labels = set(selection.corpus.column("label")) - {""}
    return cast(TextModule, open_model(model, settings.classifier, first, labels, FunctionModule))


def suit_model(selection: Selection, module: TextModule, settings: Settings) -> None:
    """Keep the texts that this model can take and has not learnt by heart."""
    if settings.text is None and settings.data is None:
        selection.keep_built_in(with_questions=module.labels == ANSWERABILITY)
    if module.kind == "classes":
        selection.corpus = selection.corpus.with_classes(module.labels)
    has_pairs = selection.has("question")
    require_suitable(module, str(settings.ckpt), has_pairs)
    if settings.segments.side != "second" and not has_pairs:
        raise InputError("--segments.side", "the texts are no pairs", "Give --corpus.pair_column")
    if settings.segments.label is not None:
        require_label(module.labels, settings.segments.label)
    if settings.text is None and not settings.include_trained:
        selection.keep_unseen(module.trained_on)


def selecting_method(model: TextModel) -> str:
    """An audit's default, the cheapest that scores words: many texts make up for its noise."""
    return "presence_1" if "gates" in model.capabilities else "surrogate_32"


def make_plan(selection: Selection, module: TextModule, settings: Settings) -> Plan:
    (methods, metrics), catalogue = settings.choices(), as_begun(TEXT, settings)
    if methods is None and settings.experiment == "audit":
        methods = [selecting_method(module)]
    if methods == []:
        return Plan.of(TEXT, [], [], ())
    in_data = [one for one, field in IN_DATA.items() if selection.has(field)]
    # Answers and rationales lie in the second text.
    capabilities = [*module.capabilities, *(in_data if settings.segments.side != "first" else ())]
    if settings.text is not None and not metrics:  # Scores of one text would tell nothing.
        plan = Plan.of(catalogue, methods, [], capabilities)
        if methods is None:
            plan.methods = [one for one in plan.methods if not one.control]
    else:
        by_answers = metrics is None and "answers" in capabilities
        plan = Plan.of(catalogue, methods, ["quackie"] if by_answers else metrics, capabilities)
    zooms = settings.segments.zoom or settings.segments.zoom_at is not None
    if zooms and not any(method.zooms for method in plan.methods):
        raise InputError("--segments.zoom", "only `adaptive` zooms", "Add it to --methods")
    return plan


def make_manifest(
    settings: Settings,
    selection: Selection,
    module: TextModule,
    plan: Plan,
    segments: SegmentSettings,
) -> Manifest:
    by = segments.unit, segments.splitter or "sentencex"
    manifest = Manifest(
        task="text",
        command="evaluate",
        data=settings.data or ("built-in texts" if settings.text is None else "one text"),
        notes=[*selection.corpus.notes, *selection.notes, *module.notes, splitter_note(*by)],
        facts={
            "segments/splitter": splitter_name(*by),
            "model/kind": "QA" if module.finds_spans else "Classif",
            "model/outputs": module.kind,
            "model/scale": module.scale,
            "model/labels": module.labels,
        },
        skipped_inputs=selection.corpus.skipped_inputs,
        planned=len(selection.indices),
        **plan.described(),
    )
    if selection.has("spans"):
        manifest.notes.append("Texts that come with spans are cut at those.")
    manifest.metrics |= model_metrics(module)
    manifest.identity |= {
        "splitter": splitter_name(*by),
        **data_identity(selection.corpus, settings.data),
    }
    if not Path(str(settings.ckpt)).is_file():  # A folder may hold only an adapter.
        manifest.identity["weights"] = weights_digest(module)
    if settings.objects.model is not None:
        manifest.identity["model"] = digest(module.labels, module.kind, module.signature())
    earlier = _earlier(settings)
    if earlier and earlier.facts.get("model/scale", "probability") != module.scale:
        cause = "it holds a run that took this model's outputs on another scale"
        raise InputError(str(settings.out), cause, "Give another --out, or delete it")
    return manifest


def _segments(settings: Settings) -> SegmentSettings:
    """A run that began with Punkt goes on with it."""
    earlier = _earlier(settings)
    began_with_punkt = earlier and "Punkt" in earlier.identity.get("splitter", "")
    splitter = settings.segments.splitter or ("punkt" if began_with_punkt else "sentencex")
    return replace(settings.segments, splitter=splitter)


def _earlier(settings: Settings) -> Manifest | None:
    run = RunFolder(settings.out) if settings.out else None
    return run.manifest() if run and run.manifest_path.exists() else None
