"""`evaluate --config figure3`: fit a TF-IDF random forest, and explain some held-out texts."""

from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

from attriscope.callbacks.texts import ExplainTexts
from attriscope.datamodules.sampling import spread_sample
from attriscope.datamodules.text.corpus import Corpus, TextPredictionData, open_corpus
from attriscope.datamodules.text.labelled import split_labelled
from attriscope.errors import InputError
from attriscope.lightning_modules.text.base import FunctionModule
from attriscope.lightning_modules.text.labels import match_labels, require_label
from attriscope.lightning_modules.text.truth import model_metrics
from attriscope.runs.folder import Manifest, RunFolder
from attriscope.runs.start import start_run
from attriscope.settings import Settings
from attriscope.trainers import predict
from attriscope.xai.plan import Plan
from attriscope.xai.text.catalogue import TEXT

PAPER_REVIEW = "neg/cv875_5622"  # Figure 3's text in Pang and Lee's polarity data set.


def evaluate(settings: Settings) -> RunFolder:
    plan = _plan(settings)
    corpus = open_corpus(settings.data, settings.corpus, for_training=True)
    data = settings.data or "the built-in reviews"
    paper = [index for index, name in enumerate(corpus.ids) if name == PAPER_REVIEW]
    split = split_labelled(corpus, data, settings.corpus.held_out, settings.seed, also_held=paper)
    if not split.test:
        raise InputError(data, "no text is held out to explain", "Raise --corpus.held_out")
    if settings.segments.label is not None:
        require_label(split.labels, settings.segments.label)
    forest = make_pipeline(TfidfVectorizer(), RandomForestClassifier(random_state=settings.seed))
    forest.fit(*_texts_and_labels(corpus, split.train))
    module = FunctionModule(forest, settings.classifier, [(corpus[split.test[0]].text,)])
    accuracy = forest.score(*_texts_and_labels(corpus, split.test))
    manifest = Manifest(
        "forest",
        "evaluate",
        model="a TF-IDF random forest",
        data=data,
        notes=[*corpus.notes, *split.notes, f"The forest's held-out accuracy is {accuracy:.3f}."],
        facts={"test/accuracy": accuracy, "test/n": len(split.test)},
        skipped_inputs=corpus.skipped_inputs,
        **plan.described(),
    )
    manifest.metrics |= model_metrics(module)
    run = start_run(settings, manifest)

    others = [index for index in split.test if index not in paper]
    limit = settings.limit and settings.limit - len(paper)
    labels = corpus.column("label")
    sampled = spread_sample([labels[index] for index in others], limit, settings.seed)
    shown = TextPredictionData(corpus, [*paper, *(others[place] for place in sampled)], run.samples)
    classes = match_labels(module.labels, module.labels)
    explanations = ExplainTexts(
        run.samples, plan, settings.segments, settings.seed, classes, by_word=True
    )
    predict(module, shown, [explanations], settings)
    return run


def _plan(settings: Settings) -> Plan:
    for flag in ("ckpt", "metrics", "text"):
        if getattr(settings, flag):
            cause = "this experiment fits its own model, and only draws its explanations"
            raise InputError(f"--{flag}", cause, "Leave the flag out")
    return Plan.of(TEXT, settings.choices()[0] or [], [], capabilities=())


def _texts_and_labels(corpus: Corpus, indices: list[int]) -> tuple[list[str], list[str]]:
    examples = [corpus[index] for index in indices]
    return [one.text for one in examples], [one.label for one in examples]
