"""The time of `presence`, in forward passes of the same text.

python benchmarks/presence.py MODEL TEXTS
"""

import argparse
from statistics import median
from time import process_time

from attriscope.datamodules.text.corpus import open_corpus
from attriscope.lightning_modules.text.access import case_of
from attriscope.lightning_modules.text.loading import open_network
from attriscope.settings.text_data import CorpusSettings
from attriscope.settings.text_explaining import ClassifierSettings, SegmentSettings
from attriscope.xai.text.catalogue import TEXT


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("texts")
    parser.add_argument("--count", type=int, default=12)
    given = parser.parse_args()
    model = open_network(given.model, ClassifierSettings())
    assert model is not None
    corpus = open_corpus(given.texts, CorpusSettings())
    ratios: dict[str, list[float]] = {"presence": [], "presence_1": []}
    for index in range(given.count):
        for name, own in ratios.items():
            case_of(model, corpus[index], SegmentSettings(), 0)  # Compiles this length's kernels.
            start = process_time()
            case = case_of(model, corpus[index], SegmentSettings(), 0)  # One forward pass.
            forward = process_time() - start
            case.explain(TEXT.find_method(name))
            own.append((process_time() - start - forward) / forward)
    for name, own in ratios.items():
        print(f"{name}: median {median(own):.1f}, from {min(own):.1f} to {max(own):.1f}")


if __name__ == "__main__":
    main()
