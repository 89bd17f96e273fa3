import json

import pytest
import pytorch_lightning as pl
import torch
from pytorch_lightning.callbacks import ModelCheckpoint

from attriscope.datamodules.batches import Share
from attriscope.datamodules.text.corpus import open_corpus
from attriscope.datamodules.text.labelled import LabelledSplit
from attriscope.datamodules.text.training import LabelledWindows, TextTraining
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


class Recorder(pl.LightningModule):
    def __init__(self):
        super().__init__()
        self.weight, self.seen = torch.nn.Parameter(torch.zeros(1)), []

    def training_step(self, batch):
        self.seen.append((batch.seed, batch.tokens["input_ids"].tolist()))

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters())


@pytest.mark.parametrize("workers", [0, 1])
def test_a_resumed_training_sees_the_batches_of_an_unbroken_one(tmp_path, workers):
    rows = [("the film " * count, count % 2) for count in range(1, 9)]
    corpus = open_corpus(rows, CorpusSettings())
    split = LabelledSplit(["0", "1"], list(range(8)), [], [])
    windows = LabelledWindows(corpus, split, Windower(tiny_tokenizer(), 8), seed=0)

    def fit(epochs, checkpoint=None):
        module, saver = Recorder(), ModelCheckpoint(tmp_path, str(epochs))
        options = {"logger": False, "enable_progress_bar": False, "accelerator": "cpu"}
        trainer = pl.Trainer(max_epochs=epochs, callbacks=saver, **options)
        trainer.fit(module, TextTraining(windows, 2, workers), ckpt_path=checkpoint)
        return module.seen

    assert fit(1) + fit(2, tmp_path / "1.ckpt") == fit(2)
