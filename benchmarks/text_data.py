"""Public data with known shortcuts, and small models of it, for the text audit's benchmarks.

The folder that is passed in holds clones of these GitHub repositories, under their own names:
AmirhosseinHonardoust/Fake-News-Detector, justmarkham/pycon-2016-tutorial,
t-davidson/hate-speech-and-offensive-language, acmi-lab/counterfactually-augmented-data,
ipavlopoulos/toxic_spans, bhargaviparanjape/clickbait and cardiffnlp/tweeteval.
"""

import gzip
import io
import json
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline

import attriscope

CAD = "counterfactually-augmented-data"


def table(texts: Any, labels: Any, **more: Any) -> pd.DataFrame:
    """In a seeded order."""
    rows = pd.DataFrame({**more, "text": list(texts), "label": list(labels)})
    return rows.dropna().sample(frac=1, random_state=0).reset_index(drop=True)


def news(root: Path, words: int = 20) -> pd.DataFrame:
    folder = root / "Fake-News-Detector/data"
    real, fake = (pd.read_csv(folder / name)["text"] for name in ("True.csv", "Fake.csv"))
    texts = [" ".join(one.split()[:words]) or None for one in [*real, *fake]]
    return table(texts, ["real"] * len(real) + ["fake"] * len(fake))


def sms(root: Path) -> pd.DataFrame:
    rows = pd.read_table(root / "pycon-2016-tutorial/data/sms.tsv", header=None, quoting=3)
    return table(rows[1], rows[0])


def tweets(root: Path) -> pd.DataFrame:
    rows = pd.read_csv(root / "hate-speech-and-offensive-language/data/labeled_data.csv")
    return table(rows["tweet"], np.where(rows["class"] == 2, "harmless", "toxic"))


def inference(root: Path) -> pd.DataFrame:
    parts = (root / CAD / f"NLI/original/{one}.tsv" for one in ("train", "dev", "test"))
    rows = pd.concat(map(pd.read_table, parts))
    return table(rows["sentence2"], rows["gold_label"], question=list(rows["sentence1"]))


def reviews(root: Path, part: str = "train") -> pd.DataFrame:
    rows = pd.read_table(root / CAD / f"sentiment/orig/{part}.tsv")
    return table(rows["Text"].str.replace("<br />", " "), rows["Sentiment"].str.lower())


def headlines(root: Path) -> pd.DataFrame:
    names = ("clickbait_data.gz", "non_clickbait_data.gz")
    bait, plain = (
        re.findall(".+", gzip.decompress((root / "clickbait/dataset" / one).read_bytes()).decode())
        for one in names
    )
    return table(bait + plain, ["clickbait"] * len(bait) + ["news"] * len(plain))


def irony(root: Path) -> pd.DataFrame:
    texts, labels = (
        (root / f"tweeteval/datasets/irony/train_{one}.txt").read_text("utf-8").splitlines()
        for one in ("text", "labels")
    )
    return table(texts, ["ironic" if one == "1" else "literal" for one in labels])


def words_of(text: str) -> list[str]:
    return re.findall(r"\w\w+", text.lower())


def edited_words(root: Path, *parts: str) -> dict[str, float]:
    """For each word, the share of its uses that people took out to turn a review."""
    files = (root / CAD / f"sentiment/combined/paired/{one}_paired.tsv" for one in parts)
    rows = pd.concat(map(pd.read_table, files))["Text"].tolist()
    uses, edits = Counter[str](), Counter[str]()
    for original, revised in zip(rows[::2], rows[1::2], strict=True):
        uses.update(before := Counter(words_of(original)))
        edits.update(before - Counter(words_of(revised)))
    return {word: edits[word] / count for word, count in uses.items()}


def toxic_sentences(root: Path, half: int) -> tuple[pd.DataFrame, dict[str, float]]:
    """Sentences by whether people marked a span, and the marked share of each word's uses."""
    rows = pd.read_csv(root / "toxic_spans/SemEval2021/data/tsd_train.csv")[half::2]
    texts, labels, uses, marks = [], [], Counter[str](), Counter[str]()
    for spans, text in rows.to_numpy():
        marked = set(json.loads(spans))
        for word in re.finditer(r"\w\w+", text):
            uses[word[0].lower()] += 1
            marks[word[0].lower()] += word.start() in marked
        for sentence in re.finditer(r"\w[^.!?\n]*[.!?]*", text):
            texts.append(sentence[0])
            labels.append("harmless" if marked.isdisjoint(range(*sentence.span())) else "toxic")
    return table(texts, labels), {word: marks[word] / count for word, count in uses.items()}


def linear(rows: pd.DataFrame, characters: bool = False) -> Pipeline:
    """Logistic regression on the TF-IDF of words, or of character n-grams with their case."""
    grams = {"analyzer": "char_wb", "ngram_range": (2, 4), "lowercase": False} if characters else {}
    classifier = LogisticRegression(C=1 if characters else 10, max_iter=1000)
    model = make_pipeline(TfidfVectorizer(min_df=2, **grams), classifier)
    return model.fit(rows["text"], rows["label"])


class OverlapModel:
    """Logistic regression on the hypothesis's words, and the share of them that the premise has."""

    def __init__(self, rows: pd.DataFrame) -> None:
        self.words = CountVectorizer(binary=True, min_df=2).fit(rows["text"])
        features = self._features(rows["question"], rows["text"])
        self.classifier = LogisticRegression(C=0.3, max_iter=1000).fit(features, rows["label"])
        self.classes_ = self.classifier.classes_

    def __call__(self, premises: Sequence[str], hypotheses: Sequence[str]) -> np.ndarray:
        return self.classifier.predict_proba(self._features(premises, hypotheses))

    def _features(self, premises: Sequence[str], hypotheses: Sequence[str]) -> Any:
        shares = [
            [5 * np.isin(words_of(second), words_of(first)).sum() / max(1, len(words_of(second)))]
            for first, second in zip(premises, hypotheses, strict=True)
        ]
        return sparse.hstack([self.words.transform(hypotheses), sparse.csr_matrix(shares)])


def audited(model: Any, data: Any, out: Path | str, **settings: Any) -> attriscope.Run:
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        quiet = {"wandb": {"mode": "disabled"}}
        return attriscope.evaluate(model, config="audit", data=data, out=out, **quiet, **settings)
