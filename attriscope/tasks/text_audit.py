"""`--config audit` for a text model: check it, select candidate phrases, and run the tests."""

import sys
from collections.abc import Callable, Sequence
from functools import partial

from attriscope.callbacks.text_audit import AuditSamples, empty_runner, load_texts
from attriscope.datamodules.text.examples import TextExample
from attriscope.errors import InputError
from attriscope.importing import code_digest
from attriscope.launchers import is_main_process
from attriscope.lightning_modules.text.model import TextModel
from attriscope.lightning_modules.text.prediction import Predictor
from attriscope.runs.folder import RunFolder
from attriscope.settings import Settings
from attriscope.tasks.auditing import begin_audit, run_audit
from attriscope.tasks.text_evaluation import TextStudy, prepare, start_text_run
from attriscope.xai.audit.choosing import Chosen, choose_tests
from attriscope.xai.audit.runner import Runner
from attriscope.xai.audit.test import Item, Test
from attriscope.xai.audit.text.catalogue import TESTS
from attriscope.xai.audit.text.groups import nominating_half
from attriscope.xai.audit.text.nominating import attributed, nominate
from attriscope.xai.audit.text.suite import Suite
from attriscope.xai.audit.text.trials import TextTrials

FEWEST_TEXTS, FEWEST_INPUTS = 4, 50
# The most of --budget that goes to predictions, and of what is left, to explanations.
FOR_PREDICTIONS, FOR_EXPLANATIONS = 1 / 4, 1 / 6


def evaluate(settings: Settings) -> RunFolder:
    if settings.segments.side == "both":
        raise InputError("--segments.side", "an audit changes one text", "Give first or second")
    chosen = choose_tests(settings.with_functions(settings.tests), TESTS)
    if settings.budget is not None:
        if settings.budget < FEWEST_INPUTS:
            cause = f"{settings.budget} inputs do not even check the model"
            raise InputError("--budget", cause, "Give some thousands")
        affordable = int(FOR_PREDICTIONS * settings.budget)
        settings.limit = min(settings.limit or affordable, affordable)
    study = prepare(settings, lambda model: [nominating_method(model)])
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
    audit(run, study, settings, chosen, sent=study.module.inputs_sent)
    if is_main_process() and (notes := study.module.usage_notes()):
        manifest = run.manifest()
        manifest.notes += notes
        run.write_manifest(manifest)
    return run


def nominating_method(model: TextModel) -> str:
    """The cheapest that scores words: many texts make up for each one's noise."""
    return "presence_1" if "gates" in model.capabilities else "surrogate_32"


def _announcement(study: TextStudy, settings: Settings, chosen: Chosen) -> str:
    texts, phrases = len(study.selection.indices), settings.phrases
    if settings.budget is not None:
        return f"The model will be sent at most {settings.budget:,} inputs, for {texts:,} texts."
    explaining = min(texts, phrases.nominating) * (
        2 if "gates" in study.module.capabilities else 32
    )
    trials = (2 * phrases.candidates + 2 * len(chosen.own)) * min(texts // 2, phrases.trials)
    about = round(texts + explaining + trials, -2)
    return f"The model will be sent about {about:,} inputs. --budget sets a limit."


def audit(
    run: RunFolder, study: TextStudy, settings: Settings, chosen: Chosen, sent: int = 0
) -> None:
    """Fill the run's samples and its audit. The model has been `sent` so many inputs already."""
    run_audit(study.module, run, settings, partial(_conduct, run, study, settings, chosen, sent))


def _conduct(
    run: RunFolder,
    study: TextStudy,
    settings: Settings,
    chosen: Chosen,
    sent: int,
    make: Callable[..., Runner],
) -> None:
    model, side = study.module, 0 if study.segments.side == "first" else -1
    examples = [study.selection.corpus[index] for index in study.selection.indices]
    runner = empty_runner(model, partial(make, most=settings.phrases.trials))
    runner.spend(sent)
    predictor = Predictor(study.segments, settings.seed, study.classes, True, False)
    samples = AuditSamples(runner, model, run.samples, predictor)
    usable = samples.predict(examples)
    trials = load_texts(runner, model, usable, study.classes, chosen.own, side)
    trials.check(runner)
    nominating = nominating_half(runner.items, settings.seed)
    trials.nominating = {one.id for one in nominating}
    tests = [one.test for one in runner.audit.outcomes.values() if one.test.control]  # Resumed.
    if not tests:
        suite = Suite(trials.outputs, side, trials.classes(runner.items))
        tests = [test for name in chosen.own for test in suite.own(name)]
        if "phrase" in chosen.ours:
            tests += _phrase_tests(samples, study, settings, trials, suite, usable, nominating)
    runner.run(tests)


def _phrase_tests(
    samples: AuditSamples,
    study: TextStudy,
    settings: Settings,
    trials: TextTrials,
    suite: Suite,
    examples: Sequence[TextExample],
    nominating: Sequence[Item],
) -> list[Test]:
    by_id = {one.id: one for one in examples}
    chosen = list({one.group: one.id for one in nominating}.values())[: settings.phrases.nominating]
    allowance = FOR_EXPLANATIONS * samples.runner.room()
    samples.explain([by_id[name] for name in chosen], study.plan, allowance)
    method = next((one.name for one in study.plan.methods if not one.control), "")
    explained = [one for one in map(samples.store.read, chosen) if method in one.scores]
    texts = [attributed(one, method, trials.outputs) for one in explained]
    return [
        test for cue in nominate(texts, settings.phrases.candidates) for test in suite.phrase(cue)
    ]
