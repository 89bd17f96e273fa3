import numpy as np
import pytest
import torch

from attriscope.lightning_modules.text.loading import load_text_module
from attriscope.settings.text_explaining import ClassifierSettings
from tests.support.text_models import predict_texts, tiny_classifier, tiny_question_answerer

TEXTS = ["the film was good", "a dull plot and a very bad ending", "the film was fine", ""]


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    folder = tiny_classifier(tmp_path_factory.mktemp("classifier"))
    return load_text_module(folder, ClassifierSettings(max_tokens=18))


@pytest.fixture(scope="module")
def answerer(tmp_path_factory):
    folder = tiny_question_answerer(tmp_path_factory.mktemp("answerer"))
    return load_text_module(folder, ClassifierSettings(max_tokens=18))


@pytest.mark.parametrize("question", ["", "what is it?"])
def test_batches_give_what_the_network_gives_each_text_alone(classifier, question):
    for text, ours in zip(TEXTS, predict_texts(classifier, TEXTS, question), strict=True):
        inputs = classifier.tokenizer([(question, text) if question else text], return_tensors="pt")
        expected = classifier.network(**inputs).logits.softmax(-1)[0].tolist()
        assert ours == pytest.approx(expected, abs=1e-5)


def test_answerability_is_the_sum_over_spans(answerer):
    padded = answerer.by_row(answerer.encode(TEXTS, "who?")).sigmoid()[:, 1].tolist()
    for text, ours in zip(TEXTS, padded, strict=True):
        output = answerer.network(**answerer.tokenizer([("who?", text)], return_tensors="pt"))
        a, b = (
            logits[0].softmax(0).tolist() for logits in (output.start_logits, output.end_logits)
        )
        c0 = len(["[CLS]", "who", "?", "[SEP]"])
        spans = [a[s] * b[e] for s in range(c0, len(a)) for e in range(s, len(a))]
        assert ours == pytest.approx(sum(spans), abs=1e-5)


def test_embeddings_stand_in_for_tokens_and_have_gradients(answerer):
    encoding = answerer.encode(TEXTS[:1], "who?")
    embeddings = answerer.network.get_input_embeddings()(encoding["input_ids"]).repeat(3, 1, 1)
    embeddings.requires_grad_()
    found = answerer.by_row(encoding, embeddings)
    torch.testing.assert_close(found, answerer.by_row(encoding).expand(3, -1), rtol=0, atol=1e-5)
    assert torch.autograd.grad(found[:, 1].sum(), embeddings)[0].abs().sum() > 0


def test_a_long_text_is_the_mean_of_its_windows(classifier):
    halves = ["good " * 12, "bad " * 12]
    [whole] = predict_texts(classifier, ["".join(halves)])
    parts = predict_texts(classifier, halves)
    assert np.ptp(parts[:, 1]) > 0.01
    assert whole == pytest.approx(parts.mean(0), abs=1e-5)
    assert classifier.count_tokens(["".join(halves)]) == [26]


def test_a_long_context_is_as_answerable_as_its_best_window(answerer):
    words = ["river"] * 10 + ["old"] * 3 + ["bridge"] * 10
    parts = predict_texts(answerer, [" ".join(words[:13]), " ".join(words[10:])], "who?")[:, 1]
    assert np.ptp(parts) > 0.001
    assert predict_texts(answerer, [" ".join(words)], "who?")[0, 1] == pytest.approx(parts.max())
