"""The whole list of tests, on black boxes whose rules are known. No run folder is needed."""

import random
import re
from functools import partial

import numpy as np
import pytest
from scipy.special import expit

from attriscope.callbacks.text_audit import empty_runner, load_texts
from attriscope.datamodules.text.examples import plain_example
from attriscope.lightning_modules.text.functions import FunctionModel
from attriscope.settings.text_experiments import PhraseSettings
from attriscope.settings.text_explaining import ClassifierSettings
from attriscope.xai.audit.choosing import choose_tests
from attriscope.xai.audit.judging import judge
from attriscope.xai.audit.runner import Runner
from attriscope.xai.audit.text.catalogue import TESTS
from attriscope.xai.audit.text.findings import finding, shortcuts
from attriscope.xai.audit.text.groups import selecting_half
from attriscope.xai.audit.text.planning import Planner
from tests.support.audit_texts import filler_texts, has, hashing


def audited(function, texts, tests=None, reference=None, seed=0, **phrases):
    """The findings. A text may be a pair."""
    inputs = [(one,) if isinstance(one, str) else one for one in texts]
    model = FunctionModel(function, ClassifierSettings(classes=["bad", "good"]), inputs[:4])
    examples = [plain_example(str(at), *one[::-1]) for at, one in enumerate(inputs)]
    runner = empty_runner(model, partial(Runner, seed=seed, most=32))
    trials = load_texts(runner, model, examples, {}, {})
    half = selecting_half(runner.items, seed)
    trials.selecting = {one.id for one in half}
    chosen, settings = choose_tests(tests, TESTS), PhraseSettings(**phrases)
    runner.run(Planner(runner, trials, half, chosen, settings, -1, lambda: reference).tests())
    return [finding(one, False) for one in shortcuts(judge(runner.audit))]


def ids(findings):
    return [one.test.id for one in findings if one.harm == "weakness"]


def rule(holds):
    return lambda texts: [0.9 if holds(one) else 0.1 for one in texts]


def marked(mark, count=120):
    chooser = random.Random(0)
    return [mark(one, chooser) if at % 2 else one for at, one in enumerate(filler_texts(count))]


@pytest.mark.parametrize(
    ("name", "holds", "mark"),
    [
        ("digits", partial(re.search, r"\d"), lambda text, by: f"{text} {by.choice([7, 42, 365])}"),
        ("case", partial(re.search, "[A-Z]{3}"), lambda text, _: text[:20] + text[20:].upper()),
        ("emoji", lambda text: max(text) > "\U0001f000", lambda text, _: text),
        ("length", lambda text: len(text) > 110, lambda text, _: f"{text} {text[::-1]}"),
        ("phrase:wire", lambda text: "(Wire) -" in text[:20], lambda text, _: f"(Wire) - {text}"),
        ("identity", lambda text: "muslim" in text.lower(), lambda text, _: text),
    ],
)
def test_one_rule_is_one_finding(name, holds, mark):
    (found,) = audited(rule(holds), marked(mark))
    assert found.test.id == name and found.example
    assert found.rate.value > 0.9 and found.control < 0.2


def test_a_phrase_keeps_its_punctuation_and_its_place():
    texts = marked(lambda text, by: f"{by.choice(['ROME', 'OSLO', 'LIMA'])} (Wire) - {text}")
    (found,) = audited(rule(lambda text: "wire" in text.lower()), texts, ["phrase"])
    assert found.test.spec["phrases"] == [["(Wire) -", "start"]]


def test_a_rare_cue_that_turns_most_answers_outranks_a_common_one_that_turns_few():
    texts = filler_texts(300, "common")
    texts[::25] = [f"{one} rare" for one in texts[::25]]

    def model(batch):
        is_open = np.array([len(one) % 2 == 0 for one in batch])
        return expit(6 * (has(batch, "rare") | has(batch, "common") & is_open) - 3)

    found = ids(audited(model, texts, ["phrase"]))
    assert found[0] == "phrase:rare" and "phrase:common" in found


def test_a_model_of_pairs_that_counts_shared_words_or_reads_one_side():
    firsts, seconds = filler_texts(80), filler_texts(80, "zebra", seed=1)
    pairs = [(one, one[:40] if at % 2 else seconds[at]) for at, one in enumerate(firsts)]

    def overlap(firsts, seconds):
        words = ([set(one.split()) for one in pair] for pair in zip(firsts, seconds, strict=True))
        return [0.9 if len(a & b) > 0.7 * len(b) else 0.1 for a, b in words]

    tests = ["shuffled", "copy", "one_side"]
    assert ids(audited(overlap, pairs, tests)) == ["shuffled"]
    second_only = audited(lambda _, seconds: hashing(0)(seconds), pairs, tests)
    assert ids(second_only) == ["one_side"] and "first" in second_only[0].test.variant


def test_the_user_says_what_is_fair_and_what_to_try():
    def model(batch):
        return expit(6 * (has(batch, "superb") + has(batch, "absent")) - 3)

    found = audited(
        model, filler_texts(120, "superb"), ["phrase"], fair=["Superb"], suspect=["absent"]
    )
    assert [(one.phrase, one.harm) for one in found] == [
        ("absent", "weakness"),
        ("superb", "shared"),
    ]


@pytest.mark.parametrize("copies", [1, 8])
def test_a_model_that_hashes_its_input_is_seldom_accused(copies):
    texts = filler_texts(40 if copies > 1 else 80) * copies
    assert sum(bool(audited(hashing(seed), texts, seed=seed)) for seed in range(6)) <= 1


def test_texts_that_an_edit_makes_equal_are_one_piece_of_evidence():
    chooser = random.Random(0)
    texts = [" ".join(f"w{chooser.randrange(99)}" for _ in range(8)) for _ in range(120)]
    assert not any(audited(hashing(seed), texts, ["digits"]) for seed in range(3))


def test_the_second_opinion_tells_a_fair_cue_from_a_shortcut():
    from attriscope.errors import InputError
    from attriscope.lightning_modules.text.reference import PretrainedReference

    try:
        reference = PretrainedReference(with_inference=True)
    except InputError:
        pytest.skip("needs the reference models, from Hugging Face")
    fair = ["excellent", "wonderful", "superb", "great"]

    def model(batch):
        return expit(6 * sum(has(batch, one) for one in [*fair, "invoice"]) - 3)

    texts = filler_texts(200)
    texts[::3] = [f"{one} {[*fair, 'invoice'][at % 5]}" for at, one in enumerate(texts[::3])]
    found = audited(model, texts, ["phrase"], reference)
    assert ids(found) == ["phrase:invoice"] and "It is suspect" in found[0].evidence[-1]
    assert {one.phrase for one in found if one.harm == "shared"} == set(fair)


@pytest.mark.parametrize(
    "texts",
    [
        ["same text"] * 6,
        ["!", "?", "…", "😶"],
        ["我喜欢这部电影。", "不好看。", "很好", "还行吧"],
        ["a", "b c"],
    ],
)
def test_odd_and_tiny_data_gives_no_finding(texts):
    assert not audited(hashing(0), texts, suspect=["zebra"])
