"""The gradient and attention methods, against plain autograd and the library's own outputs."""

from functools import partial

import numpy as np
import pytest
import torch
import transformers

from attriscope.lightning_modules.text.access import black_box, windows
from attriscope.lightning_modules.text.heads import ClassifierModule
from attriscope.settings.text_explaining import ClassifierSettings
from attriscope.xai.case import NoExplanation
from attriscope.xai.text.case import TextCase
from attriscope.xai.text.catalogue import TEXT as CATALOGUE
from attriscope.xai.text.segments import split
from tests.support.text_cases import cost
from tests.support.text_models import predict_texts, tiny_tokenizer

TEXT = "the film was good but the ending was very dull"  # One token a word.
METHODS = ["saliency", "integrated_gradients_4", "smoothgrad", "rollout", "beyond_intuition_3"]


def classifier(kind="bert", max_tokens=None, **options):
    tokenizer = tiny_tokenizer()
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=len(tokenizer), initializer_range=0.3, pad_token_id=0, **sizes, **options
    )
    torch.manual_seed(0)
    network = transformers.AutoModelForSequenceClassification.from_config(config)
    return ClassifierModule(network, tokenizer, ClassifierSettings(max_tokens=max_tokens)).eval()


def explain(module, method, text=TEXT, question=""):
    inside = partial(windows, module, text, question, 1)
    box = black_box(module, question)
    return TextCase(text, question, split(text, "word"), box, 1, 0, inside).explain(
        CATALOGUE.find_method(method)
    )


def embedded(module, question=""):
    texts = (question, TEXT) if question else (TEXT,)
    inputs = module.tokenizer(*texts, return_tensors="pt")
    return module.network.get_input_embeddings()(inputs.pop("input_ids")).detach(), inputs


def test_saliency_sums_absolute_gradients_of_the_text_and_not_the_question():
    module = classifier()
    embeddings, inputs = embedded(module, "who was it")
    output = module.network(inputs_embeds=embeddings.requires_grad_(), **inputs)
    (gradient,) = torch.autograd.grad(output.logits.softmax(-1)[0, 1], embeddings)
    found = explain(module, "saliency", question="who was it")
    np.testing.assert_allclose(found.scores, gradient[0, 5:-1].abs().sum(-1), rtol=1e-4)
    assert cost(found) == (1, 16)


def test_integrated_gradients_add_up_to_the_change_from_zero_embeddings():
    module = classifier()
    embeddings, _ = embedded(module)
    zeroed = embeddings.clone()
    zeroed[:, 1:-1] = 0
    ends = module.network(inputs_embeds=torch.cat([embeddings, zeroed])).logits.softmax(-1)[:, 1]
    total = explain(module, "integrated_gradients_200").scores.sum()
    assert total == pytest.approx((ends[0] - ends[1]).item(), rel=0.01)


def test_rollout_and_beyond_intuition_follow_their_definitions():
    module = classifier(attn_implementation="eager")
    rollout, beyond = explain(module, "rollout"), explain(module, "beyond_intuition_3")
    embeddings, _ = embedded(module)
    run = partial(module.network, output_attentions=True, output_hidden_states=True)
    output, identity = run(inputs_embeds=embeddings), torch.eye(12)
    plain = perception = identity
    for layer, z, weights in zip(
        module.network.bert.encoder.layer, output.hidden_states, output.attentions, strict=False
    ):
        moved = z[0] @ layer.attention.self.value.weight.T @ layer.attention.output.dense.weight.T
        alpha = torch.diag(moved.norm(dim=1) / z[0].norm(dim=1))
        plain = (identity + weights[0].mean(0)) / 2 @ plain
        perception = (identity + weights[0].mean(0) @ alpha) / 2 @ perception
    feedback = 0
    for step in (1, 2, 3):
        output = run(inputs_embeds=embeddings * step / 3)
        (gradient,) = torch.autograd.grad(output.logits.softmax(-1)[0, 1], output.attentions[-1])
        feedback += gradient[0].mean(0) / 3
    expected = (perception * feedback.relu())[0, 1:-1].detach()
    assert expected.any()
    np.testing.assert_allclose(rollout.scores, plain[0, 1:-1].detach(), rtol=1e-4)
    np.testing.assert_allclose(beyond.scores, expected, rtol=1e-3, atol=1e-8)


@pytest.mark.parametrize("kind", ["roberta", "distilbert", "albert", "electra"])
def test_the_family_is_explained_and_left_as_it_was(kind):
    module = classifier(kind)
    before, kernel = predict_texts(module, [TEXT]), module.network.config._attn_implementation
    for method in METHODS:
        assert np.ptp(explain(module, method).scores) > 0
    assert (predict_texts(module, [TEXT]) == before).all()
    assert module.network.config._attn_implementation == kernel
    assert not any(part._forward_hooks for part in module.modules())
    assert all(weight.grad is None for weight in module.parameters())


def test_an_unknown_attention_layout_is_refused():
    with pytest.raises(NoExplanation, match="not laid out"):
        explain(classifier("mpnet"), "rollout")


@pytest.mark.parametrize("question", ["", "who"])
def test_every_word_past_the_limit_is_scored_once(question):
    found = explain(classifier(max_tokens=16), "saliency", " ".join([TEXT] * 4), question)
    most = explain(classifier(max_tokens=16), "saliency_max", " ".join([TEXT] * 4), question)
    assert cost(found)[0] >= 3
    assert len(found.scores) == 40 and found.scores.all()
    np.testing.assert_array_equal(found.scores, most.scores)


def test_smoothgrad_is_seeded_and_leaves_the_callers_generator_alone():
    module = classifier()
    first = explain(module, "smoothgrad").scores
    state = torch.manual_seed(5).get_state()
    np.testing.assert_array_equal(explain(module, "smoothgrad").scores, first)
    assert torch.equal(torch.get_rng_state(), state)
