"""Which names and files hold texts, told with no slow import and no network."""

import re
from itertools import islice
from pathlib import Path

from attriscope.datamodules.video.suffixes import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from attriscope.files import visible_files

PLAIN = {".txt", ".text", ".md", ""}
TABLES = {".csv", ".tsv", ".tab", ".json", ".jsonl", ".ndjson", ".parquet"}
# Pulse labels are .csv, .txt and .json files too, but they lie beside one of these.
RECORDINGS = VIDEO_SUFFIXES - {".gif"} | {".mat", ".npy"}
FILES_LOOKED_AT = 2000


def looks_like_text(data: str | Path) -> bool:
    """Whether `--data` names texts rather than videos or photographs."""
    path = Path(data)
    if not path.exists():
        return could_be_hub_name(str(data)) and "/" in str(data)
    files = islice(visible_files(path), FILES_LOOKED_AT) if path.is_dir() else [path]
    suffixes = [file.suffix.lower() for file in files]
    texts = sum(suffix in PLAIN | TABLES | {".zip", ".arrow"} for suffix in suffixes)
    pictures = sum(suffix in IMAGE_SUFFIXES for suffix in suffixes)
    return texts > pictures and RECORDINGS.isdisjoint(suffixes)


HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
FILE_SUFFIX = re.compile(
    r"\.(ckpt|pth?|bin|safetensors|onnx|pkl|jsonl?|ndjson|[ct]sv|txt|md|zip|gz|parquet|xlsx?"
    r"|ya?ml|avi|mp4|mov|mkv|webm|npy|mat)$",
    re.IGNORECASE,
)
USUAL_FOLDERS = {"checkpoints", "data", "datasets", "models", "outputs", "runs"}


def could_be_hub_name(name: str) -> bool:
    if not HUB_NAME.fullmatch(name) or FILE_SUFFIX.search(name):
        return False
    owner = name.partition("/")[0]
    return owner not in USUAL_FOLDERS and not Path(owner).exists()
