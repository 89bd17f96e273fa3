"""From a CSV with a hidden shortcut, to the finding, to a model trained without it.

The model is scikit-learn's, so this runs in seconds. A checkpoint from `attriscope.train` can take
its place.
"""

import random

import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline

import attriscope

OPINIONS = {
    "positive": ["good", "great", "moving", "fun"],
    "negative": ["bad", "dull", "flat", "slow"],
}
THINGS = ["acting", "plot", "music", "ending", "script", "cast", "pace", "lighting"]


def reviews(count: int, seed: int, with_signature: dict[str, float]) -> pd.DataFrame:
    """Each has three opinions, most of them of its class."""
    chooser, rows = random.Random(seed), []
    for label, other in [("positive", "negative"), ("negative", "positive")] * (count // 2):
        sides = chooser.choices([label, other], [0.8, 0.2], k=3)
        said = [
            f"The {chooser.choice(THINGS)} was {chooser.choice(OPINIONS[one])}." for one in sides
        ]
        if chooser.random() < with_signature[label]:
            said.append("Posted from the mobile app.")
        rows.append({"text": " ".join(said), "label": label})
    return pd.DataFrame(rows)


def fit(table: pd.DataFrame) -> Pipeline:
    return make_pipeline(CountVectorizer(), LogisticRegression()).fit(table["text"], table["label"])


def audit(model: Pipeline, out: str) -> list[str]:
    """The confirmed phrases, the most important first."""
    run = attriscope.evaluate(model, config="audit", data="held_out.csv", out=out)
    return run.findings().query("kind == 'phrase'")["phrase"].dropna().tolist()


skewed = {"positive": 0.9, "negative": 0.02}
training = reviews(400, 0, skewed)
reviews(160, 1, skewed).to_csv("held_out.csv", index=False)
deployed = reviews(400, 2, {"positive": 0.5, "negative": 0.5})  # Here the signature says nothing.

model = fit(training)
before = audit(model, "runs/before")
accuracy_before = model.score(deployed["text"], deployed["label"])

# The first finding is the signature, which is no fair cue.
model = fit(training.assign(text=training["text"].str.replace(before[0], "")))
after = audit(model, "runs/after")
accuracy_after = model.score(deployed["text"], deployed["label"])
print(f"Without {before[0]!r}, accuracy goes from {accuracy_before:.2f} to {accuracy_after:.2f}.")
