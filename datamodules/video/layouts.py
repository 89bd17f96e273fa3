"""Which recordings a path holds. Nothing is decoded here."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from os.path import abspath
from pathlib import Path

from attriscope.datamodules.video.datasets import (
    cohface,
    mmpd,
    own,
    pure,
    toolbox,
    ubfc_phys,
    ubfc_rppg_1,
    ubfc_rppg_2,
)
from attriscope.datamodules.video.images import natural_order
from attriscope.datamodules.video.source import Source
from attriscope.errors import InputError

# Each layout is offered the files that those before it left.
LAYOUTS: dict[str, Callable[[Path, list[Path]], list[Source]]] = {
    "UBFC-rPPG 2": ubfc_rppg_2.find,
    "UBFC-rPPG 1": ubfc_rppg_1.find,
    "UBFC-Phys": ubfc_phys.find,
    "PURE": pure.find,
    "MMPD": mmpd.find,
    "COHFACE": cohface.find,
    "an rPPG-Toolbox cache": toolbox.find,
    "your own videos or numbered images": own.find,
}
MOST_FOLDERS = 20_000
DEEPEST = 16


def find_sources(path: str | Path) -> list[Source]:
    """Every recording at or under `path`, in natural order, each with a name of its own."""
    root = Path(abspath(Path(path).expanduser()))  # noqa: PTH100 (a link keeps its own name)
    if root.is_file():
        beside = _sources_in(root.parent, _entries(root.parent)[1])
        return [s for s in beside if root in (s.path, s.label_path)][:1] or [own.own_video(root)]
    if not root.is_dir():
        raise InputError(path, "no such file or folder", "Check the path")
    sources = [source for found in _walk(root) for source in _sources_in(*found)]
    if not sources:
        remedy = f"Give a video, or a folder of {', '.join(LAYOUTS)}"
        raise InputError(path, "holds no videos", remedy)
    return _named_apart(own.place(sources, root))


def _sources_in(folder: Path, files: list[Path]) -> list[Source]:
    sources: list[Source] = []
    for find in LAYOUTS.values():
        found = find(folder, files)
        taken = {file for source in found for file in (source.path, *source.parts)}
        files = [file for file in files if file not in taken]
        sources += found
    return sources


def _walk(root: Path) -> Iterator[tuple[Path, list[Path]]]:
    waiting, seen = [root], set()
    while waiting:
        folder = waiting.pop()
        if folder.resolve() in seen:  # Links may form a loop.
            continue
        seen.add(folder.resolve())
        if len(seen) + len(waiting) > MOST_FOLDERS or len(folder.parts) - len(root.parts) > DEEPEST:
            cause = f"is over the limit of {MOST_FOLDERS} folders, nested {DEEPEST} deep"
            raise InputError(root, cause, "Give the data set's own folder")
        folders, files = _entries(folder)
        waiting += reversed(folders)
        yield folder, files


def _entries(folder: Path) -> tuple[list[Path], list[Path]]:
    """Subfolders and files, without the hidden ones that archivers leave. Dead links stay."""
    try:
        entries = [one for one in folder.iterdir() if not one.name.startswith((".", "__MACOSX"))]
    except OSError as error:
        cause = f"cannot be listed ({error.strerror})"
        raise InputError(folder, cause, "Check its permissions") from error
    entries.sort(key=lambda entry: natural_order(entry.name))
    files = [one for one in entries if one.is_file() or not one.exists()]
    return [one for one in entries if one.is_dir()], files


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
