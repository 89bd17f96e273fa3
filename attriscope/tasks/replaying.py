"""Finding a baseline's samples in the data again. Whatever differs is refused with its cause."""

from collections.abc import Sequence

from attriscope.datamodules.text.corpus import Corpus
from attriscope.datamodules.text.examples import TextExample
from attriscope.errors import InputError
from attriscope.lightning_modules.text.truth import true_labels
from attriscope.runs.folder import Manifest, RunFolder
from attriscope.settings import Settings
from attriscope.xai.samples import TextSample

ANEW = "Give the data that the baseline had, or audit the old model again on this data"
TRAINED = "Train with --fix, which keeps them out, or add --include_trained"


def _texts_of(baseline: str) -> list[TextExample]:
    def example(one: TextSample) -> TextExample:
        text, first = (one.question, one.text) if one.side == "first" else (one.text, one.question)
        about = {"source": one.source, "labels": one.true_labels, "columns": one.columns}
        label = one.true_label if one.true_labels is None else ""
        return TextExample(one.id, one.group, text, first, label, **about)  # type: ignore[arg-type]

    samples = RunFolder(baseline).samples
    return [example(one) for one in samples if isinstance(one, TextSample) and not one.skipped]


def _content(example: TextExample) -> tuple[str, str, set[str]]:
    return example.text, example.question, set(true_labels(example) or ())


def baseline_corpus(baseline: str) -> Corpus:
    """For texts that were given in memory, of which the run folder is the only record."""
    return Corpus.of(_texts_of(baseline))


def replayed_texts(corpus: Corpus, usable: Sequence[int], baseline: str) -> list[int]:
    places, kept = {name: index for index, name in enumerate(corpus.ids)}, set(usable)
    texts = _texts_of(baseline)
    _refuse([one.id for one in texts if one.id not in places], "are not in the data", ANEW)
    now = [corpus[places[one.id]] for one in texts]
    changed = [a.id for a, b in zip(texts, now, strict=True) if _content(a) != _content(b)]
    _refuse(changed, "have another text or label now", ANEW)
    seen = [one.id for one in texts if places[one.id] not in kept]
    _refuse(seen, "were in this model's training", TRAINED)
    return sorted(places[one.id] for one in texts)


def replayed_clips(ids: Sequence[str], settings: Settings, manifest: Manifest) -> list[int]:
    run = RunFolder(str(settings.baseline))
    for name in ("frames", "fps"):
        if (earlier := run.config()["video"][name]) != (now := getattr(settings.video, name)):
            cause = f"its clips have {name} = {earlier}, and this model's have {now}"
            raise InputError("--baseline", cause, "Audit each alone, and use `attriscope compare`")
    if run.manifest().identity.get("recording files") != manifest.identity.get("recording files"):
        raise InputError("--baseline", "a video, a label or a subject has changed since", ANEW)
    places, wanted = (
        {name: index for index, name in enumerate(ids)},
        [one.id for one in run.samples],
    )
    missing = [name for name in wanted if name not in places]
    _refuse(missing, "are unreadable, or of people whom this model was trained on", TRAINED)
    return sorted(places[name] for name in wanted)


def _refuse(names: list[str], cause: str, remedy: str) -> None:
    if names:
        raise InputError(
            "--baseline", f"{len(names):,} of its samples {cause}; the first is {names[0]}", remedy
        )
