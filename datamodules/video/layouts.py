"""Which recordings a path holds. Nothing is decoded here."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from os.path import abspath
from pathlib import Path

from attriscope.datamodules.video.datasets import (
    find_cohface,
    find_mmpd,
    find_pure,
    find_ubfc_phys,
    find_ubfc_rppg_1,
    find_ubfc_rppg_2,
)
from attriscope.datamodules.video.metadata import with_metadata
from attriscope.datamodules.video.source import Source, find_own, own_video, place
from attriscope.datamodules.video.toolbox import find_toolbox
from attriscope.errors import InputError
from attriscope.files import entries, walk

# Each layout is offered the files that those before it left.
LAYOUTS: dict[str, Callable[[Path, list[Path]], list[Source]]] = {
    "UBFC-rPPG 2": find_ubfc_rppg_2,
    "UBFC-rPPG 1": find_ubfc_rppg_1,
    "UBFC-Phys": find_ubfc_phys,
    "PURE": find_pure,
    "MMPD": find_mmpd,
    "COHFACE": find_cohface,
    "an rPPG-Toolbox cache": find_toolbox,
    "your own videos or numbered images": find_own,
}
MOST_FOLDERS = 20_000
DEEPEST = 16


def find_sources(
    path: str | Path, metadata: str | None = None, must_match: bool = True
) -> list[Source]:
    """Every recording at or under `path`, in natural order, each with a name of its own."""
    sources = _find(path)
    return with_metadata(sources, Path(metadata).expanduser(), must_match) if metadata else sources


def _find(path: str | Path) -> list[Source]:
    root = Path(abspath(Path(path).expanduser()))  # noqa: PTH100 (a link keeps its own name)
    if root.is_file():
        beside = _sources_in(root.parent, entries(root.parent)[1])
        return [s for s in beside if root in (s.path, s.label_path)][:1] or [own_video(root)]
    if not root.is_dir():
        raise InputError(path, "no such file or folder", "Check the path")
    sources = [source for found in _walk(root) for source in _sources_in(*found)]
    if not sources:
        remedy = f"Give a video, or a folder of {', '.join(LAYOUTS)}"
        raise InputError(path, "holds no videos", remedy)
    return _named_apart(place(sources, root))


def _sources_in(folder: Path, files: list[Path]) -> list[Source]:
    sources: list[Source] = []
    for find in LAYOUTS.values():
        found = find(folder, files)
        taken = {file for source in found for file in (source.path, *source.parts)}
        files = [file for file in files if file not in taken]
        sources += found
    return sources


def _walk(root: Path) -> Iterator[tuple[Path, list[Path]]]:
    for count, (folder, files) in enumerate(walk(root)):
        if count >= MOST_FOLDERS or len(folder.parts) - len(root.parts) > DEEPEST:
            cause = f"is over the limit of {MOST_FOLDERS} folders, nested {DEEPEST} deep"
            raise InputError(root, cause, "Give the data set's own folder")
        yield folder, files


def _named_apart(sources: list[Source]) -> list[Source]:
    """Names become sample ids and so file names, which may ignore case."""
    counts = Counter(source.name.lower() for source in sources)
    used, renamed = set(), []
    for source in sources:
        stem = source.name + source.path.suffix * (counts[source.name.lower()] > 1)
        name, copy = stem, 1
        while name.lower() in used:
            copy += 1
            name = f"{stem}-{copy}"
        used.add(name.lower())
        renamed.append(replace(source, name=name))
    return renamed
