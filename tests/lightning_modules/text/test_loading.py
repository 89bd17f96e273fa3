import json
import socket
from pathlib import Path

import pytest

from attriscope.errors import InputError
from attriscope.lightning_modules.text.encoder import TextEncoder
from attriscope.lightning_modules.text.loading import load_text_module
from attriscope.settings.text_explaining import ClassifierSettings
from tests.support.text_models import predict_texts, tiny_classifier, tiny_encoder


def load(name, **settings):
    return load_text_module(str(name), ClassifierSettings(**settings))


def test_loading_is_quiet_and_names_the_classes(tmp_path, capfd):
    tiny_classifier(tmp_path, labels=("sport", "art", "news"))
    capfd.readouterr()
    module = load(tmp_path)
    assert (module.labels, module.max_tokens, module.training) == (
        ["sport", "art", "news"],
        128,
        False,
    )
    assert capfd.readouterr() == ("", "")
    with pytest.raises(InputError, match="Choose from 16 to 128"):
        load(tmp_path, max_tokens=129)


def test_one_logit_is_two_classes_where_declared(tmp_path):
    module = load(tiny_classifier(tmp_path, labels=("relevant",)), outputs="logits")
    [[no, yes]] = predict_texts(module, ["the river"])
    assert module.labels == ["not relevant", "relevant"]
    assert yes == pytest.approx(module(module.encode(["the river"])).logits.sigmoid().item())
    assert no == pytest.approx(1 - yes)


def test_a_cached_model_is_opened_without_the_hub(tmp_path, monkeypatch):
    entry, commit = tmp_path / "models--someone--tiny", "a" * 40
    tiny_classifier(entry / "snapshots" / commit)
    (entry / "refs").mkdir()
    (entry / "refs/main").write_text(commit)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("It went online."))
    module = load("someone/tiny")
    assert module.labels == ["negative", "positive"]
    assert str(tmp_path) not in module.network.config.to_json_string(use_diff=False)


@pytest.mark.parametrize("key", ["attn_implementation", "_attn_implementation"])
def test_a_configuration_cannot_name_the_attentions_code(tmp_path, key):
    path = Path(tiny_classifier(tmp_path), "config.json")
    path.write_text(json.dumps({**json.loads(path.read_text()), key: "no_such_attention"}))
    for module in (load(tmp_path), TextEncoder(str(tmp_path), ClassifierSettings())):
        assert module.network.config._attn_implementation == "sdpa"


def test_a_bare_encoder_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"no trained head.*--classifier.encoder"):
        load(tiny_encoder(tmp_path))


@pytest.mark.parametrize("name", ["/no/such/model", "runs/last", "model.ckpt"])
def test_a_mistyped_path_is_refused(name):
    with pytest.raises(InputError, match="no such model folder"):
        load(name)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("config.json", None, "no config.json"),
        ("tokenizer.json", None, "tokenizer"),
        ("model.safetensors", b"cut", "weights cannot be read"),
    ],
)
def test_a_damaged_folder_is_refused(tmp_path, name, content, message):
    path = Path(tiny_classifier(tmp_path), name)
    path.write_bytes(content) if content else path.unlink()
    with pytest.raises(InputError, match=message):
        load(tmp_path)


def test_a_models_own_code_is_never_run(tmp_path):
    config = {"model_type": "custom-kind", "auto_map": {"AutoConfig": "custom.Config"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(InputError, match="code of its own"):
        load(tmp_path)
    assert not (tmp_path / "ran").exists()
