"""`--config audit` for a text model: nominate phrases on some texts, and try them on others."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from attriscope.callbacks.text_audit import ExplainSome, TryPhrases
from attriscope.datamodules.jobs import Jobs
from attriscope.datamodules.text.corpus import TextPredictionData
from attriscope.errors import InputError
from attriscope.files import digest
from attriscope.lightning_modules.text.access import model_input
from attriscope.lightning_modules.text.model import TextModel
from attriscope.runs.folder import RunFolder
from attriscope.runs.start import start_run
from attriscope.settings import Settings
from attriscope.settings.text_explaining import Side
from attriscope.tasks.text_evaluation import TextStudy, explainer, make_manifest, make_plan, prepare
from attriscope.trainers import predict
from attriscope.xai.samples import TextSample
from attriscope.xai.seeds import derive_seed
from attriscope.xai.text.audit.nominating import Attributed, Pull, nominate
from attriscope.xai.text.audit.phrases import Wording
from attriscope.xai.text.audit.trials import Bench, Heard

FEWEST_TEXTS = 4


def evaluate(settings: Settings) -> RunFolder:
    if settings.segments.side == "both":
        raise InputError("--segments.side", "an audit changes one text", "Give first or second")
    study = prepare(settings)
    if len(study.selection.indices) < FEWEST_TEXTS:
        cause = f"an audit looks across texts, and {len(study.selection.indices)} are too few"
        raise InputError(study.selection.name, cause, "Give some hundreds, or leave out --config")
    if settings.methods is None:
        asked = replace(settings, methods=[nominating_method(study.module)])
        asked.objects = settings.objects
        study.plan = make_plan(study.selection, study.module, asked)
        study.manifest = make_manifest(
            settings, study.selection, study.module, study.plan, study.segments
        )
    if all(method.control for method in study.plan.methods):
        raise InputError("--methods", "an audit needs a method to nominate phrases", "Leave it out")
    if len(study.selection.indices) > settings.phrases.nominating:
        study.manifest.notes.append(
            "Only the nominating texts, and those that the model gets wrong, are explained."
        )
    run = start_run(settings, study.manifest)
    audit(run, study, settings)
    return run


def nominating_method(model: TextModel) -> str:
    """The cheapest that scores words: many texts make up for each one's noise."""
    return "presence_1" if "gates" in model.capabilities else "surrogate_32"


def audit(run: RunFolder, study: TextStudy, settings: Settings) -> None:
    """Fill the run's samples and phrases."""
    corpus, indices, model = study.selection.corpus, study.selection.indices, study.module
    ids = sorted((corpus.ids[one] for one in indices), key=partial(derive_seed, settings.seed))
    side = study.segments.side
    wordings = {
        (one := corpus[index]).id: one.question if side == "first" else one.text
        for index in indices
    }
    firsts = {wordings[name]: name for name in reversed(ids)}  # A context has many questions.
    distinct = [name for name in ids if firsts[wordings[name]] == name]
    nominators = set(distinct[: min(settings.phrases.nominating, len(distinct) // 2)])
    explained = ids if len(ids) <= settings.phrases.nominating else nominators
    texts = ExplainSome(explainer(run, study, settings, by_word=True), set(explained))
    predict(model, TextPredictionData(corpus, indices, run.samples), [texts], settings)

    method = next(one.name for one in study.plan.methods if not one.control)
    attributed, heard = _read(run, nominators, method, model, study.classes)
    if not heard:
        return
    cues = nominate(attributed, settings.phrases.candidates)
    jobs = {digest(len(ids), cue.written, cue.pull): cue for cue in cues}
    ask = partial(_log_odds, model, side)
    bench = Bench(heard, ask, model.kind, settings.phrases.trials, settings.seed)
    predict(model, Jobs(jobs, run.phrases), [TryPhrases(run.phrases, bench, len(ids))], settings)


def _log_odds(model: TextModel, side: Side, pairs: list[tuple[str, str]]) -> np.ndarray:
    return model.answer([model_input(text, other, side) for text, other in pairs]).log_odds


def _read(
    run: RunFolder,
    nominators: Collection[str],
    method: str,
    model: TextModel,
    classes: Mapping[str, int],
) -> tuple[list[Attributed], list[Heard]]:
    """A text that repeats a nominating one tests nothing, and a repeat nominates only once."""
    attributed, heard = {}, []
    for sample in run.samples:
        if sample.skipped:
            continue
        if sample.id in nominators and method in sample.scores:
            attributed[sample.text] = _attributed(sample, method, model)
        else:
            heard.append(_heard(sample, model, classes))
    return [*attributed.values()], [one for one in heard if one.wording.text not in attributed]


def _attributed(sample: TextSample, method: str, model: TextModel) -> Attributed:
    by_segment = {"spans": sample.spans, "scores": sample.scores[method]}
    pieces, wording = sample.words.get(method) or by_segment, Wording(sample.text)
    output = model.labels.index(sample.label)
    against: Pull | None = Pull(output, -1)
    if model.kind == "classes":
        against = Pull(1 - output) if len(model.labels) == 2 else None
    return Attributed(
        wording, wording.shared_out(pieces["spans"], pieces["scores"]), Pull(output), against
    )


def _heard(sample: TextSample, model: TextModel, classes: Mapping[str, int]) -> Heard:
    truth = None
    if model.kind != "score" and any(one[:2] == ("model", "accuracy") for one in sample.records):
        names = sample.true_labels if model.kind == "labels" else [sample.true_label]
        truth = [classes[name] for name in names or []]
    log_odds = np.array(sample.log_odds)
    return Heard(sample.id, Wording(sample.text), sample.question, log_odds, truth)
