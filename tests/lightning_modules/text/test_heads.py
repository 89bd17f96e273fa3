"""Each head against transformers' own outputs and pipelines, and the gates against deletion."""

from importlib.metadata import version

import numpy as np
import pytest
import torch
import transformers

from attriscope import explain_text
from attriscope.errors import InputError
from attriscope.lightning_modules.text.access import windows
from attriscope.lightning_modules.text.heads import span_log_odds
from attriscope.lightning_modules.text.loading import open_network
from attriscope.settings.text_explaining import ClassifierSettings
from tests.support.text_models import tiny_network, tiny_tokenizer

TOKENIZER = tiny_tokenizer()
TEXT, FIRST = "the film was good. The ending was very dull.", "it was new. It was old."
NLI = {"id2label": {0: "contradiction", 1: "neutral", 2: "entailment"}}
NLI["label2id"] = {name: index for index, name in NLI["id2label"].items()}
TOPICS = ["film", "old river bridge", "music"]


def opened(network, **settings):
    return open_network((network, TOKENIZER), ClassifierSettings(**settings))


def logits(network, *texts):
    with torch.no_grad():
        return network(**TOKENIZER(*([one] for one in texts), return_tensors="pt")).logits[0]


def test_log_odds_keep_their_digits_where_the_probability_is_one():
    network = tiny_network(num_labels=3)
    network.classifier.bias.data[0] = 80
    [outputs], [log_odds] = opened(network).answer([(TEXT,)])
    z = logits(network, TEXT).double().numpy()
    assert outputs[0] == 1
    assert log_odds == pytest.approx(
        [z[c] - np.logaddexp(*np.delete(z, c)) for c in range(3)], abs=1e-4
    )


def test_a_certain_span_has_exact_log_odds():
    start, end = torch.tensor([[[0.0, 0, 90, 0]], [[0.0, 0, 0, 70]]]).double()
    attended, in_text = torch.ones(1, 4, dtype=bool), torch.tensor([[False, False, True, False]])
    pairs = start.T + end
    valid = torch.tensor([[2 <= s <= e for e in range(4)] for s in range(4)])
    expected = pairs[valid].logsumexp(0) - pairs[~valid].logsumexp(0)
    assert span_log_odds(start, end, attended, in_text).item() == pytest.approx(expected.item())


@pytest.mark.parametrize("options", [{"problem_type": "regression"}, {}], ids=["stars", "reranker"])
def test_a_score_is_explained_on_its_own_scale(options):
    network = tiny_network(num_labels=1, **options)
    network.classifier.bias.data[0] = 4.2
    found = explain_text((network, TOKENIZER), TEXT, question=FIRST, label=1, method="gutek")
    whole, first, second, none = (
        logits(network, FIRST, one).item() for one in (TEXT, *(s.text for s in found.segments), "")
    )
    assert (found.prediction, found.scale) == (pytest.approx(whole, abs=1e-5), "score")
    assert np.isnan(found.probability)
    assert found.segments[0].score == pytest.approx((whole - second + first - none) / 2, abs=1e-4)


def test_independent_labels_each_have_their_own_logit():
    network = tiny_network(num_labels=3, problem_type="multi_label_classification")
    module = opened(network)
    [outputs], [log_odds] = module.answer([(TEXT,)])
    assert module.kind == "labels"
    assert log_odds == pytest.approx(logits(network, TEXT), abs=1e-5)
    assert outputs == pytest.approx(logits(network, TEXT).sigmoid(), abs=1e-5)


@pytest.mark.parametrize("several", [False, True])
def test_zero_shot_gives_what_the_pipeline_gives(several):
    options = {
        "candidate_labels": TOPICS,
        "hypothesis_template": "it is {}",
        "multi_label": several,
    }
    pipeline = transformers.pipeline(
        "zero-shot-classification", tiny_network(**NLI), tokenizer=TOKENIZER, **options
    )
    expected = pipeline(TEXT)
    for label, score in zip(expected["labels"], expected["scores"], strict=True):
        found = explain_text(pipeline, TEXT, label=label, method="auto")
        assert (found.method, found.probability) == ("presence", pytest.approx(score, abs=1e-5))


def test_zero_shot_reads_a_long_text_in_windows_and_needs_an_nli_model():
    found = explain_text(
        (tiny_network(**NLI), TOKENIZER), f"{TEXT} " * 20, candidates=TOPICS, method="presence_1"
    )
    assert "windows" in found.notes[-1] and all(one.score for one in found.words)
    with pytest.raises(InputError, match="is entailment"):
        explain_text((tiny_network(), TOKENIZER), TEXT, candidates=TOPICS)


@pytest.mark.parametrize("kind", ["bert", "roberta", "distilbert", "albert", "electra", "mpnet"])
@pytest.mark.parametrize(
    ("side", "own"), [("first", [1, 2]), ("second", [10, 11]), ("both", [1, 2])]
)
def test_a_closed_gate_hides_its_token_as_padding_would(kind, side, own):
    network = tiny_network(kind)
    text, other = {
        "first": (FIRST, TEXT),
        "second": (TEXT, FIRST),
        "both": (f"{FIRST}\x1e{TEXT}", ""),
    }[side]
    [window] = windows(opened(network), text, other, 1, side)
    if kind == "mpnet" and version("transformers").startswith("5.4."):
        assert window.log_odds is None  # It cannot take gates yet, and the probe finds that out.
        return
    gates = torch.ones(2, len(window.spans))
    gates[1, :2] = 0
    if side == "both":
        gates[1, 8] = 0  # The separator stays.
    inputs = TOKENIZER([FIRST] * 2, [TEXT] * 2, return_tensors="pt")
    inputs["attention_mask"][1, own] = 0
    torch.testing.assert_close(
        window.log_odds(gates=gates), network(**inputs).logits.diff()[:, 0].detach()
    )
    assert "".join(span.of(text) for span in window.spans) == "".join(text.split())


def test_gates_reach_a_span_heads_logits_and_have_the_right_gradient():
    network = tiny_network(head=transformers.AutoModelForQuestionAnswering)
    module = opened(network)
    [window] = windows(module, TEXT, "who?", 1)
    gates = torch.full((1, len(window.spans)), 0.5, requires_grad=True)
    [[gradient]] = torch.autograd.grad(window.log_odds(gates=gates).sum(), gates)
    steps = 0.01 * torch.eye(len(window.spans))
    slopes = (window.log_odds(gates=gates + steps) - window.log_odds(gates=gates - steps)) / 0.02
    torch.testing.assert_close(gradient, slopes, atol=2e-3, rtol=0.01)
    encoding = module.encode([TEXT], "who?")
    encoding["attention_mask"][0, window.own] = 0
    hidden = module.by_row(encoding)[0, 1].item()
    assert window.log_odds(gates=0 * gates).item() == pytest.approx(hidden, abs=1e-4)


@pytest.mark.parametrize(
    ("kind", "options"),
    [("gpt2", {}), ("deberta-v2", {}), ("modernbert", {"local_attention": 64})],
)
def test_a_network_that_would_misread_the_mask_offers_no_gates(kind, options):
    network = tiny_network(kind, **options)
    assert opened(network).capabilities == ("gradients", "attention")
    assert explain_text((network, TOKENIZER), TEXT, method="auto").method == "surrogate"
    with pytest.raises(InputError, match="no gates"):
        explain_text((network, TOKENIZER), TEXT, method="presence")


def test_either_text_of_a_pair_or_both_can_be_explained():
    network = tiny_network()

    def p(first, second):
        return logits(network, first, second).softmax(0)[1].item()

    def explain(side, method):
        return explain_text((network, TOKENIZER), TEXT, question=FIRST, side=side, method=method)

    first = explain("first", "gutek")
    new, old = (one.text for one in first.segments)
    effect = (p(FIRST, TEXT) - p(old, TEXT) + p(new, TEXT) - p("", TEXT)) / 2
    assert first.segments[0].score == pytest.approx(effect, abs=1e-5)
    both = explain("both", "gutek_5")  # The whole, and each segment left out.
    assert [one.text for one in both.segments[:2]] == [new, old]
    assert both.segments[1].score == pytest.approx(p(FIRST, TEXT) - p(new, TEXT), abs=1e-5)
    without_third = p(FIRST, both.segments[3].text)
    assert both.segments[2].score == pytest.approx(p(FIRST, TEXT) - without_third, abs=1e-5)
    assert all(one.score for one in explain("both", "presence").words)


def test_a_long_premise_is_read_in_windows():
    model, premise = (tiny_network(**NLI), TOKENIZER), f"{FIRST} " * 30
    found = explain_text(model, TEXT, question=premise, side="first", method="presence_1")
    assert len(found.segments) == 60 and all(one.score for one in found.segments)
    with pytest.raises(InputError, match="repeats the explained text"):
        explain_text(model, TEXT, question=premise, method="presence_1")
