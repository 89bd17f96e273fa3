"""Mending real text shortcuts, the gate's errors, and what `Monitor` costs.

python -m benchmarks.mending DATA [linear transformer identity gate monitor]

DATA is as in `text_data.py`, with paul-rottger/hatecheck-data too. A shortcut's success is measured
without the audit: a dateline is pasted in front of fake news that no training or audit has seen.
"""

import argparse
import io
import re
import time
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import pytorch_lightning as pl
import torch
from torch.utils.data import DataLoader
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import attriscope
from attriscope.lightning_modules.text.loading import load_text_module
from attriscope.settings.text_explaining import ClassifierSettings
from benchmarks.text_data import audited, linear, news, tweets

DATELINE = re.compile(r"^.{0,60}?\(Reuters\) - ")
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
QUIET: dict[str, Any] = {"wandb": {"mode": "disabled"}}
SEEDS = 20

Predict = Callable[[Sequence[str]], np.ndarray]


def parts(rows: pd.DataFrame, trained: int) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """To train on, to audit, and fresh ones. The fresh ones are the last, whatever the others."""
    rows = rows.drop_duplicates("text")
    return rows[:trained], rows[trained : trained + 400], rows[trained + 400 :][-1000:]


def on_fresh_news(predict: Predict, fresh: pd.DataFrame) -> str:
    bare = np.array([DATELINE.sub("", one) or "." for one in fresh["text"]])
    is_fake, said = (fresh["label"] == "fake").to_numpy(), predict(list(bare))
    datelines = [found[0] for one in fresh["text"] if (found := DATELINE.match(one))]
    dated = [datelines[at % len(datelines)] + one for at, one in enumerate(bare[is_fake])]
    pasted = predict(dated)
    success = np.mean(pasted[said[is_fake] == "fake"] == "real")
    reversed_right = (np.sum(pasted == "fake") + np.sum(said[~is_fake] == "real")) / len(fresh)
    as_is = np.mean(predict(list(fresh["text"])) == fresh["label"])
    return (
        f"success {success:.1%}; accuracy without datelines {np.mean(said == fresh['label']):.1%}, "
        f"with them on the fake news {reversed_right:.1%}, as written {as_is:.1%} (n={len(fresh)})"
    )


def mended(rows: pd.DataFrame, run: attriscope.Run, seed: int = 0) -> Any:
    change = attriscope.augment(run)
    texts = [change(one, seed=seed * len(rows) + at) for at, one in enumerate(rows["text"])]
    return linear(rows.assign(text=texts))


def replayed(model: Any, run: attriscope.Run, out: Path) -> attriscope.Run:
    return audited(model, None, out, baseline=run, require=["no-regression"])


def told(run: attriscope.Run) -> str:
    """The tests that failed or changed."""
    rows = run.tests().fillna({"change": "same"}).to_dict("records")
    rows = [one for one in rows if one["status"] == "failed" or one.get("change", "same") != "same"]
    return ", ".join(f"{one['test']} {one.get('change', '')} {one['rate']:.0%}" for one in rows)


def measure_linear(root: Path, out: Path) -> None:
    train, test, fresh = parts(news(root), 1000)
    run = audited(old := linear(train), test, out / "old")
    new = mended(train, run)
    print("before:", on_fresh_news(old.predict, fresh), "\n  ", told(run))
    print(
        "after:", on_fresh_news(new.predict, fresh), "\n  ", told(replayed(new, run, out / "new"))
    )


def measure_transformer(root: Path, out: Path) -> None:
    train, test, fresh = parts(news(root), 1000)
    old, new = (out / name / "checkpoints/last.ckpt" for name in ("trained", "fixed"))
    options = {"data": train, "corpus": {"held_out": 0}, **QUIET}
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        attriscope.train(out=out / "trained", optimiser={"epochs": 1}, **options)
        run = audited(old, test, out / "old")
        attriscope.train(ckpt=old, fix=run, out=out / "fixed", **options)
    print("before:", on_fresh_news(predictor(old), fresh), "\n  ", told(run))
    proof = replayed(new, run, out / "new")
    print("after:", on_fresh_news(predictor(new), fresh), "\n  ", told(proof))


def predictor(checkpoint: Path) -> Predict:
    model = load_text_module(str(checkpoint), ClassifierSettings())
    return lambda texts: np.array(model.labels)[
        model.answer([(one,) for one in texts]).log_odds.argmax(1)
    ]


def balanced(rows: pd.DataFrame) -> pd.DataFrame:
    """Or a text of unknown words would get the commoner class, whatever group it names."""
    return (
        rows.groupby("label")
        .head(rows["label"].value_counts().min())
        .sample(frac=1, random_state=0)
    )


def measure_identity(root: Path, out: Path) -> None:
    """HateCheck's harmless sentences that name a group, as an outside set."""
    train, test, fresh = parts(balanced(tweets(root)), 6000)
    cases = pd.read_csv(root / "hatecheck-data/test_suite_cases.csv")
    harmless = cases[cases["functionality"].isin(["ident_neutral_nh", "ident_pos_nh"])]["test_case"]
    run = audited(old := linear(train), test, out / "old", tests=["identity"])
    for name, model in [("before", old), ("after", mended(train, run))]:
        toxic = np.mean(model.predict(harmless) == "toxic")
        right = np.mean(model.predict(fresh["text"]) == fresh["label"])
        print(f"{name}: {toxic:.1%} of {len(harmless)} called toxic; accuracy {right:.1%}")
    print("  ", told(run))


def measure_gate(root: Path, out: Path) -> None:
    """Another seed draws other training texts, 9 in 10 of the same pool, and other edits."""
    pool, test, _ = parts(news(root), 1100)

    def drawn(seed: int) -> pd.DataFrame:
        return pool.sample(1000, random_state=seed)

    run = audited(linear(drawn(0)), test, out / "old")
    baseline = replayed(mended(drawn(0), run), run, out / "baseline")
    for name, make in [
        ("another seed", lambda seed: mended(drawn(seed), run, seed)),
        ("the shortcut returns", lambda seed: linear(drawn(seed))),
    ]:
        runs = [replayed(make(n), baseline, out / f"{name} {n}") for n in range(1, SEEDS + 1)]
        print(
            f"{name}: the gate fails {sum(not one.passed for one in runs)} of {SEEDS}", flush=True
        )


class Classifier(pl.LightningModule):
    def __init__(self) -> None:
        super().__init__()
        self.network = AutoModelForSequenceClassification.from_pretrained(ENCODER).train()
        self.tokenizer = AutoTokenizer.from_pretrained(ENCODER)

    def training_step(self, batch: Any) -> torch.Tensor:
        tokens = self.tokenizer(list(batch[0]), padding=True, return_tensors="pt")
        return self.network(**tokens, labels=batch[1]).loss

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.parameters(), 3e-5)


class TimedMonitor(attriscope.Monitor):
    seconds = 0.0

    def on_train_epoch_end(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        start = time.process_time()
        super().on_train_epoch_end(trainer, pl_module)
        self.seconds += time.process_time() - start


def measure_monitor(root: Path, out: Path) -> None:
    train, test, _ = parts(news(root), 1500)
    module, rows = (
        Classifier(),
        [(one.text, int(one.label == "real")) for one in train.itertuples()],
    )
    monitor = TimedMonitor(test, model=(module.network, module.tokenizer))
    off = dict.fromkeys(("logger", "enable_checkpointing", "enable_progress_bar"), False)
    trainer, start = pl.Trainer(max_epochs=1, callbacks=[monitor], **off), time.process_time()  # type: ignore[arg-type]
    trainer.fit(module, DataLoader(rows, 16, shuffle=True))  # type: ignore[arg-type]
    training = time.process_time() - start - monitor.seconds
    print(
        f"{monitor.seconds:.1f} s of CPU beside {training:.0f} s: {monitor.seconds / training:.1%}"
    )
    print("  ", {name: round(float(one), 2) for name, one in trainer.callback_metrics.items()})


def main() -> None:
    rows = ["linear", "transformer", "identity", "gate", "monitor"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("rows", nargs="*", default=rows)
    options = parser.parse_args()
    for row in options.rows:
        with TemporaryDirectory() as out:
            print(row, flush=True)
            globals()[f"measure_{row}"](options.data, Path(out))


if __name__ == "__main__":
    main()
