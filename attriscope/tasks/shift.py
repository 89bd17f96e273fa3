"""`evaluate --config shift`: embed texts and their altered copies. The report compares them."""

from collections import Counter, defaultdict

from attriscope.analysis.text.shift import MIN_TEXTS
from attriscope.callbacks.shift import ShiftEmbeddings
from attriscope.datamodules.sampling import spread_sample
from attriscope.datamodules.text.corpus import Corpus, TextPredictionData, open_corpus
from attriscope.errors import InputError
from attriscope.lightning_modules.text.encoder import TextEncoders
from attriscope.runs.folder import Manifest, RunFolder
from attriscope.runs.start import start_run
from attriscope.settings import Settings
from attriscope.trainers import predict
from attriscope.xai.text.segments import splitter_name
from attriscope.xai.text.shift.alterations import (
    ALTERATIONS,
    DISTANCE,
    FEW,
    can_alter,
    search_space,
)

MAX_TEXTS = 20_000  # From one data set. Exact transport holds several n × n matrices.


def evaluate(settings: Settings) -> RunFolder:
    if settings.limit is None or settings.limit > MAX_TEXTS:
        cause = f"this experiment takes at most {MAX_TEXTS:,} texts from a data set"
        raise InputError("--limit", cause, "Give a limit up to that")
    corpus = open_corpus(settings.data, settings.corpus)
    manifest = Manifest(
        "shift",
        "evaluate",
        data=settings.data or "the built-in texts",
        methods={name: ALTERATIONS[name] for name in settings.shift.removals},
        metrics={"distance": DISTANCE},
        notes=[*corpus.notes, f"Sentences were split with {splitter_name(splitter='punkt')}."],
        skipped_inputs=corpus.skipped_inputs,
    )
    chosen: list[int] = []
    for source, indices in _distinct_texts(corpus, manifest).items():
        sizes = search_space(corpus[index].text for index in indices)
        manifest.facts |= {f"search_space/{source}/{name}": size for name, size in sizes.items()}
        usable = [index for index in indices if can_alter(corpus[index].text)]
        sampled = spread_sample([corpus.groups[i] for i in usable], settings.limit, settings.seed)
        chosen += [usable[place] for place in sampled]
        manifest.notes.append(
            f"{source}: {len(sampled):,} of {len(indices):,} distinct texts were taken. "
            f"{len(indices) - len(usable):,} have one sentence or at most {FEW} words, "
            "so a removal would leave nothing."
        )
    if len(chosen) < MIN_TEXTS:
        cause = (
            f"{len(chosen)} texts of two sentences or more were taken, and {MIN_TEXTS} are needed"
        )
        raise InputError(manifest.data, cause, "Give more texts, or a higher --limit")

    _require_same_removals(settings, manifest)
    module = TextEncoders([str(settings.ckpt), *settings.shift.encoders], settings.classifier)
    run = start_run(settings, manifest)
    texts = TextPredictionData(corpus, chosen, run.samples)
    writer = ShiftEmbeddings(run.samples, settings.seed, settings.shift.removals)
    predict(module, texts, [writer], settings)
    return run


def _require_same_removals(settings: Settings, manifest: Manifest) -> None:
    """Every text of a run needs the same copies, since the report compares them row by row."""
    if settings.out and (run := RunFolder(settings.out)).manifest_path.exists():
        earlier = run.manifest()
        if earlier.task == manifest.task and earlier.methods != manifest.methods:
            remedy = "Give another --out. The cache still has the embeddings"
            raise InputError(run.path, "it holds a run with other removals", remedy)


def _distinct_texts(corpus: Corpus, manifest: Manifest) -> dict[str, list[int]]:
    """By data set, the first example of each text: SQuAD repeats a context for each question."""
    firsts: dict[str, dict[str, int]] = defaultdict(dict)
    reasons = corpus.column("skipped")
    for index, source in enumerate(corpus.column("source")):
        if not reasons[index]:
            firsts[source].setdefault(corpus.fingerprints[index], index)
    for reason, count in Counter(filter(None, reasons)).items():
        manifest.notes.append(f"{count:,} left out because {reason}.")
    return {source: list(indices.values()) for source, indices in firsts.items()}
