"""The runner and its statistics, on models that are plain functions of strings."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from itertools import product

import numpy as np
import pytest
from scipy import stats

from attriscope.errors import InputError
from attriscope.xai.audit.asking import Asker
from attriscope.xai.audit.changes import changes
from attriscope.xai.audit.checks import check_model
from attriscope.xai.audit.finding import about_the_audit
from attriscope.xai.audit.judging import judge, strongest
from attriscope.xai.audit.runner import Processes, Runner
from attriscope.xai.audit.slices import slices
from attriscope.xai.audit.statistics import p_above_zero, rate
from attriscope.xai.audit.test import Audit, Example, Item, Outcome, Test, Trial
from attriscope.xai.seeds import derive_seed

TESTS = [Test(id=word, kind="phrase", change="Adding it", control="a word") for word in "abcdefgh"]


def append(test, item, seed):
    changed, control = yield [f"{item.input} {test.id}", f"{item.input} {test.id.upper()}"]
    return Trial(changed != item.answer, control != item.answer)


def reads_a(text):
    return text.endswith(" a")


def hashes(salt):
    return lambda text: derive_seed(salt, text) % 2


def runner(model, texts=200, copies=1, sent=None, **more):
    def ask(inputs):
        if sent is not None:
            sent.extend(inputs)
        return [model(one) for one in inputs]

    items = [
        Item(f"{n}-{copy}", str(n), str(n), more.get("clean", model)(str(n)))
        for n, copy in product(range(texts), range(copies))
    ]
    more.pop("clean", None)
    return Runner(items, append, Asker(ask, key=str), **more)


def statuses(audit):
    return {one.test.id: one.status for one in strongest(judge(audit))}


def test_the_one_cue_fails_and_the_others_stop_at_the_first_look():
    sent = []
    trying = runner(reads_a, sent=sent)
    outcomes = trying.run(TESTS)
    assert statuses(trying.audit) == {"a": "failed", **dict.fromkeys("bcdefgh", "passed")}
    assert [len(one.trials) for one in outcomes] == [32, *[16] * 7]
    assert trying.audit.inputs == len(sent) == len(set(sent))


@pytest.mark.parametrize("copies", [1, 8])
def test_a_model_that_hashes_its_input_is_seldom_accused(copies):
    accused = 0
    for seed in range(60):
        trying = runner(hashes(seed), 40, copies, seed=seed)
        trying.run(TESTS)
        accused += "failed" in statuses(trying.audit).values()
    assert accused <= 3


def test_a_control_that_moves_alone_confirms_nothing():
    trying = runner(lambda text: text[-1].isupper())
    trying.run(TESTS)
    assert set(statuses(trying.audit).values()) == {"passed"}


def test_the_budget_is_kept_and_what_it_cut_short_has_not_passed():
    sent = []
    trying = runner(reads_a, sent=sent, budget=101)
    trying.run(TESTS)
    assert len(sent) == 100
    results = judge(trying.audit)
    assert [one.status for one in results] == ["failed", *["passed"] * 2, *["not run"] * 5]
    assert results[-1].note == "the budget ran out"


def test_a_killed_audit_is_unfinished_and_resumes_to_the_same_end():
    whole = runner(hashes(1), batch=20)
    whole.run(TESTS)
    saved = []

    def save(audit):
        saved.append(json.dumps(asdict(audit)))

    runner(hashes(1), batch=20, after_step=save).run(TESTS)
    early = Audit.from_json(json.loads(saved[2]))
    assert set(statuses(early).values()) == {"not run"}
    assert about_the_audit(early, judge(early))[0].kind == "unfinished"
    for state in saved[::3]:
        resumed = runner(hashes(1), batch=20, audit=Audit.from_json(json.loads(state)))
        resumed.run(TESTS)
        assert resumed.audit == whole.audit


def test_two_processes_give_what_one_does():
    barrier, slots = threading.Barrier(2, timeout=30), [None, None]

    def work(rank):
        def gather(own):
            slots[rank] = own
            barrier.wait()
            everyone = list(slots)
            barrier.wait()
            return everyone

        trying = runner(hashes(2), batch=7, processes=Processes(rank, 2, gather))
        trying.run(TESTS)
        return trying.audit

    alone = runner(hashes(2))
    alone.run(TESTS)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(work, range(2))) == [alone.audit] * 2


def test_errors_are_tried_again_and_nan_is_counted():
    calls = iter(range(10**6))

    def flaky(text):
        if next(calls) % 50 == 49:
            raise TimeoutError
        return None if derive_seed(0, text) % 40 == 0 else reads_a(text)

    trying = runner(flaky, clean=reads_a)
    trying.run(TESTS)
    trying.audit.finished = True
    assert statuses(trying.audit)["a"] == "failed"
    assert trying.audit.errors and trying.audit.not_a_number
    (finding,) = about_the_audit(trying.audit, judge(trying.audit))
    assert finding.claim == "The model did not answer every input."


def test_a_model_that_is_down_stops_the_audit():
    with pytest.raises(InputError, match="20 times in a row"):
        runner(lambda text: 1 / 0, clean=reads_a).run(TESTS)


@pytest.mark.parametrize("check", ["reads_input", "repeatable", None])
def test_a_model_that_fails_a_check_is_told_so_and_passes_nothing(check):
    noise = np.random.default_rng(0)
    models = {"reads_input": lambda text: 1, "repeatable": lambda text: noise.random(), None: len}
    trying = runner(models[check])
    inputs = (lambda item: item.input), (lambda item: "something else")
    check_model(trying, *inputs, lambda a, b: a == b, lambda *_: Example(*"abcd"), trials=4)
    trying.run(TESTS)
    trying.audit.finished = True
    findings = about_the_audit(trying.audit, judge(trying.audit))
    assert [one.test.id for one in findings] == ([check] if check else [])
    assert {statuses(trying.audit)[one.id] for one in TESTS} == {"not run" if check else "passed"}


def test_the_signed_rank_test_and_the_interval_equal_scipys():
    differences = np.random.default_rng(0).normal(0.4, 1, 16)
    expected = stats.wilcoxon(differences, alternative="greater", method="exact").pvalue
    assert p_above_zero(differences, range(16)) == pytest.approx(expected)
    signs = [1] * 9 + [-1] * 2 + [0] * 5
    assert p_above_zero(signs, range(16)) == pytest.approx(stats.binom.sf(8, 11, 0.5))
    wilson = stats.binomtest(3, 10).proportion_ci(method="wilson")
    in_copies = rate(np.repeat([1] * 3 + [0] * 7, 8), np.repeat(range(10), 8))
    assert in_copies[1:3] == pytest.approx(tuple(wilson))


def test_a_slice_is_judged_by_its_groups():
    generator, groups = np.random.default_rng(0), np.repeat(range(40), 8)
    column = {"site": [str(one % 4) for one in groups]}
    by_luck = (slices(generator.integers(2, size=40)[groups], groups, column) for _ in range(40))
    assert sum(any(one.status == "failed" for one in found) for found in by_luck) <= 2
    found = slices((groups % 4 == 2).astype(float), groups, column)
    assert [one.value for one in found if one.status == "failed"] == ["2"]


@pytest.mark.parametrize("people", [1, 2, 3, 4, 8])
def test_a_collapse_on_a_few_people_is_a_regression(people):
    def judged(failing):
        audit = Audit()
        for name in "abc":
            test = Test(id=name, kind="probe", change="", control="POS", rule="reference")
            clips = product(map(str, range(people)), range(4))
            trials = [Trial(n < failing, False, sample=f"{who}{n}", group=who) for who, n in clips]
            audit.outcomes[name] = Outcome(test, trials, len(trials), done=True)
        return judge(audit)

    assert {one.verdict for one in changes(judged(0), judged(3))} == {"new"}
    assert {one.verdict for one in changes(judged(3), judged(0))} == {"fixed"}


@pytest.mark.parametrize(("failures", "status"), [(7, "failed"), (2, "passed")])
def test_what_fails_many_clips_of_three_people_has_not_passed(failures, status):
    test = Test(id="flicker", kind="probe", change="Flicker", control="POS", rule="reference")
    trials = [Trial(number < failures, False, group=str(number % 3)) for number in range(16)]
    (result,) = judge(Audit({test.key: Outcome(test, trials, seen=16, done=True)}))
    assert result.status == status
