"""The text audit on black boxes: logistic regressions with and without a planted shortcut.

python -m benchmarks.shortcuts polarity-v2.zip
"""

import argparse
import io
import random
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline

import attriscope
from attriscope.datamodules.text.corpus import open_corpus
from attriscope.runs.folder import RunFolder
from attriscope.settings.text_data import CorpusSettings
from attriscope.settings.text_experiments import SHORTCUT_KINDS
from attriscope.xai.audit.judging import judge
from attriscope.xai.audit.text.findings import shortcuts as found_shortcuts
from attriscope.xai.text.twins import TextShortcut, shortcuts

WORDS, AUDITED = 60, 200


def endings(reviews: Path) -> pd.DataFrame:
    """Each review's last words, in a seeded order."""
    corpus = open_corpus(reviews, CorpusSettings())
    rows = [(" ".join(one.text.split()[-WORDS:]), one.label) for one in corpus]
    random.Random(0).shuffle(rows)
    return pd.DataFrame(rows, columns=["text", "label"])


def fit(table: pd.DataFrame) -> Pipeline:
    model = make_pipeline(CountVectorizer(binary=True), LogisticRegression(max_iter=1000))
    return model.fit(table["text"], table["label"])


def rank(model: Pipeline, texts: pd.DataFrame, planted: TextShortcut, whole: bool) -> int | None:
    with TemporaryDirectory() as out, redirect_stdout(io.StringIO()):
        attriscope.evaluate(model, config="audit", data=texts, out=out, wandb={"mode": "disabled"})
        audit = RunFolder(out).audit()
        assert audit is not None
        tried = found_shortcuts(judge(audit))
    return planted.rank_among(tried, whole)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reviews", type=Path)
    table = endings(parser.parse_args().reviews)
    clean = fit(table[AUDITED:])
    print(f"Clean accuracy: {clean.score(table['text'][:AUDITED], table['label'][:AUDITED]):.2f}")
    for one in shortcuts(SHORTCUT_KINDS, 5, [*clean.classes_], (), seed=0):
        planted = table.assign(text=[one.planted(text, label, 0) for text, label in table.values])
        twin, texts = fit(planted[AUDITED:]), planted[:AUDITED]
        ranks = rank(twin, texts, one, whole=True), rank(clean, texts, one, whole=False)
        print(f"{one.name:12}{one.written:36}rank {ranks[0]}, for the clean model {ranks[1]}")


if __name__ == "__main__":
    main()
