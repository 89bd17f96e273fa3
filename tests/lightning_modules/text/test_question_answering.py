import json

import pytest

from attriscope.datamodules.text.windows import Windower, text_mask
from attriscope.lightning_modules.text.loading import load_text_module
from attriscope.settings.text_explaining import ClassifierSettings
from tests.support.text_models import predict_texts


@pytest.fixture(scope="module")
def roberta(shared):
    return load_text_module("deepset/tinyroberta-squad2", ClassifierSettings())


def test_probabilities_match_the_published_code(roberta, shared):
    lines = (shared / "known-answers/quackie/tinyroberta.jsonl").read_text().splitlines()
    cases = sorted(map(json.loads, lines), key=lambda case: len(case["context"]))[:3]
    assert any(not any(mask) for case in cases for mask in case["masks"])  # An empty context.
    for case in cases:
        masked = [
            " ".join(
                sentence for sentence, kept in zip(case["sentences"], mask, strict=True) if kept
            )
            for mask in case["masks"]
        ]
        found = predict_texts(roberta, [case["context"], *masked], case["question"])[:, 1]
        assert found == pytest.approx([case["p_answerable"], *case["p_masked"]], abs=1e-3)


def test_robertas_limit_and_the_offsets_of_its_windows(roberta):
    assert roberta.max_tokens == 512
    text = "It is a long old river in a new city " * 5
    windows = Windower(roberta.tokenizer, 20).split([text.strip()])[0]
    spans = [
        s for one in windows for s, own in zip(one.offsets, text_mask(one), strict=True) if own
    ]
    assert [text[start:end].strip() for start, end in spans] == text.split()
