import json

from attriscope.datamodules.batches import Share
from attriscope.datamodules.text.corpus import open_corpus
from attriscope.datamodules.text.labelled import LabelledSplit
from attriscope.datamodules.text.training import LabelledWindows
from attriscope.datamodules.text.windows import Windower
from attriscope.settings.text_data import CorpusSettings
from tests.support.text_models import tiny_tokenizer


def test_an_answer_is_always_in_view_and_other_texts_show_every_window(tmp_path):
    context = "the " * 40 + "bridge " + "the " * 10
    rows = [
        {"context": context, "question": "what?", "answers": answers}
        for answers in ([{"text": "bridge", "answer_start": 160}], [])
    ]
    (tmp_path / "qa.json").write_text(json.dumps(rows))
    corpus, tokenizer = open_corpus(str(tmp_path / "qa.json"), CorpusSettings()), tiny_tokenizer()
    split = LabelledSplit(["unanswerable", "answerable"], [0, 1], [], [])
    windows = LabelledWindows(corpus, split, Windower(tokenizer, 20), seed=0)

    batches = [windows[Share([0, 1], 0.5, epoch)] for epoch in range(20)]
    bridge = tokenizer.convert_tokens_to_ids("bridge")
    in_view = {tuple((batch.tokens["input_ids"] == bridge).any(1).tolist()) for batch in batches}
    assert in_view == {(True, True), (True, False)}
    assert batches[0].label.tolist() == [1, 0]
