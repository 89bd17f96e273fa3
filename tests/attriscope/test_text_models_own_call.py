"""The model that is explained is the one that the user gave. Its own call is the oracle."""

import shutil

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from tokenizers import processors

from attriscope import InputError, evaluate, explain_text, train
from attriscope.lightning_modules.text import network as network_module
from attriscope.lightning_modules.text.loading import open_model
from attriscope.lightning_modules.text.network import NetworkModule
from attriscope.settings.text_explaining import ClassifierSettings
from tests.support.text_models import predict_texts, tiny_classifier, tiny_network, tiny_tokenizer

REVIEW = "The film was good. The story was very long and dull. The music was fine."
TEXTS = [REVIEW, f"{REVIEW} Good", f"{REVIEW} Not", "The old one was bad."]  # Some get padded.
LONG = " ".join([REVIEW] * 3)


def opened(model, texts=TEXTS, **settings):
    return open_model(model, ClassifierSettings(**settings), lambda: [(one,) for one in texts])


@torch.no_grad()
def own(network, tokenizer, texts=TEXTS):
    logits = [network(**tokenizer(text, return_tensors="pt")).logits for text in texts]
    return torch.cat(logits).softmax(-1).numpy()


def built(config, head=transformers.AutoModelForSequenceClassification):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        return head.from_config(config).eval()


def bare_tokenizer():
    """As a decoder's: no special tokens around a text, and none for padding."""
    backend = tiny_tokenizer().backend_tokenizer
    backend.post_processor = processors.Sequence([])
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="[SEP]")


def gpt2(head=transformers.AutoModelForSequenceClassification, **options):
    sizes = {"n_layer": 2, "n_head": 2, "n_embd": 16, "n_positions": 64}
    tokens = {"vocab_size": len(tiny_tokenizer()), "bos_token_id": 3, "eos_token_id": 3}
    return built(transformers.GPT2Config(initializer_range=0.3, **sizes, **tokens, **options), head)


def xlnet():
    sizes = {"d_model": 16, "n_layer": 2, "n_head": 2, "d_inner": 32, "d_head": 8}
    return built(transformers.XLNetConfig(vocab_size=200, initializer_range=0.3, **sizes))


NETWORKS = {
    "decoder with no pad id": lambda: (gpt2(), bare_tokenizer()),
    "decoder with its own pad id": lambda: (gpt2(pad_token_id=3), bare_tokenizer()),
    "decoder with another pad id than its tokenizer": lambda: (
        gpt2(pad_token_id=4),
        tiny_tokenizer(),
    ),
    "llama": lambda: (tiny_network("llama"), bare_tokenizer()),
    "fnet": lambda: (tiny_network("fnet"), tiny_tokenizer()),
    "xlnet": lambda: (xlnet(), tiny_tokenizer()),
}


@pytest.mark.parametrize("kind", NETWORKS)
def test_a_network_gives_its_own_answers_in_memory_and_from_its_folder(kind, tmp_path):
    network, tokenizer = NETWORKS[kind]()
    pad_id, expected = network.config.pad_token_id, own(network, tokenizer)
    for part in (network, tokenizer):
        part.save_pretrained(tmp_path)
    for given in ((network, tokenizer), tmp_path):
        assert predict_texts(opened(given), TEXTS) == pytest.approx(expected, abs=1e-5)
    found = explain_text(network, REVIEW, tokenizer=tokenizer)  # It asks for the empty text too.
    assert (found.method, found.probability) == ("surrogate", pytest.approx(expected[0].max()))
    assert network.config.pad_token_id == pad_id


@pytest.mark.parametrize("kind", ["fnet", "decoder with another pad id than its tokenizer"])
def test_the_check_alone_catches_wrong_padding(kind, monkeypatch):
    monkeypatch.setattr(NetworkModule, "ignores_padding", True)
    monkeypatch.setattr(network_module, "_pad_id", lambda _, tokenizer: tokenizer.pad_token_id)
    with pytest.raises(InputError, match="other answers than the model's own"):
        opened(NETWORKS[kind]())


def pipeline(network=None, **options):
    network = network or tiny_network()
    return transformers.pipeline(
        "text-classification", network, tokenizer=tiny_tokenizer(), **options
    )


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize("options", [{"max_length": 12}, {}])
def test_a_pipeline_that_cuts_its_texts_is_explained_so(options, side):
    classify, text = pipeline(truncation=True, **options), " ".join([LONG] * 3)
    classify.tokenizer.truncation_side = side
    [expected], found = classify(text), explain_text(classify, text)
    assert (found.label, found.probability) == (expected["label"], pytest.approx(expected["score"]))
    read, unread = (0, -1) if side == "right" else (-1, 0)
    assert found.segments[read].score != 0 == found.segments[unread].score
    assert "The pipeline reads only" in found.notes[-1]


def test_a_pipeline_of_one_logit_gives_its_probability():
    classify = pipeline(tiny_network(num_labels=1))
    found = explain_text(classify, REVIEW, label="LABEL_0")
    assert found.probability == pytest.approx(classify(REVIEW)[0]["score"])


def test_a_zero_shot_pipeline_cuts_a_long_text_too():
    classes = {"contradiction": 0, "neutral": 1, "entailment": 2}
    network = tiny_network(label2id=classes, id2label=dict(enumerate(classes)))
    classify = transformers.pipeline(
        "zero-shot-classification", network, tokenizer=tiny_tokenizer(48)
    )
    expected = classify(LONG, candidate_labels=["good", "bad"])
    found = explain_text(classify, LONG, candidates=["good", "bad"])
    assert found.label == expected["labels"][0]
    assert found.probability == pytest.approx(expected["scores"][0])


def test_the_check_alone_catches_a_pipeline_that_cuts_in_its_own_way():
    class Cutting(transformers.TextClassificationPipeline):
        def preprocess(self, inputs):
            return super().preprocess(inputs, truncation=True, max_length=100)

    with pytest.raises(InputError, match=r"other answers than the model's own.*128 tokens"):
        opened(pipeline(pipeline_class=Cutting))


@pytest.fixture
def peft():
    return pytest.importorskip("peft")


def lora(peft, network, **options):
    config = peft.LoraConfig(task_type="SEQ_CLS", r=2, init_lora_weights=False, **options)
    return peft.get_peft_model(network, config).eval()


def test_an_adapter_is_applied_alone_beside_its_base_and_in_memory(peft, tmp_path):
    base, tokenizer = tiny_classifier(tmp_path / "base"), tiny_tokenizer()
    network = transformers.AutoModelForSequenceClassification.from_pretrained(base)
    plain, adapted = own(network, tokenizer), lora(peft, network)
    expected = own(adapted, tokenizer)
    assert abs(expected - plain).max() > 0.01
    adapted.save_pretrained(tmp_path / "alone")
    adapted.save_pretrained(shutil.copytree(base, tmp_path / "both"))
    for given in (tmp_path / "alone", tmp_path / "both", (adapted, tokenizer)):
        assert predict_texts(opened(given), TEXTS) == pytest.approx(expected, abs=1e-5)

    methods = ("auto", "beyond_intuition")
    found = [explain_text(tmp_path / "alone", REVIEW, method=one) for one in methods]
    merged = adapted.merge_and_unload()
    for method, ours in zip(methods, found, strict=True):
        scores = [
            one.score for one in explain_text((merged, tokenizer), REVIEW, method=method).segments
        ]
        assert [one.score for one in ours.segments] == pytest.approx(scores, rel=1e-3)


def test_an_adapter_brings_its_own_head_to_a_language_model(peft, tmp_path):
    tokenizer = bare_tokenizer()
    for part in (gpt2(transformers.AutoModelForCausalLM), tokenizer):
        part.save_pretrained(tmp_path / "base")
    head = transformers.AutoModelForSequenceClassification
    adapted = lora(peft, head.from_pretrained(tmp_path / "base", num_labels=3), fan_in_fan_out=True)
    adapted.save_pretrained(tmp_path / "adapter")
    found = predict_texts(opened(tmp_path / "adapter"), TEXTS)
    assert found == pytest.approx(own(adapted, tokenizer), abs=1e-5)


def test_a_run_is_not_resumed_with_the_same_weights_and_the_adapter_off(peft, tmp_path):
    given = lora(peft, tiny_network()), tiny_tokenizer()
    options = {"data": TEXTS, "out": tmp_path, "methods": "none", "wandb": {"mode": "disabled"}}
    for _ in range(2):
        evaluate(given, **options)
    with given[0].disable_adapter(), pytest.raises(InputError, match="another model"):
        evaluate(given, **options)


def test_a_decoder_is_trained_and_its_checkpoint_reads_an_empty_text(tmp_path):
    for part in (gpt2(transformers.AutoModelForCausalLM), bare_tokenizer()):
        part.save_pretrained(tmp_path / "base")
    run = train(
        data=pd.DataFrame({"text": [f"film {n}" for n in range(12)], "label": ["a", "b"] * 6}),
        classifier={"encoder": tmp_path / "base", "max_tokens": 32},
        optimiser={"epochs": 1},
        out=tmp_path / "run",
        wandb={"mode": "disabled"},
    )
    assert np.isfinite(predict_texts(opened(run.path / "checkpoints/last.ckpt"), ["", "a"])).all()


def test_without_peft_an_adapter_is_never_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr("attriscope.errors.find_spec", lambda name: None)
    tiny_classifier(tmp_path)
    (tmp_path / "adapter_config.json").write_text("{}")
    with pytest.raises(InputError, match=r"peft.*adapters"):
        opened(tmp_path)


def test_a_setfit_model_keeps_its_labels_and_its_folder_says_how_to_load_it(tmp_path):
    class SetFitModel:
        labels = ("bad", "good")

        def predict_proba(self, texts):
            return torch.tensor([[0.2, 0.8] if "good" in one else [0.7, 0.3] for one in texts])

        def predict(self, texts):
            return [self.labels[one] for one in self.predict_proba(texts).argmax(1)]

        __call__ = predict

    found = explain_text(SetFitModel(), REVIEW)
    assert (found.label, found.top.text) == ("good", "The film was good.")
    (tmp_path / "config_setfit.json").write_text("{}")
    with pytest.raises(InputError, match=r"SetFitModel\.from_pretrained"):
        opened(tmp_path)


@pytest.mark.parametrize("classes", [3, 6])
@pytest.mark.parametrize("searched", [False, True])
def test_an_svc_of_pairs_gives_its_own_class(classes, searched):
    random, words = np.random.default_rng(0), REVIEW.split()
    texts = [" ".join(random.choice(words, 4)) for _ in range(300)]
    model = make_pipeline(TfidfVectorizer(), SVC(decision_function_shape="ovo"))
    model = GridSearchCV(model, {"svc__C": [1]}, cv=2) if searched else model
    model.fit(texts[:60], np.arange(60) % classes)
    assert predict_texts(opened(model), texts).argmax(1).tolist() == model.predict(texts).tolist()
    assert model.decision_function(texts).shape[1] == classes * (classes - 1) // 2


def test_an_estimator_that_does_not_predict_its_likeliest_class_is_refused():
    wary = FixedThresholdClassifier(LogisticRegression(), threshold=0.95)
    model = make_pipeline(TfidfVectorizer(), wary).fit(TEXTS, [1, 1, 1, 0])
    with pytest.raises(InputError, match="its own `predict` gives 0"):
        opened(model)


def t5():
    sizes = {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 1, "num_heads": 2}
    config = transformers.T5Config(vocab_size=200, decoder_start_token_id=0, **sizes)
    return built(config, transformers.AutoModelForSeq2SeqLM)


@pytest.mark.parametrize("kind", ["causal", "chat", "seq2seq"])
@torch.no_grad()
def test_a_prompted_model_gives_each_answers_share_of_the_likelihood(kind, tmp_path):
    network = t5() if kind == "seq2seq" else gpt2(transformers.AutoModelForCausalLM)
    tokenizer, answers = bare_tokenizer(), ["good", "not good", "very bad"]
    if kind == "chat":
        tokenizer.chat_template = "who: {{ messages[0].content }} one: "

    def likelihood(text, answer):
        asked = f"film: {text} it is"
        ids, found = tokenizer.encode(f"who: {asked} one:" if kind == "chat" else asked), 1.0
        reply = tokenizer.encode(answer)
        for at, token in enumerate(reply):
            given = {"input_ids": [ids + reply[:at]]}
            if kind == "seq2seq":
                given = {"input_ids": [ids], "decoder_input_ids": [[0, *reply[:at]]]}
            logits = network(**{name: torch.tensor(one) for name, one in given.items()}).logits
            found *= logits[0, -1].softmax(-1)[token].item()
        return found

    expected = np.array([[likelihood(text, one) for one in answers] for text in TEXTS])
    expected /= expected.sum(1, keepdims=True)
    for part in (network, tokenizer):
        part.save_pretrained(tmp_path)
    for given in ((network, tokenizer), tmp_path):
        model = opened(given, prompt="film: {} it is", candidates=answers)
        assert predict_texts(model, TEXTS) == pytest.approx(expected, rel=1e-3)
        assert "4 of 4 inputs" in model.usage_notes()[0]  # It is untrained.
        with pytest.raises(InputError, match=r"--classifier\.prompt"):
            opened(given)


def test_a_long_text_is_cut_and_its_prompt_is_not():
    network, tokenizer = gpt2(transformers.AutoModelForCausalLM), bare_tokenizer()
    model = opened((network, tokenizer), prompt="film: {text} it is", candidates=["good", "bad"])
    seen = []
    model.network.register_forward_pre_hook(
        lambda _, args, given: seen.append(given["input_ids"][0]), with_kwargs=True
    )
    predict_texts(model, [LONG * 3])
    assert 56 <= len(seen[0]) <= 64 and tokenizer.decode(seen[0]).endswith("it is")
    assert "cut off" in model.window_note((LONG * 3,))
