import numpy as np

from attriscope.lightning_modules.text.encoder import TextEncoder
from attriscope.settings.text_explaining import ClassifierSettings
from tests.support.text_models import tiny_encoder

TEXTS = ["the old bridge", "The  old bridge", "a long river in a new city"]


def counted(folder):
    encoder, rows = TextEncoder(folder, ClassifierSettings()), []
    encoder.network.register_forward_hook(lambda _, __, output: rows.extend(output[0]))
    return encoder, rows


def test_the_same_tokens_are_embedded_once_by_each_encoder(tmp_path):
    folder = tiny_encoder(tmp_path / "first", seed=11)
    encoder, rows = counted(folder)
    embeddings = encoder.embed(TEXTS)
    assert len(rows) == 2
    alone = encoder.network(encoder.windower.whole(TEXTS[2:])["input_ids"]).last_hidden_state
    np.testing.assert_allclose(embeddings[2], alone[0, 0].detach(), atol=1e-6)

    again, rows = counted(folder)
    np.testing.assert_array_equal(again.embed(TEXTS), embeddings)
    assert not rows
    other, _ = counted(tiny_encoder(tmp_path / "second", seed=12))
    assert not np.allclose(other.embed(TEXTS), embeddings)
