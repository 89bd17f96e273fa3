"""docs/examples/text_peers.py, through the door for a user's methods."""

import runpy
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.special import expit

import attriscope
from tests.support.text_cases import explain, linear, numbered_text
from tests.xai.text.methods.test_white_box import TEXT, classifier

PEERS = runpy.run_path(str(Path(__file__).parents[3] / "docs/examples/text_peers.py"))
WEIGHTS = np.array([1.0, -2, 0, 3])


@pytest.mark.parametrize("name", ["gutek_log_odds", "shap_partition"])
def test_the_black_box_peers_recover_a_logistic_model(name):
    found = explain(PEERS[name], lambda text: expit(linear(WEIGHTS)(text)), numbered_text(4))
    np.testing.assert_allclose(found.scores, WEIGHTS, atol=1e-6)


@pytest.mark.skipif(not find_spec("lxt"), reason="pip install --no-deps lxt")
@pytest.mark.parametrize("kind", ["bert", "distilbert"])
def test_attnlrp_changes_the_gradients_and_never_the_outputs(kind):
    module = classifier(kind)
    network, inputs = module.network, module.tokenizer(TEXT, return_tensors="pt")
    embeddings = network.get_input_embeddings()(inputs["input_ids"])
    plain = network(inputs_embeds=embeddings).logits
    with PEERS["lrp_rules"](network):
        torch.testing.assert_close(network(**inputs).logits, plain, atol=1e-4, rtol=1e-4)
    times_input = (torch.autograd.grad(plain.diff(), embeddings)[0] * embeddings).sum(-1)[0, 1:-1]
    found = attriscope.explain_text(
        (network, module.tokenizer), TEXT, unit="word", label=1, method=PEERS["attnlrp"]
    )
    scores = np.array([segment.score for segment in found.segments])
    assert scores.all() and not np.allclose(scores, times_input.detach(), rtol=0.1)
    assert not any(part._forward_hooks for part in network.modules())
