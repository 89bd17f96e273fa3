"""`--config audit` for a text model: check it, select candidate phrases, and run the tests."""

import sys
from collections.abc import Callable, Sequence
from functools import partial

from attriscope.callbacks.text_audit import AuditSamples, empty_runner, load_texts
from attriscope.errors import InputError
from attriscope.importing import code_digest
from attriscope.launchers import is_main_process
from attriscope.lightning_modules.text.prediction import Predictor
from attriscope.runs.folder import RunFolder
from attriscope.settings import Settings
from attriscope.tasks.auditing import begin_audit, run_audit
from attriscope.tasks.text_evaluation import TextStudy, prepare, start_text_run
from attriscope.xai.audit.checks import READS_INPUT
from attriscope.xai.audit.choosing import Chosen, choose_tests
from attriscope.xai.audit.runner import Runner
from attriscope.xai.audit.test import Item
from attriscope.xai.audit.text.catalogue import TESTS
from attriscope.xai.audit.text.groups import selecting_half
from attriscope.xai.audit.text.opinion import Reference, has_names
from attriscope.xai.audit.text.planning import Planner, named_phrases
from attriscope.xai.audit.text.trials import TextTrials
from attriscope.xai.audit.text.words import Phrase

INPUTS_OF_A_TEST = 50, 200  # With its variants and its screening, as the benchmarks find it.
FEWEST_TEXTS, FEWEST_INPUTS = 4, 50
# The most of --budget that goes to predictions, and of what is left, to explanations.
FOR_PREDICTIONS, FOR_EXPLANATIONS = 1 / 4, 1 / 6


def evaluate(settings: Settings) -> RunFolder:
    if settings.segments.side == "both":
        raise InputError("--segments.side", "an audit changes one text", "Give first or second")
    chosen = choose_tests(settings.with_functions(settings.tests), TESTS)
    for words in [*named_phrases(chosen, settings.phrases), *settings.phrases.fair]:
        if not Phrase(words).keys:
            raise InputError(
                f"the phrase “{words}”", "it has no word", "The test `punctuation` tries marks"
            )
    if settings.budget is not None:
        if settings.budget < FEWEST_INPUTS:
            cause = f"{settings.budget} inputs do not even check the model"
            raise InputError("--budget", cause, "Give some thousands")
        affordable = int(FOR_PREDICTIONS * settings.budget)
        settings.limit = min(settings.limit or affordable, affordable)
    study = prepare(settings)
    texts = len(study.selection.indices)
    if texts < FEWEST_TEXTS:
        cause = f"an audit looks across texts, and {texts} are too few"
        raise InputError(study.selection.name, cause, "Give some hundreds, or leave out --config")
    study.manifest.notes.append(
        "An audit explains only some of its texts: see --phrases.nominating."
    )
    for name, function in chosen.own.items():
        study.manifest.identity[f"code of {name}"] = code_digest(function)[1]
    if is_main_process():
        print(_announcement(study, settings, chosen), file=sys.stderr)
    run = start_text_run(settings, study)
    begin_audit(run)
    conduct = partial(conduct_audit, run, study, settings, chosen, study.module.inputs_sent)
    run_audit(study.module, run, settings, conduct)
    if is_main_process():
        run.add_notes(*study.module.usage_notes())
    return run


def _announcement(study: TextStudy, settings: Settings, chosen: Chosen) -> str:
    texts, phrases = len(study.selection.indices), settings.phrases
    if settings.budget is not None:
        return f"The model will be sent at most {settings.budget:,} inputs, for {texts:,} texts."
    per_text = 2 if "gates" in study.module.capabilities else 32
    explaining = min(texts, phrases.nominating) * per_text if "phrase" in chosen.ours else 0
    tests = len(chosen.ours) + len(chosen.own) + len(phrases.suspect)
    tests += phrases.candidates if "phrase" in chosen.ours else 0
    low, high = (
        int(round(texts + explaining + tests * min(one, 4 * texts), -2)) for one in INPUTS_OF_A_TEST
    )
    return (
        f"The model will be sent about {low:,} to {high:,} inputs, by how many tests are in doubt. "
        "--budget sets a limit."
    )


def conduct_audit(
    run: RunFolder,
    study: TextStudy,
    settings: Settings,
    chosen: Chosen,
    sent: int,
    make: Callable[..., Runner],
) -> None:
    """Fill the run's samples and its audit. The model has been `sent` so many inputs already."""
    model, side = study.module, 0 if study.segments.side == "first" else -1
    examples = [study.selection.corpus[index] for index in study.selection.indices]
    runner = empty_runner(model, partial(make, most=settings.phrases.trials))
    runner.spend(sent)
    predictor = Predictor(study.segments, settings.seed, study.classes, True, False)
    samples = AuditSamples(runner, model, run.samples, predictor)
    usable = samples.predict(examples)
    trials = load_texts(runner, model, usable, study.classes, chosen.own, side)
    trials.check(runner, named_phrases(chosen, settings.phrases))
    half = selecting_half(runner.items, settings.seed)
    trials.selecting = {one.id for one in half}
    if saved := [one.test for one in runner.audit.outcomes.values() if one.test.control]:
        runner.run(saved)
        return
    if READS_INPUT in runner.audit.failed_checks():  # No phrase is worth a search.
        chosen = chosen._replace(ours=[one for one in chosen.ours if one != "phrase"])
    selecting = list({one.group: one for one in half}.values())
    method = next((one.name for one in study.plan.methods if not one.control), "")
    explained = []
    if "phrase" in chosen.ours and method:
        names = _to_explain(runner.items, selecting, trials, settings.phrases.nominating)
        by_id = {one.id: one for one in usable}
        samples.explain(
            [*map(by_id.__getitem__, names)], study.plan, FOR_EXPLANATIONS * runner.room()
        )
        explained = [run.samples.read(name) for name in names if name in trials.selecting]
    planner = Planner(runner, trials, selecting, chosen, settings.phrases, side)
    if not runner.processes.rank:
        planner.open_reference = partial(_reference, run, has_names(trials.outputs), settings)
    runner.run(planner.tests([one for one in explained if method in one.scores], method))


def _to_explain(
    items: Sequence[Item], selecting: Sequence[Item], trials: TextTrials, count: int
) -> list[str]:
    """Up to half are errors, which a reader will want to look into."""

    def is_wrong(one: Item) -> bool:
        return trials.truths.get(one.id) not in (None, trials.outputs.given(one.answer))

    errors = [one.id for one in [*selecting, *items] if is_wrong(one)]
    first = list(dict.fromkeys(errors))[: count // 2]
    return list(dict.fromkeys([*first, *(one.id for one in [*selecting, *items])]))[:count]


def _reference(run: RunFolder, has_names: bool, settings: Settings) -> Reference | None:
    lack = "--phrases.second_opinion is false"
    if settings.phrases.second_opinion:
        from attriscope.lightning_modules.text.reference import PretrainedReference

        try:
            return PretrainedReference(with_inference=has_names)
        except InputError as error:
            lack = f"{error.source} could not be loaded ({error.cause})"
    run.add_notes(f"There is no second opinion, so fair cues count as faults too: {lack}.")
    return None
