"""The page's list of samples: choosing them, and packing them for its scripts."""

import base64
import gzip
import hashlib
import json
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from markupsafe import Markup

from attriscope.analysis.scores import Results
from attriscope.direction import isolated
from attriscope.errors import InputError
from attriscope.report.shareable_keys import ShareableKeys
from attriscope.runs.samples import Sample
from attriscope.xai.audit.finding import Finding

MOST_BYTES = 24_000_000  # Of samples, which leaves the rest of the page 6 MB.
MOST_SAMPLES = 20_000  # A browser sorts and searches this many at once.
CHUNK_BYTES = 200_000  # Unpacked. Opening a sample unpacks only its chunk.
FIRST_OF_A_FINDING = 10  # So many of each finding's samples are packed before any other.
WITHOUT_SCRIPTS = 20
SCRIPTS = Path(__file__).parent / "templates"


@dataclass
class Entry:
    """A sample as the list shows, filters and opens it."""

    line: str  # Its result, in a few words.
    error: bool = False
    facets: dict[str, list[str]] = field(default_factory=dict)  # Such as its class or its doubts.
    row: dict[str, Any] = field(default_factory=dict)  # More for the list; `text` is searched.
    details: dict[str, Any] = field(default_factory=dict)  # For its viewer.


class Viewer(NamedTuple):
    """How one kind of sample is shown. Its script is `templates/<noun>.js`."""

    noun: str
    worst_first: list[tuple[str, str]]  # The id and the group of each.
    entry: Callable[[Sample], Entry]
    shared: dict[str, Any]
    has_charts: bool = False
    # Makes, of an entry, what a private page may show. Without it, such a page has no samples.
    shareable: Callable[[Entry], Entry] | None = None


class Packed(NamedTuple):
    """What `samples.html` needs."""

    noun: str
    shared: str
    chunks: list[tuple[str, str]]  # The rows and the details of some samples.
    script: Markup
    charts: str
    hashes: Markup  # The only scripts that the page may run.
    worst: list[dict[str, Any]]
    shown: int
    total: int


def pack_samples(results: Results, viewer: Viewer, findings: list[Finding]) -> Packed | None:
    private = results.settings.private
    if not viewer.worst_first or (private and not viewer.shareable):
        return None
    metrics = results.manifest.metrics
    ranks = {name: rank for rank, (name, _) in enumerate(viewer.worst_first)}
    is_name = ShareableKeys(results.manifest).is_name
    scores = [one for one in results.scores.columns if not private or all(map(is_name, one))]
    chunks, size, shown = [], 0, 0
    worst: list[dict[str, Any]] = []
    for rows, details in _chunks(
        results, viewer, _chosen(results, viewer, findings), ranks, scores
    ):
        chunk = _pack(f"[{','.join(rows)}]"), _pack(f"[{','.join(details)}]")
        size += sum(map(len, chunk))
        if size > MOST_BYTES:
            break
        chunks.append(chunk)
        shown += len(rows)
        worst = sorted([*worst, *map(json.loads, rows)], key=lambda row: row["rank"])
        del worst[WITHOUT_SCRIPTS:]

    index = {
        "noun": viewer.noun,
        "methods": results.manifest.methods,
        "controls": results.manifest.controls,
        "scores": [
            [method, metric, metrics[metric].title if metric in metrics else metric]
            for method, metric in scores
        ],
        "findings": [
            {
                "finding": isolated(one.claim),
                "phrase": one.phrase,
                "samples": one.samples,
            }
            for one in findings
        ],
        **viewer.shared,
    }
    script = "".join(
        (SCRIPTS / name).read_text(encoding="utf-8") for name in (f"{viewer.noun}.js", "samples.js")
    )
    charts = _charting_library() if viewer.has_charts else ""
    hashes = Markup(" ".join(f"'sha256-{_digest(one)}'" for one in (script, charts) if one))
    return Packed(
        *(viewer.noun, _pack(_json(index)), chunks, Markup(script), charts and _pack(charts)),
        *(hashes, worst, shown, len(ranks)),
    )


def rounded(values: Iterable[float | None], digits: int = 3) -> list[float | None]:
    return [
        float(f"{one:.{digits}g}") if one is not None and math.isfinite(one) else None
        for one in values
    ]


def _chosen(results: Results, viewer: Viewer, findings: list[Finding]) -> list[str]:
    settings = results.settings
    chosen = [
        names[0]
        for names in viewer.worst_first
        if not settings.samples
        or any(name == one or fnmatchcase(name, one) for name in names for one in settings.samples)
    ]
    if not chosen:
        cause = f"no sample's id or group matches {', '.join(settings.samples)}"
        raise InputError("--report.samples", cause, "See records.csv for them")
    if settings.most:
        return chosen[: min(settings.most, MOST_SAMPLES)]
    behind = {name for one in findings for name in one.samples[:FIRST_OF_A_FINDING]}
    return sorted(chosen, key=lambda name: _shown_id(results, name) not in behind)[:MOST_SAMPLES]


def _chunks(
    results: Results,
    viewer: Viewer,
    ids: list[str],
    ranks: dict[str, int],
    scores: list[tuple[str, str]],
) -> Iterator[tuple[list[str], list[str]]]:
    rows: list[str] = []
    details: list[str] = []
    size = 0
    for sample in map(results.run.samples.read, ids):
        entry = viewer.entry(sample)
        notes = sorted({(one.method, one.note) for one in sample.records if one.note})
        if results.settings.private and viewer.shareable:
            entry, notes = Entry("") if sample.skipped else viewer.shareable(entry), []
        values = {(one.method, one.metric): one.value for one in sample.records}
        row = {
            "id": _shown_id(results, sample.id),
            "rank": ranks[sample.id],
            "line": isolated(entry.line),
            "error": entry.error,
            "skipped": bool(sample.skipped),
            "facets": entry.facets,
            "values": rounded(map(values.get, scores), 4),
            **entry.row,
        }
        rows.append(_json(row))
        details.append(_json({"notes": notes, **entry.details}))
        size += len(rows[-1]) + len(details[-1])
        if size > CHUNK_BYTES:
            yield rows, details
            rows, details, size = [], [], 0
    if rows:
        yield rows, details


def _shown_id(results: Results, name: str) -> str:
    return results.stand_ins.of("sample", name) if results.settings.private else name


def _charting_library() -> str:
    from plotly.offline import get_plotlyjs

    return get_plotlyjs()


def _json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False, allow_nan=False)


def _pack(text: str) -> str:
    """In base 64 nothing of a user's can end the element that holds it."""
    packed = gzip.compress(text.encode(errors="backslashreplace"), compresslevel=4, mtime=0)
    return base64.b64encode(packed).decode()


def _digest(script: str) -> str:
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
