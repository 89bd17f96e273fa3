"""GUTEK 10 on SQuAD: our loop and the published one, in turn, with the same weights."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from statistics import median
from time import perf_counter
from types import SimpleNamespace

import numpy as np
import torch
from torch import nn
from transformers import AutoModelForQuestionAnswering

from attriscope.datamodules.sampling import spread_sample
from attriscope.datamodules.text.corpus import open_corpus
from attriscope.datamodules.text.examples import TextExample
from attriscope.lightning_modules.text.access import black_box
from attriscope.lightning_modules.text.loading import load_text_module
from attriscope.lightning_modules.text.network import NetworkModule
from attriscope.lightning_modules.text.pretrained import read_network
from attriscope.settings.text_data import CorpusSettings
from attriscope.settings.text_explaining import ClassifierSettings
from attriscope.xai.text.case import TextCase
from attriscope.xai.text.catalogue import TEXT
from attriscope.xai.text.segments import split

MODEL = "deepset/tinyroberta-squad2"
GUTEK = TEXT.find_method("gutek_10")
Loop = Callable[[TextExample], object]


def measure(
    peer: Path | None, squad: Path | None, questions: int, repeats: int
) -> dict[str, float]:
    """Median seconds a question. `peer` is the published repository or its gutek.py.

    Without `squad`, the built-in questions serve.
    """
    module = load_text_module(MODEL, ClassifierSettings())
    examples = _questions(module, squad, questions)
    loops = {"ours": _ours(module)}
    if peer:
        plain = load_text_module(MODEL, ClassifierSettings())
        plain.network = read_network(MODEL, AutoModelForQuestionAnswering)[0]
        loops |= {"peer": _published(plain, peer), "peer_on_our_layers": _published(module, peer)}
    for loop in loops.values():
        loop(examples[0])  # Warms the caches.

    totals = {name: [0.0] * repeats for name in loops}
    ours_inside = [0.0] * repeats
    for repeat in range(repeats):
        for example in examples:
            for name, loop in loops.items():
                with _time_inside(module.network) as passes:
                    start = perf_counter()
                    loop(example)
                    totals[name][repeat] += perf_counter() - start
                if name == "ours":
                    ours_inside[repeat] += sum(passes)

    results = {f"{name}_seconds": median(totals[name]) / len(examples) for name in loops}
    if peer:
        results["speedup"] = results["peer_seconds"] / results["ours_seconds"]
    share = float(np.median(np.divide(ours_inside, totals["ours"])))
    return {**results, "share_in_model": share, "questions": len(examples)}


def _questions(module: NetworkModule, squad: Path | None, count: int) -> list[TextExample]:
    answered = [
        example
        for example in open_corpus(str(squad) if squad else None, CorpusSettings())
        if example.answer_starts
        and module.count_tokens([example.text], example.question)[0] <= module.max_tokens
    ]
    return [answered[index] for index in spread_sample([one.group for one in answered], count, 0)]


def _ours(module: NetworkModule) -> Loop:
    def loop(example: TextExample) -> object:
        text, question = example.text, example.question
        return TextCase(
            text, question, split(text, splitter="punkt"), black_box(module, question), 1, 0
        ).explain(GUTEK)

    return loop


def _published(module: NetworkModule, peer: Path) -> Loop:
    path = peer if peer.is_file() else next(peer.rglob("gutek.py"), peer / "gutek.py")
    spec = spec_from_file_location("published_gutek", path)
    assert spec and spec.loader
    published = module_from_spec(spec)
    spec.loader.exec_module(published)
    # Both loops get the same sentences, and neither needs NLTK's data.
    vars(published)["sent_tokenize"] = lambda text: [
        span.of(text) for span in split(text, splitter="punkt")
    ]

    @torch.no_grad()
    def predict_proba(questions: list[str], texts: list[str]) -> np.ndarray:
        return module.on_scale(module.by_row(module.encode(texts, questions[0]))).numpy()

    model = SimpleNamespace(predict_proba=predict_proba)
    return lambda example: published.gutek_interpreter(
        model, example.question, example.text, binary=False, n_samples=GUTEK.samples
    )


@contextmanager
def _time_inside(network: nn.Module) -> Iterator[list[float]]:
    """Yield a list whose sum is the time spent in the network's passes."""
    times: list[float] = []
    with ExitStack() as hooks:
        hooks.enter_context(
            network.register_forward_pre_hook(lambda *_: times.append(-perf_counter()))
        )
        hooks.enter_context(network.register_forward_hook(lambda *_: times.append(perf_counter())))
        yield times
