from functools import partial

import numpy as np
import pytest
import torch

import attriscope
from attriscope.xai.plan import Plan
from attriscope.xai.samples import ClipSample, TextSample
from attriscope.xai.text.catalogue import TEXT
from attriscope.xai.video.catalogue import VIDEO
from tests.support.text_cases import explainer, linear, numbered_text
from tests.support.tiny import tiny_case

EVERYTHING = ["attention", "gradients"]
WEIGHTS = np.array([0.05, 0.4, -0.1, 0.2, 0.0])


def names(*arguments):
    return [one.name for one in Plan.of(*arguments).methods]


def run_plan(catalogue, case, methods, metrics):
    sample = (ClipSample if catalogue is VIDEO else TextSample)("one", "")
    arrays = Plan.of(catalogue, methods, metrics, EVERYTHING).run(case, sample)
    return {(one.method, one.metric): one for one in sample.records}, arrays


def test_whatever_is_scored_gets_the_controls():
    assert names(VIDEO, ["flow"], None, EVERYTHING) == ["flow", "random", "centre"]
    assert names(TEXT, ["gutek"], None, []) == ["gutek", "random", "longest"]
    assert names(TEXT, ["gutek"], None, ["questions"]) == ["gutek", "random", "overlap"]
    assert names(VIDEO, ["flow"], [], EVERYTHING) == ["flow"]
    assert Plan.of(VIDEO, [], [], EVERYTHING) == Plan(VIDEO, unperturbed=[])


def test_what_a_model_cannot_have_is_left_out_or_refused():
    assert "rollout" not in names(VIDEO, None, None, ["gradients"])
    with pytest.raises(attriscope.InputError, match="rollout needs attention"):
        Plan.of(VIDEO, ["rollout"], None, ["gradients"])


def test_a_function_is_scored_like_a_method_of_ours():
    def truth(case):
        return list(WEIGHTS)

    def top(case, explanation):
        return explanation.scores.argmax()

    records, _ = run_plan(
        TEXT, explainer(linear(WEIGHTS), numbered_text(5)), [truth], ["saco", top]
    )
    assert records["truth", "saco"].value == pytest.approx(1)
    assert records["truth", "top"].value == 1
    assert ("random", "top") in records


@pytest.mark.parametrize("shape", [(1, 2), (3, 5), (32, 32), (100, 70), (48, 4, 4)])
def test_a_map_may_have_any_size_and_sign(shape):
    def mine(case):
        values = torch.randn(shape, generator=torch.Generator().manual_seed(0))
        return values - values.mean()

    case = tiny_case(groups=2)
    case.skin = torch.arange(32).expand(32, 32) < 16
    case.planted_area = case.skin.float()
    metrics = ["saco", "deletion", "skin_coverage", "planted_mass"]
    records, arrays = run_plan(VIDEO, case, [mine], metrics)
    assert all(records["mine", metric].value is not None for metric in metrics)
    assert arrays["mine"].sum() == pytest.approx(1)
    np.testing.assert_array_equal(arrays["mine"] > 0, arrays["mine_signed"].sum(0) > 0)


@pytest.mark.parametrize(
    ("given", "message"), [([1, 2], r"shape \(2,\) for 5 spans"), ("high", "it gave a str")]
)
def test_wrong_scores_are_refused_in_one_line(given, message):
    with pytest.raises(attriscope.InputError, match=message):
        run_plan(TEXT, explainer(len, numbered_text(5)), [lambda case: given], [])


@pytest.mark.parametrize("given", [None, [np.nan] * 5])
def test_no_scores_are_recorded_with_their_reason(given):
    records, _ = run_plan(TEXT, explainer(len, numbered_text(5)), [lambda case: given], ["saco"])
    assert records["lambda", "saco"].value is None
    assert "scores" in records["lambda", "saco"].note


def gutek(case):
    return None


def scaled(case, by):
    return None


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ([gutek], "name gutek is taken"),
        ([scaled], "cannot be called with a case"),
        ([partial(scaled, by=1), partial(scaled, by=2)], "two functions are named scaled"),
        (["no_such_module:method"], "there is no module no_such_module"),
        (["json:no_such_name"], "json has no no_such_name"),
    ],
)
def test_a_function_that_cannot_be_used_is_refused(methods, message):
    with pytest.raises(attriscope.InputError, match=message):
        Plan.of(TEXT, methods, [], [])


def test_declarations_reach_the_manifest():
    @attriscope.method(control=True, signed=True)
    def first(case):
        """The earlier the better."""

    @attriscope.metric(higher_is_better=False, average="median")
    def spread(case, explanation):
        pass

    described = Plan.of(TEXT, [first], [spread], []).described()
    assert described["methods"]["first"] == "The earlier the better."
    assert described["controls"] == ["first", "random", "longest"]
    assert described["signed"] == ["first"]
    assert described["metrics"]["spread"][2:4] == (False, "median")


def test_networkx_gives_the_same_flow():
    cases = [tiny_case(flow_solver=solver) for solver in ("dinic", "networkx")]
    for case in cases:
        case.clip = case.clip[..., :16, :16]
    ours, reference = (case.explain(VIDEO.methods["flow_pre"]).scores for case in cases)
    np.testing.assert_allclose(ours, reference, atol=1e-6)
