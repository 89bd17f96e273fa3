"""Write the short texts on which docs/results/text.md measures the forecast.

python benchmarks/forecast_texts.py polarity-v2.zip dev-v2.0.json FOLDER
"""

import argparse
import json
import random
from collections.abc import Iterator
from itertools import accumulate, islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from attriscope.xai.text.segments import split

COUNT = 200
DEVELOPMENT_FOLD = "cv0"


def reviews(archive: Path) -> Iterator[dict[str, Any]]:
    """A review's last 6 to 12 sentences of 4 to 15 words. The files hold a sentence a line."""
    with ZipFile(archive) as files:
        paths = {Path(path).stem: path for path in files.namelist() if path.endswith(".txt")}
        names = [
            name for name in sorted(paths) if name[:2] == "cv" and name[:3] != DEVELOPMENT_FOLD
        ]
        for place, name in enumerate(names):
            lines = map(str.strip, files.read(paths[name]).decode().splitlines())
            wanted = 6 + place % 7
            kept = [line for line in lines if 4 <= len(line.split()) <= 15][-wanted:]
            if len(kept) == wanted:
                ends = accumulate(len(line) + 1 for line in kept)
                spans = [(end - len(one) - 1, end - 1) for one, end in zip(kept, ends, strict=True)]
                yield {"id": name, "text": " ".join(kept), "spans": spans}


def passages(squad: Path) -> Iterator[dict[str, Any]]:
    """Whole paragraphs of 5 sentences or more and under 900 characters, each with a question."""
    articles = json.loads(squad.read_bytes())["data"]
    paragraphs = [paragraph for article in articles for paragraph in article["paragraphs"]]
    random.Random(0).shuffle(paragraphs)
    for paragraph in paragraphs:
        text, answered = paragraph["context"], [one for one in paragraph["qas"] if one["answers"]]
        if answered and len(text) < 900 and len(split(text)) >= 5:
            yield {"id": answered[0]["id"], "query": answered[0]["question"], "passage": text}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("reviews", "squad", "folder"):
        parser.add_argument(name, type=Path)
    given = parser.parse_args()
    for name, rows in (("reviews", reviews(given.reviews)), ("passages", passages(given.squad))):
        lines = (json.dumps(row) + "\n" for row in islice(rows, COUNT))
        (given.folder / f"{name}.jsonl").write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
