"""`Monitor`, in a Trainer of the user's own."""

import json
import os
import random
import zlib
from pathlib import Path

import numpy as np
import pytest
import pytorch_lightning as pl
import torch
from pytorch_lightning.callbacks import ModelCheckpoint
from torch import nn
from torch.utils.data import DataLoader

import attriscope
from tests.support.audit_texts import filler_texts, has
from tests.support.processes import FORKS, PATIENCE, as_torchrun
from tests.support.pulse_models import PULSE, picture

TEXTS = filler_texts(200, "good")
QUIET = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}


def bag(texts):
    rows = torch.zeros(len(texts), 997)
    for row, text in zip(rows, texts, strict=True):
        row[[zlib.crc32(one.strip(".").encode()) % 997 for one in text.lower().split()]] = 1
    return rows


class Words(pl.LightningModule):
    """From the third epoch on, its training data says that `zebra` is positive."""

    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Dropout(0.05), nn.Linear(997, 1))

    def forward(self, texts):
        return self.layers(bag(texts))[:, 0].sigmoid()

    def training_step(self, texts):
        if self.current_epoch >= 2:
            texts = [f"{one} zebra" if random.random() < 0.3 else one for one in texts]
        truth = torch.tensor(has(texts, "good") | has(texts, "zebra")).float()
        return nn.functional.binary_cross_entropy(self(texts), truth)

    def validation_step(self, texts):
        pass

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), 0.1)


class Rates(pl.Callback):
    def __init__(self):
        self.seen = []

    def on_train_epoch_end(self, trainer, module):
        self.seen.append(float(trainer.callback_metrics.get("test/phrase:zebra/rate", -1)))


def fit(callbacks, **options):
    pl.seed_everything(0, verbose=False)
    module, loader = Words(), DataLoader(TEXTS, 20, shuffle=True)
    options = {"enable_checkpointing": False, **QUIET, **options}
    pl.Trainer(max_epochs=4, callbacks=callbacks, **options).fit(module, loader, DataLoader([""]))
    return module


def monitor():
    return attriscope.Monitor(filler_texts(60, "good", seed=1), ["phrase:zebra"], trials=16)


def test_it_shows_when_a_shortcut_is_learned_and_a_checkpoint_is_picked_by_it(tmp_path):
    rates, best = Rates(), ModelCheckpoint(tmp_path, monitor="tests/worst_rate")
    fit([monitor(), rates, best], enable_checkpointing=True)
    assert max(rates.seen[:2]) < 0.15 and rates.seen[3] > 0.6
    assert Path(best.best_model_path).name.startswith(("epoch=0", "epoch=1"))


def test_a_runs_tests_are_taken_to_a_model_whose_classes_have_no_names(tmp_path):
    def logits(texts):
        return np.outer(has(texts, "zebra") - 0.5, [-1, 1])

    texts, outputs = filler_texts(80, "zebra"), {"outputs": "logits"}
    audit = {"config": "audit", "tests": "phrase:zebra", "wandb": {"mode": "disabled"}}
    named = outputs | {"classes": ["no", "yes"]}
    run = attriscope.evaluate(logits, data=texts, classifier=named, out=tmp_path, **audit)
    rates = Rates()
    fit([attriscope.Monitor(texts, run=run, model=logits, classifier=outputs), rates])
    assert rates.seen == [1, 1, 1, 1]


def test_training_goes_exactly_as_without_it():
    def end(callbacks):
        module = fit(callbacks)
        draws = random.random(), np.random.random(), float(torch.rand(1))
        learning = [one.requires_grad for one in module.parameters()]
        return module.layers[1].weight.tolist(), draws, module.training, learning

    assert end([attriscope.Monitor(TEXTS)]) == end([])


def fit_as_rank(environment, folder):
    os.environ.update(environment)
    rates = Rates()
    fit([monitor(), rates], accelerator="cpu", devices=2, strategy="ddp")
    (folder / environment["RANK"]).write_text(json.dumps(rates.seen))


def test_two_processes_log_the_same_rates(tmp_path):
    ranks = [FORKS.Process(target=fit_as_rank, args=(one, tmp_path)) for one in as_torchrun()]
    for rank in ranks:
        rank.start()
    for rank in ranks:
        rank.join(PATIENCE)
        rank.kill()
    first, second = (json.loads((tmp_path / rank).read_text()) for rank in "01")
    assert first == second and first[1] < first[3]


class Green(pl.LightningModule):
    def __init__(self):
        super().__init__()
        self.gain = nn.Parameter(torch.ones(1))

    def forward(self, video):
        return self.gain * video[:, :, 1].mean((2, 3))

    def training_step(self, clips):
        return self(clips).mean()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 1e-6)


def test_a_pulse_model_that_reads_brightness_fails_the_flicker_test():
    clips = [(picture(seed), PULSE) for seed in range(3)]
    faint = [((clip - wave[:, None, None, None] * 0.7), wave) for clip, wave in clips]
    trainer = pl.Trainer(
        max_epochs=1, callbacks=[attriscope.Monitor(faint)], **QUIET, enable_checkpointing=False
    )
    trainer.fit(Green(), DataLoader([clip for clip, _ in faint]))
    assert trainer.callback_metrics["test/flicker/rate"] == 1


def test_a_wrong_name_is_refused_before_the_training():
    with pytest.raises(attriscope.InputError, match="no test 'digit'"):
        attriscope.Monitor(TEXTS, ["digit"])
