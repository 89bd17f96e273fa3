"""`evaluate` for a text model: choose the texts, explain them, score the explanations."""

from attriscope.callbacks.text.access import require_question
from attriscope.callbacks.text.choices import choose_method, require_label
from attriscope.callbacks.text.explanations import MODEL_METRICS, TextExplanations
from attriscope.callbacks.text.selection import Selection
from attriscope.datamodules.text.corpus import TextPredictionData, one_text, open_corpus
from attriscope.datamodules.text.examples import ANSWERABILITY
from attriscope.errors import InputError
from attriscope.lightning_modules.text.base import TextModule
from attriscope.lightning_modules.text.loading import load_text_module
from attriscope.lightning_modules.text.question_answering import QuestionAnsweringModule
from attriscope.report.text.shading import print_text
from attriscope.runs.folder import Manifest, RunFolder
from attriscope.runs.start import is_main_process, start_run
from attriscope.settings import Settings
from attriscope.trainers import predict
from attriscope.xai.text.methods.registry import Method
from attriscope.xai.text.metrics.registry import COSTS, GOLD_METRICS, METRIC_INFO, REMOVAL_METRICS
from attriscope.xai.text.segments import splitter_name, splitter_note

DEFAULT_METHODS = ["gutek", "adaptive"]


def evaluate(settings: Settings) -> RunFolder:
    methods = [choose_method(name) for name in dict.fromkeys(settings.methods or [])]
    selection = _open(settings)
    selection.require_usable()
    module = load_text_module(str(settings.ckpt), settings.classifier)
    _suit_model(selection, module, settings)
    if settings.methods is None:
        methods = [choose_method(name) for name in _default_methods(selection, settings)]
    metrics = _metrics(selection, settings) if methods else []
    _check_settings(settings, module, methods)
    classes = selection.classes(module.labels)

    selection.keep_long(settings.segments.at_least, settings.segments.unit)
    if settings.limit is not None:
        selection.sample(settings.limit, settings.seed, not GOLD_METRICS.keys().isdisjoint(metrics))
    run = start_run(settings, _manifest(settings, selection, module, methods, metrics))
    explanations = TextExplanations(
        run.samples, methods, metrics, settings.segments, settings.seed, classes
    )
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


def _default_methods(selection: Selection, settings: Settings) -> list[str]:
    if settings.text is not None and not settings.metrics:
        return DEFAULT_METHODS
    return [*DEFAULT_METHODS, "random", "overlap" if selection.has("question") else "longest"]


def _metrics(selection: Selection, settings: Settings) -> list[str]:
    has_gold = selection.has("answer_starts")
    if settings.metrics is None:
        if settings.text is not None:  # Scores of one text would tell nothing.
            return []
        return list(GOLD_METRICS if has_gold else REMOVAL_METRICS)
    for name in settings.metrics:
        if name not in METRIC_INFO:
            remedy = f"Choose from {', '.join(METRIC_INFO)}"
            raise InputError("--metrics", f"there is no text metric {name!r}", remedy)
        if name in GOLD_METRICS and not has_gold:
            cause = f"{name} needs questions with answers, and there are none"
            remedy = f"Give SQuAD-style data, or --metrics {','.join(REMOVAL_METRICS)}"
            raise InputError(selection.name, cause, remedy)
    return list(dict.fromkeys(settings.metrics))


def _check_settings(settings: Settings, module: TextModule, methods: list[Method]) -> None:
    if settings.segments.label is not None:
        require_label(module.labels, settings.segments.label)
    if settings.segments.zoom and not any(method.zooms for method in methods):
        raise InputError("--segments.zoom", "only `adaptive` zooms", "Add it to --methods")


def _manifest(
    settings: Settings,
    selection: Selection,
    module: TextModule,
    methods: list[Method],
    metrics: list[str],
) -> Manifest:
    unit = settings.segments.unit
    splitter = splitter_name(unit)
    is_qa = isinstance(module, QuestionAnsweringModule)
    return Manifest(
        task="text",
        command="evaluate",
        data=settings.data or ("built-in texts" if settings.text is None else "one text"),
        identity={"splitter": splitter},
        methods={method.name: method.meaning for method in methods},
        controls=[method.name for method in methods if method.family.control],
        metrics={**{name: METRIC_INFO[name] for name in metrics}, **COSTS, **MODEL_METRICS},
        notes=[
            *selection.corpus.notes,
            *selection.notes,
            splitter_note(unit),
        ],
        facts={"segments/splitter": splitter, "model/kind": "QA" if is_qa else "Classif"},
        skipped_inputs=selection.corpus.skipped_inputs,
    )
