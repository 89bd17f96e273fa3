"""The GUTEK paper's values (Figure 1, Table 2 and section 2.2), to stand beside a run's."""

import re

from attriscope.report.text.published import DATA_SETS

WORDS, SENTENCES = 137.7, 5.1  # In a SQuAD context.
BERT = "bert-base-uncased"
ENCODERS = (BERT, "distilbert-base-uncased", "roberta-base", "electra-small-discriminator")
# A data set is recognised by its file's name.
DOMAINS = {
    **{name: DATA_SETS[name] for name in ("Amazon", "NYT", "Reddit")},
    "Wikipedia": r"squad(?!shifts)|(train|dev)-v[12]\.",
}
WASSERSTEIN = {"sentence": 4.1, "matched_words": 8.6}  # BERT, on 10,000 Wikipedia texts.
ACCURACY = {  # In the order of ENCODERS.
    ("Wikipedia", "few_words"): (0.81, 0.79, 0.86, 0.92),
    ("Wikipedia", "sentence"): (0.57, 0.56, 0.70, 0.60),
    ("Amazon", "few_words"): (0.81, 0.79, 0.87, 0.92),
    ("Amazon", "sentence"): (0.59, 0.56, 0.76, 0.60),
    ("NYT", "few_words"): (0.81, 0.78, 0.87, 0.91),
    ("NYT", "sentence"): (0.59, 0.57, 0.76, 0.61),
    ("Reddit", "few_words"): (0.79, 0.78, 0.86, 0.92),
    ("Reddit", "sentence"): (0.59, 0.56, 0.76, 0.60),
}


def published_wasserstein(source: str, encoder: str, alteration: str) -> float | None:
    return (
        WASSERSTEIN.get(alteration) if (_domain(source), encoder) == ("Wikipedia", BERT) else None
    )


def published_accuracy(source: str, encoder: str, alteration: str) -> float | None:
    row = ACCURACY.get((_domain(source), alteration))
    return row[ENCODERS.index(encoder)] if row and encoder in ENCODERS else None


def _domain(source: str) -> str:
    return next((name for name, mark in DOMAINS.items() if re.search(mark, source.lower())), "")
