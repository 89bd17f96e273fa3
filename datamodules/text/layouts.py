"""Which names and files hold texts, told with no slow import and no network."""

import re
from contextlib import suppress
from itertools import islice
from pathlib import Path

from attriscope.datamodules.encoding import TextFile
from attriscope.datamodules.tables import WORKBOOKS
from attriscope.datamodules.unpacking import unpacked
from attriscope.datamodules.video.suffixes import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from attriscope.errors import InputError
from attriscope.files import visible_files

PLAIN = {".txt", ".text", ".md", ""}
DELIMITED = {".csv", ".tsv", ".tab"}
JSON = {".json", ".jsonl", ".ndjson"}
ARCHIVES = {".zip", ".tar", ".tgz"}
TEXTS = {*PLAIN, *DELIMITED, *JSON, *ARCHIVES, *WORKBOOKS, ".parquet", ".arrow"}
# Pulse labels are .csv, .txt and .json files too, but they lie beside one of these.
RECORDINGS = VIDEO_SUFFIXES - {".gif"} | {".mat", ".npy"}
FILES_LOOKED_AT = 2000

HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
FILE_SUFFIX = re.compile(
    r"\.(ckpt|pth?|bin|safetensors|onnx|pkl|jsonl?|ndjson|[ct]sv|txt|md|zip|t?gz|bz2|xz|zst|tar"
    r"|parquet|xlsx?|ods|ya?ml|avi|mp4|mov|mkv|webm|npy|mat)$",
    re.IGNORECASE,
)
USUAL_FOLDERS = {"checkpoints", "data", "datasets", "models", "outputs", "runs"}


def suffix_of(path: Path) -> str:
    """.csv for texts.CSV.gz."""
    return unpacked(path).suffix.lower()


def looks_like_text(data: str | Path) -> bool:
    """Whether `--data` names texts rather than videos or photographs."""
    path = Path(data)
    if not path.exists():
        return could_be_hub_name(str(data)) and "/" in str(data)
    files = list(islice(visible_files(path), FILES_LOOKED_AT))
    suffixes = list(map(suffix_of, files))
    if not RECORDINGS.isdisjoint(suffixes):
        return False
    texts = sum(suffix in TEXTS for suffix in suffixes)
    pictures = sum(suffix in IMAGE_SUFFIXES for suffix in suffixes)
    return texts > pictures if texts or pictures else any(map(_decodes, files[:10]))


def _decodes(path: Path) -> bool:
    with suppress(InputError):
        return path.is_file() and bool(TextFile(path).read(1))
    return False


def could_be_hub_name(name: str) -> bool:
    if not HUB_NAME.fullmatch(name) or FILE_SUFFIX.search(name):
        return False
    owner = name.partition("/")[0]
    return owner not in USUAL_FOLDERS and not Path(owner).exists()
