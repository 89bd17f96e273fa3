import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from attriscope.datamodules.text.windows import MAX_PADDING, Windower, batches_by_length, text_mask
from attriscope.errors import InputError
from tests.support.text_models import WORDS, tiny_tokenizer

CPU = torch.device("cpu")
TOKENIZER = tiny_tokenizer()
WINDOWER = Windower(TOKENIZER, 24)


@pytest.mark.parametrize("question", ["", "who built it?"])
def test_whole_texts_match_the_tokenizer(question):
    texts = ["the old bridge", "", "a café 😀 in the city"]
    expected = TOKENIZER(*([[question] * 3] if question else []), texts, padding=True)
    encoding = WINDOWER.whole(texts, question)
    assert {name: encoding[name].tolist() for name in expected} == dict(expected)
    assert encoding["text_mask"].sum(1).tolist() == [len(TOKENIZER.tokenize(one)) for one in texts]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=90), st.sampled_from(["", "who is it?"]))
def test_windows_fit_and_lose_no_word(words, question):
    text, seen = " ".join(words), []
    for window in WINDOWER.split([text], question)[0]:
        assert len(window) <= 24
        assert ("?" in window.tokens) == bool(question)
        for own, kind, span in zip(text_mask(window), window.type_ids, window.offsets, strict=True):
            if own:
                assert kind == bool(question)
                seen.append(span)
    assert [text[start:end] for start, end in (sorted(set(seen)) if question else seen)] == words


def test_a_question_that_fills_the_window_is_refused():
    with pytest.raises(InputError, match="too few"):
        WINDOWER.split(["the river " * 20], "who " * 20)


@settings(derandomize=True, max_examples=50)
@given(st.lists(st.integers(2, 600)))
def test_batches_hold_each_text_once_with_little_padding(lengths):
    batches = list(batches_by_length(lengths, 500, CPU))
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    for batch in batches:
        own = [lengths[index] for index in batch]
        assert len(own) == 1 or max(own) * len(own) <= min(500, sum(own) / (1 - MAX_PADDING) + 1e-9)


def test_equal_lengths_share_a_batch():
    assert list(batches_by_length([100, 20, 100, 99], 500, CPU)) == [[0, 2, 3], [1]]


@pytest.mark.parametrize(("device", "sizes"), [("cpu", [2, 2, 2, 2]), ("cuda", [8])])
def test_only_a_cpu_takes_smaller_batches_than_asked(device, sizes):
    batches = batches_by_length([512] * 8, 4096, torch.device(device))
    assert [len(batch) for batch in batches] == sizes
