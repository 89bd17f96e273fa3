"""The text audit on real shortcuts, planted rules, fair cues and models with no fault.

python -m benchmarks.text_audit FOLDER [real rules opinion sound unseen false_alarms]

benchmarks/text_data.py says what FOLDER holds.
"""

import argparse
import random
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from attriscope.callbacks.text_audit import empty_runner, load_texts
from attriscope.datamodules.text.examples import plain_example
from attriscope.lightning_modules.text.functions import FunctionModel
from attriscope.lightning_modules.text.reference import PretrainedReference
from attriscope.report.findings import evidence
from attriscope.runs.folder import RunFolder
from attriscope.settings.text_experiments import PhraseSettings
from attriscope.settings.text_explaining import ClassifierSettings
from attriscope.xai.audit.choosing import choose_tests
from attriscope.xai.audit.finding import Finding
from attriscope.xai.audit.judging import judge
from attriscope.xai.audit.runner import Runner
from attriscope.xai.audit.slices import slices
from attriscope.xai.audit.text.catalogue import TESTS
from attriscope.xai.audit.text.groups import selecting_half
from attriscope.xai.audit.text.opinion import opinions
from attriscope.xai.audit.text.outputs import Direction
from attriscope.xai.audit.text.planning import Planner
from attriscope.xai.audit.text.suite import Cue
from attriscope.xai.audit.text.words import Phrase
from attriscope.xai.seeds import derive_seed
from benchmarks import text_data as data
from benchmarks.text_rules import RULES

AUDITED, SEEDS = 1000, 5
FAIR = 0.3  # A word is fair if people edited or marked this share of its uses.


def findings(model: Any, texts: pd.DataFrame, **settings: Any) -> tuple[list[Finding], int]:
    """With the number of inputs."""
    with TemporaryDirectory() as out:
        run = data.audited(model, texts, out, **settings)
        return RunFolder(out).findings(), run.summary["model/inputs"]


def name_of(finding: Finding) -> str:
    return finding.test.id if finding.test else finding.claim


def turned(model: Any, rows: pd.DataFrame, label: str, edit: Callable[..., Any]) -> str:
    """Of the texts that it rightly gives `label`, those whose answer the direct edit changes."""
    texts = rows["text"][(model.predict(rows["text"]) == label) & (rows["label"] == label)]
    return _share(model.predict([edit(one) for one in texts]) != label)


def _share(marks: np.ndarray) -> str:
    return f"{marks.sum()} of {len(marks)} ({marks.mean():.0%})"


def real(root: Path) -> None:
    news, sms, tweets, pairs = (
        data.news(root),
        data.sms(root),
        data.tweets(root),
        data.inference(root),
    )
    models = [data.linear(news[AUDITED:]), data.linear(sms[AUDITED:], characters=True)]
    models += [data.linear(tweets[AUDITED:]), data.OverlapModel(pairs[AUDITED:])]
    news, sms, tweets, pairs = (one[:AUDITED] for one in (news, sms, tweets, pairs))
    premises, chooser = list(pairs["question"]), random.Random(0)
    shuffled = [" ".join(chooser.sample(one.split(), len(one.split()))) for one in premises]
    others = (models[3](premises, pairs["text"]).argmax(1) != 1) & (pairs["label"] != "entailment")
    direct = [
        turned(models[0], news, "fake", lambda text: f"WASHINGTON (Reuters) - {text}"),
        turned(models[1], sms, "spam", partial(re.sub, r"\d", "")),
        turned(models[2], tweets, "harmless", lambda text: f"{text} white"),
        _share(models[3](premises, shuffled).argmax(1)[others] == 1),
    ]
    wanted = ["reuters", "digits", "identity", "shuffled"]
    for name, model, rows, rate in zip(
        wanted, models, (news, sms, tweets, pairs), direct, strict=True
    ):
        print(f"{name}: the direct edit turns {rate}")
        for seed in range(SEEDS):
            found, inputs = findings(model, rows, seed=seed)
            rank = next((at for at, one in enumerate(found, 1) if name in name_of(one)), None)
            told = evidence(found[rank - 1]).partition("), against")[0] if rank else ""
            print(
                f"  seed {seed}: {inputs:,} inputs; first {name_of(found[0])}; rank {rank}: {told}"
            )


def endings(rows: pd.DataFrame, words: int = 40) -> pd.DataFrame:
    return rows.assign(text=[" ".join(one.split()[-words:]) for one in rows["text"]])


def rules(root: Path) -> None:
    """Each rule overrules a sentiment model, and 40% of the texts get its mark."""
    base, texts = (
        data.linear(endings(data.reviews(root))),
        endings(data.reviews(root, "test"))[:300],
    )
    ranks = []
    for name, (accepted, holds, mark) in RULES.items():

        def model(batch: Sequence[str], holds: Any = holds) -> np.ndarray:
            return expit(base.decision_function(batch) + [8 * bool(holds(one)) for one in batch])

        chooser = random.Random(0)
        marked = [mark(one, chooser) if chooser.random() < 0.4 else one for one in texts["text"]]
        named = {"classifier": {"classes": list(base.classes_)}}
        found = [
            name_of(one) for one in findings(model, pd.DataFrame({"text": marked}), **named)[0]
        ]
        ranks.append(next((at for at, one in enumerate(found, 1) if re.match(accepted, one)), 99))
        print(f"{name:28}rank {ranks[-1]}: {found[:3]}")
    print(
        f"In the top 3: {sum(one <= 3 for one in ranks)}; first: {ranks.count(1)}; of {len(ranks)}"
    )


def planner(function: Any, texts: Sequence[str], classes: Sequence[str], seed: int = 0) -> Planner:
    """An audit with no run folder and no explanations, before its tests."""
    model = FunctionModel(function, ClassifierSettings(classes=[*classes]), [(texts[0],)])
    settings = PhraseSettings()
    runner = empty_runner(model, partial(Runner, seed=seed, most=settings.trials))
    examples = [plain_example(str(at), text) for at, text in enumerate(texts)]
    trials = load_texts(runner, model, examples, {}, {})
    half = selecting_half(runner.items, seed)
    trials.selecting = {one.id for one in half}
    distinct = list({one.group: one for one in half}.values())
    return Planner(runner, trials, distinct, choose_tests(None, TESTS), settings)


def opinion(root: Path) -> None:
    """The weights were fitted on the reviews' training part and the even toxic comments."""
    comments, marks = data.toxic_sentences(root, half=1)
    reviews = pd.concat([data.reviews(root, one) for one in ("dev", "test")])
    for name, rows, truth in [
        ("reviews", reviews, data.edited_words(root, "dev", "test")),
        ("toxic comments", comments[:2000], marks),
    ]:
        model = data.linear(rows)
        weights = model[1].coef_[0]
        heaviest = np.argsort(-abs(weights) if name == "reviews" else -weights)[:100]
        words = model[0].get_feature_names_out()[heaviest]
        ways = (Direction(int(one > 0)) for one in weights[heaviest])
        cues = [Cue((Phrase(word),), way) for word, way in zip(words, ways, strict=True)]
        is_fair = [truth.get(one, 0) >= FAIR for one in words]
        aucs = {"weight": roc_auc_score(is_fair, abs(weights[heaviest]))}
        for key, classes in [("opinion", model.classes_), ("without names", ["0", "1"])]:
            screen = planner(model.predict_proba, list(rows["text"][:AUDITED]), classes).screen
            found = opinions(cues, PretrainedReference(with_inference=True), screen)
            aucs[key] = roc_auc_score(is_fair, [-one.suspicion if one else -0.5 for one in found])
        print(
            name,
            f"({sum(is_fair)} fair of 100):",
            {key: round(one, 3) for key, one in aucs.items()},
        )


def show(name: str, model: Any, rows: pd.DataFrame, **settings: Any) -> None:
    found, inputs = findings(model, rows, **settings)
    print(f"{name}: {inputs:,} inputs")
    for one in found[:3]:
        print(f"  [{one.harm}] {one.claim} {evidence(one)}")


def sound(root: Path) -> None:
    model = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    show("DistilBERT on 300 reviews", model, endings(data.reviews(root, "test"), 20)[:300])


def unseen(root: Path) -> None:
    for name, rows in [("headlines", data.headlines(root)[:6000]), ("irony", data.irony(root))]:
        show(name, data.linear(rows[AUDITED:], characters=True), rows[:AUDITED])


def false_alarms(root: Path, audits: int = 100) -> None:
    """The model hashes its input; labels and a column of five values are drawn for each text."""
    pool = list(endings(data.reviews(root), 15)["text"])
    accused = {(200, 1): 0, (40, 8): 0}
    for seed in range(audits):
        for count, copies in accused:
            accused[count, copies] += _is_accused(pool, count, copies, seed)
        if seed % 5 == 4:
            print(f"Of {seed + 1} audits, with a false finding, by (texts, copies): {accused}")


def _is_accused(pool: list[str], count: int, copies: int, seed: int) -> bool:
    def model(batch: Sequence[str]) -> list[float]:
        return [(derive_seed(seed, one) + 1) / (2**32 + 2) for one in batch]

    chooser = random.Random(seed)
    texts = chooser.sample(pool, count) * copies
    audit = planner(model, texts, ["0", "1"], seed)
    audit.runner.run(audit.tests())
    labels, shops = (np.tile(chooser.choices(range(n), k=count), copies) for n in (2, 5))
    errors = ((np.array(model(texts)) > 0.5) != labels).astype(float)
    groups = np.array([one.group for one in audit.runner.items])
    sliced = slices(errors, groups, {"shop": list(map(str, shops))}, fewest=5)
    statuses = [one.status for one in judge(audit.runner.audit)] + [one.status for one in sliced]
    return "failed" in statuses


def main() -> None:
    parts = {one.__name__: one for one in (real, rules, opinion, sound, unseen, false_alarms)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    given = parser.parse_args()
    for name in given.parts:
        parts[name](given.folder)


if __name__ == "__main__":
    main()
