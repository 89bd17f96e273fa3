"""`evaluate` for a text model: choose the texts, explain them, score the explanations."""

from attriscope.callbacks.texts import MODEL_METRICS, ExplainTexts
from attriscope.datamodules.text.corpus import TextPredictionData, one_text, open_corpus
from attriscope.datamodules.text.examples import ANSWERABILITY
from attriscope.errors import InputError
from attriscope.lightning_modules.text.access import require_question
from attriscope.lightning_modules.text.base import TextModule
from attriscope.lightning_modules.text.labels import require_label
from attriscope.lightning_modules.text.loading import load_text_module
from attriscope.lightning_modules.text.question_answering import QuestionAnsweringModule
from attriscope.report.text.shading import print_text
from attriscope.runs.folder import Manifest, RunFolder
from attriscope.runs.start import is_main_process, start_run
from attriscope.settings import Settings
from attriscope.tasks.text_selection import Selection
from attriscope.trainers import predict
from attriscope.xai.plan import Plan
from attriscope.xai.text.catalogue import TEXT
from attriscope.xai.text.segments import splitter_name, splitter_note

DEFAULT_METHODS = ["gutek", "adaptive"]


def evaluate(settings: Settings) -> RunFolder:
    selection = _open(settings)
    selection.require_usable()
    module = load_text_module(str(settings.ckpt), settings.classifier)
    _suit_model(selection, module, settings)
    plan = _plan(selection, settings)
    _check_settings(settings, module, plan)
    classes = selection.classes(module.labels)

    selection.keep_long(settings.segments.at_least, settings.segments.unit)
    if settings.limit is not None:
        selection.sample(settings.limit, settings.seed, plan.needs("answers"))
    run = start_run(settings, _manifest(settings, selection, module, plan))
    explanations = ExplainTexts(run.samples, plan, settings.segments, settings.seed, classes)
    data = TextPredictionData(selection.corpus, selection.indices, finished=run.samples)
    predict(module, data, [explanations], settings)
    if settings.text is not None and is_main_process():
        print_text(run)
    return run


def _open(settings: Settings) -> Selection:
    if settings.text is None:
        return Selection(open_corpus(settings.data, settings.corpus), settings.data or "the texts")
    if settings.data is not None:
        raise InputError("--text", "--data is given too", "Give only one of them")
    return Selection(one_text(settings.text, settings.question or ""), "--text")


def _suit_model(selection: Selection, module: TextModule, settings: Settings) -> None:
    """Keep the texts that this model can take and has not learnt by heart."""
    require_question(module, str(settings.ckpt), selection.has("question"))
    if settings.text is not None:
        return
    if settings.data is None:
        selection.keep_built_in(with_questions=module.labels == ANSWERABILITY)
    if not settings.include_trained:
        selection.keep_unseen(module.trained_on)


def _plan(selection: Selection, settings: Settings) -> Plan:
    in_data = {"questions": "question", "answers": "answer_starts"}
    offers = ["gradients", "attention", *(one for one in in_data if selection.has(in_data[one]))]
    methods, metrics = settings.choices()
    if settings.text is not None and not metrics:  # Scores of one text would tell nothing.
        return Plan.of(TEXT, DEFAULT_METHODS if methods is None else methods, [], offers)
    if methods == [] or (metrics is None and "answers" in offers):
        metrics = [] if methods == [] else ["quackie"]
    return Plan.of(TEXT, methods, metrics, offers)


def _check_settings(settings: Settings, module: TextModule, plan: Plan) -> None:
    if settings.segments.label is not None:
        require_label(module.labels, settings.segments.label)
    if settings.segments.zoom and not any(method.zooms for method in plan.methods):
        raise InputError("--segments.zoom", "only `adaptive` zooms", "Add it to --methods")


def _manifest(settings: Settings, selection: Selection, module: TextModule, plan: Plan) -> Manifest:
    unit = settings.segments.unit
    splitter = splitter_name(unit)
    is_qa = isinstance(module, QuestionAnsweringModule)
    manifest = Manifest(
        task="text",
        command="evaluate",
        data=settings.data or ("built-in texts" if settings.text is None else "one text"),
        notes=[
            *selection.corpus.notes,
            *selection.notes,
            splitter_note(unit),
        ],
        facts={"segments/splitter": splitter, "model/kind": "QA" if is_qa else "Classif"},
        skipped_inputs=selection.corpus.skipped_inputs,
        planned=len(selection.indices),
        **plan.described(),
    )
    manifest.identity["splitter"] = splitter
    manifest.metrics |= MODEL_METRICS
    return manifest
