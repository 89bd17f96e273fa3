"""The forest's accuracy over the number of texts, from the embeddings of a finished `shift` run.

python -m benchmarks.shift_curve RUN --sizes 5 --figure curve.png

The run's data sets are pooled. Every text is tested once, in four folds that keep it beside its
altered copy, so the intervals are half as wide as the report's. Each size halves the training set.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold
from tqdm import tqdm

from attriscope.analysis.text.shift import DETECTED, gather
from attriscope.report.blocks import Canvas, Figure
from attriscope.report.drawing import GREY, save_figure
from attriscope.report.shift import COLOUR, TITLE
from attriscope.runs.folder import RunFolder
from attriscope.xai.statistics import Estimate, group_interval
from attriscope.xai.text.shift.alterations import ORIGINAL
from attriscope.xai.text.shift.distances import best_forest

FOLDS = 4


def cross_validated(originals: np.ndarray, altered: np.ndarray, training: int) -> Estimate:
    """The accuracy over all texts, of forests that each learn from `training` others."""
    right = np.zeros(len(originals))
    for fold, (train, test) in enumerate(KFold(FOLDS, shuffle=True, random_state=0).split(right)):
        train = np.random.default_rng(fold).permutation(train)[:training]
        embeddings = np.concatenate([originals[train], altered[train]])
        forest = best_forest(embeddings, np.repeat([False, True], len(train)), fold)
        right[test] = np.mean([~forest.predict(originals[test]), forest.predict(altered[test])], 0)
    return group_interval(right, np.arange(len(right)))


def measure(run: RunFolder, sizes: int) -> pd.DataFrame:
    gathered, jobs, rows = gather(run), [], []
    for encoder in dict.fromkeys(one.encoder for one in gathered):
        own = [one.sets for one in gathered if one.encoder == encoder]
        sets = {name: np.concatenate([one[name] for one in own]) for name in own[0]}
        most = len(sets[ORIGINAL]) * (FOLDS - 1) // FOLDS
        names = [name for name in DETECTED if name in sets]
        jobs += [(encoder, sets, name, most >> n) for n in range(sizes) for name in names]
    for encoder, sets, name, training in tqdm(jobs):
        accuracy = cross_validated(sets[ORIGINAL], sets[name], training)
        rows.append((encoder, name, training, accuracy.n, *accuracy[:3]))
    columns = ["encoder", "removal", "training", "tested", "accuracy", "low", "high"]
    return pd.DataFrame(rows, columns=columns).sort_values(columns[:3])


def draw(table: pd.DataFrame, path: Path) -> None:
    def curves(canvas: Canvas) -> None:
        panels = canvas.subplots(table["encoder"].nunique(), squeeze=False)[:, 0]
        for axes, (encoder, own) in zip(panels, table.groupby("encoder"), strict=True):
            for name, curve in own.groupby("removal"):
                sizes, colour = curve["training"], COLOUR[name]
                axes.plot(sizes, curve["accuracy"], "o-", color=colour, label=TITLE[name])
                axes.fill_between(sizes, curve["low"], curve["high"], color=colour, alpha=0.2, lw=0)
            axes.axhline(0.5, color=GREY, linestyle="--", linewidth=1)
            axes.set(title=encoder, xscale="log", xlabel="Training texts", ylabel="Accuracy")
            axes.set_xticks(sizes, sizes)
            axes.minorticks_off()
            axes.legend()

    height = 2.4 * table["encoder"].nunique()
    save_figure(Figure(path.stem, "", curves, height=height), path.parent, ["png"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--sizes", type=int, default=1)
    parser.add_argument("--figure", type=Path, help="a PNG file to write")
    options = parser.parse_args()
    table = measure(RunFolder(options.run), options.sizes)
    print(table.to_string(index=False, float_format="{:.3f}".format))
    if options.figure:
        draw(table, options.figure)


if __name__ == "__main__":
    main()
