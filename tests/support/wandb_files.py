"""An offline W&B run, read back from its `.wandb` file as `wandb sync` would read it."""

import json
import struct
import zlib
from dataclasses import dataclass, field
from pathlib import Path

from wandb.proto.wandb_internal_pb2 import Record

# The file is a LevelDB log: after a header, blocks of checksummed pieces of records.
FILE_HEADER, BLOCK = 7, 32768
PIECE_HEADER = struct.Struct("<IHB")
WHOLE, LAST = 1, 4


@dataclass
class OfflineRun:
    folder: Path
    project: str = ""
    name: str = ""
    job_type: str = ""
    host: str = ""
    kinds: set[str] = field(default_factory=set)  # Of its records.
    exit_code: int | None = None
    config: dict = field(default_factory=dict)
    history: list[dict] = field(default_factory=list)
    summary: dict = field(default_factory=dict)  # The last value of each key.
    artifacts: list[tuple[str, str]] = field(default_factory=list)  # Type and name.

    def file(self, key):
        """The file behind a logged image, table or page."""
        return self.folder / "files" / self.summary[key]["path"]

    def table(self, key):
        content = json.loads(self.file(key).read_text(encoding="utf-8"))
        return [dict(zip(content["columns"], row, strict=True)) for row in content["data"]]


def offline_runs(run_folder):
    return [_read(path) for path in sorted(Path(run_folder).glob("wandb/offline-run-*/*.wandb"))]


def read_offline_run(run_folder):
    """The one W&B run of a run folder."""
    (run,) = offline_runs(run_folder)
    return run


def record_bytes(path):
    """Each record whole, since the file cuts them at the ends of its blocks."""
    return [record.SerializeToString() for record in _records(path.read_bytes())]


def _read(path):
    run = OfflineRun(path.parent)
    for record in _records(path.read_bytes()):
        kind = record.WhichOneof("record_type")
        run.kinds.add(kind)
        if kind == "run":
            run.project, run.name = record.run.project, record.run.display_name
            run.job_type, run.host = record.run.job_type, record.run.host
            run.config |= _values(record.run.config.update)
        elif kind == "history":
            run.history.append(_values(record.history.item))
            run.summary |= run.history[-1]
        elif kind == "summary":
            run.summary |= _values(record.summary.update)
        elif kind == "artifact":
            run.artifacts.append((record.artifact.type, record.artifact.name))
        elif kind == "exit":
            run.exit_code = record.exit.exit_code
    return run


def _values(items):
    values = {}
    for item in items:
        *parents, key = item.nested_key or [item.key]
        place = values
        for parent in parents:
            place = place.setdefault(parent, {})
        place[key] = json.loads(item.value_json)
    return values


def _records(content):
    assert content.startswith(b":W&B")
    offset, pieces = FILE_HEADER, b""
    while offset + PIECE_HEADER.size <= len(content):
        if (left := BLOCK - offset % BLOCK) < PIECE_HEADER.size:
            offset += left
            continue
        checksum, length, kind = PIECE_HEADER.unpack_from(content, offset)
        offset += PIECE_HEADER.size + length
        piece = content[offset - length : offset]
        assert checksum == zlib.crc32(bytes([kind]) + piece)
        pieces += piece
        if kind in (WHOLE, LAST):
            yield Record.FromString(pieces)
            pieces = b""
