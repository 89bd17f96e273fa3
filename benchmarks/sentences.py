"""Sentence splitters on `sentences.yaml`: python -m benchmarks.sentences

Each other library is measured if it is installed: pysbd, sentencesplit, syntok, icu4py, blingfire.
"""

from collections.abc import Callable, Iterable
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from time import process_time
from typing import Any

import yaml

from attriscope.xai.text.segments import split

Split = Callable[[str, str], Iterable[str]]  # From a text and its language.
SIZES = (10_000, 100_000)


@cache
def _segmenter(package: str, language: str) -> Any:
    try:
        return import_module(package).Segmenter(language=language)
    except ValueError:  # It lacks the language.
        return _segmenter(package, "en")


def _by_segmenter(package: str, text: str, language: str) -> list[str]:
    return _segmenter(package, language).segment(text)


def _syntok(text: str, language: str) -> list[str]:
    paragraphs = import_module("syntok.segmenter").analyze(text)
    return [
        "".join(token.spacing + token.value for token in one)
        for found in paragraphs
        for one in found
    ]


OURS: dict[str, Split] = {
    "ours": lambda text, language: [one.of(text) for one in split(text, language=language)],
    "ours, no language": lambda text, _: [one.of(text) for one in split(text)],
    "punkt": lambda text, _: [one.of(text) for one in split(text, splitter="punkt")],
}
LIBRARIES: dict[str, Split] = {
    "sentencex": lambda text, language: import_module("sentencex").segment(language, text),
    "pysbd": partial(_by_segmenter, "pysbd"),
    "sentencesplit": partial(_by_segmenter, "sentencesplit"),
    "syntok": _syntok,
    "icu4py": lambda text, language: import_module("icu4py.breakers").SentenceBreaker(
        text, f"{language}@ss=standard"
    ),
    "blingfire": lambda text, _: import_module("blingfire").text_to_sentences(text).split("\n"),
}


def _visible(pieces: Iterable[str]) -> list[str]:
    return ["".join(piece.split()) for piece in pieces if piece.strip()]


def main() -> None:
    sets = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text(encoding="utf-8"))
    prose = " ".join(sets["develop"]["en"][:13]).replace("|", "") + " "
    for name, cut in (
        OURS | {name: one for name, one in LIBRARIES.items() if find_spec(name)}
    ).items():
        row = [name]
        for title, texts in sets.items():
            right = [
                _visible(cut(marked.replace("|", ""), language)) == _visible(marked.split("|"))
                for language in texts
                for marked in texts[language]
            ]
            row.append(f"{title} {sum(right)} of {len(right)}")
        for size in SIZES:
            start = process_time()
            list(cut((prose * (size // len(prose) + 1))[:size], "en"))
            row.append(f"{size:,} characters {1000 * (process_time() - start):.1f} ms")
        print(" | ".join(row), flush=True)


if __name__ == "__main__":
    main()
