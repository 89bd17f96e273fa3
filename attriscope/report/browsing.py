"""The page's list of samples: choosing them, and packing them for its scripts."""

import base64
import gzip
import json
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, NamedTuple
from urllib.parse import urlencode

from attriscope.analysis.scores import Results
from attriscope.direction import isolated
from attriscope.errors import InputError
from attriscope.report.evidence import Evidence
from attriscope.report.privacy import NAMING
from attriscope.report.shareable_keys import ShareableKeys
from attriscope.runs.samples import Sample
from attriscope.xai.audit.finding import Finding
from attriscope.xai.audit.test import Example, Test

MOST_BYTES = 24_000_000  # Of samples, which leaves the rest of the page 6 MB.
MOST_SAMPLES = 20_000  # A browser sorts and searches this many at once.
CHUNK_BYTES = 200_000  # Unpacked. Opening a sample unpacks only its chunk.
FIRST_OF_A_FINDING = 10  # So many of each finding's samples are packed before any other.
WITHOUT_SCRIPTS = 20
GROUPS = ("Recording", "Subject", "Group")  # The facets that a name in a table can lead to.


@dataclass
class Entry:
    """A sample as the list shows, filters and opens it."""

    line: str  # Its result, in a few words.
    error: bool = False
    facets: dict[str, list[str]] = field(default_factory=dict)  # Such as its class or its doubts.
    row: dict[str, Any] = field(default_factory=dict)  # More for the list; `text` is searched.
    details: dict[str, Any] = field(default_factory=dict)  # For its viewer.
    changes: dict[str, dict[str, Any]] = field(default_factory=dict)  # By the key of a test.


class Viewer(NamedTuple):
    """How one kind of sample is shown. Its script is `templates/<noun>.js`."""

    noun: str
    worst_first: list[tuple[str, str]]  # The id and the group of each.
    entry: Callable[[Sample], Entry]
    shared: dict[str, Any]
    change: Callable[[Any, Test, Example], dict[str, Any]]  # What shows a sample's changed input.
    # Makes, of an entry, what a private page may show. Without it, such a page has no samples.
    shareable: Callable[[Entry], Entry] | None = None


class Packed(NamedTuple):
    """What `samples.html` needs."""

    noun: str
    shared: str
    chunks: list[tuple[str, str]]  # The rows and the details of some samples.
    worst: list[dict[str, Any]]
    shown: int
    total: int
    behind: list[str]  # For each finding, the words of the link to its samples, if it has any.
    addresses: dict[tuple[str, str], str]  # By a kind of name, such as "sample", and the name.

    def address(self, title: str, cell: str) -> str | None:
        """Where a cell of a table leads, going by the title of its column."""
        kind = "test" if title.lower() in ("test", "probe") else NAMING.get(title.lower(), "")
        return self.addresses.get(("group" if kind == "recording" else kind, cell))


def pack_samples(results: Results, viewer: Viewer, findings: list[Finding]) -> Packed | None:
    private = results.settings.private
    if not viewer.worst_first or (private and not viewer.shareable):
        return None
    metrics = results.manifest.metrics
    ranks = {name: rank for rank, (name, _) in enumerate(viewer.worst_first)}
    is_name = ShareableKeys(results.manifest).is_name
    scores = [one for one in results.scores.columns if not private or all(map(is_name, one))]
    evidence = Evidence(results.tests, ranks, private)
    addresses = {
        ("test", name): urlencode({"test": key})
        for name, key in evidence.leading_variants().items()
    }
    chunks, size, shown = [], 0, 0
    worst: list[dict[str, Any]] = []
    for rows, details in _chunks(
        results, viewer, _chosen(results, viewer, findings), evidence, scores
    ):
        chunk = _pack(f"[{','.join(rows)}]"), _pack(f"[{','.join(details)}]")
        size += sum(map(len, chunk))
        if size > MOST_BYTES:
            break
        chunks.append(chunk)
        shown += len(rows)
        listed = [*map(json.loads, rows)]
        addresses |= _addresses(listed)
        worst = sorted([*worst, *listed], key=lambda row: row["rank"])[:WITHOUT_SCRIPTS]

    shown_ranks = {_shown_id(results, name): rank for name, rank in ranks.items()}
    index = {
        "noun": viewer.noun,
        "methods": results.manifest.methods,
        "controls": results.manifest.controls,
        "scores": [
            [method, metric, metrics[metric].title if metric in metrics else metric]
            for method, metric in scores
        ],
        "tests": evidence.listed_tests(),
        "findings": [
            {
                "claim": isolated(one.claim),
                "phrase": one.phrase,
                "test": (result := evidence.counted_by(one)) and result.test.key,
                "example": None if result else evidence.example_of(one),
                "samples": [shown_ranks[name] for name in one.samples if name in shown_ranks],
            }
            for one in findings
        ],
        **viewer.shared,
    }
    behind = [evidence.link_text(one, viewer.noun) for one in findings]
    return Packed(
        viewer.noun, _pack(_json(index)), chunks, worst, shown, len(ranks), behind, addresses
    )


def _addresses(rows: list[dict[str, Any]]) -> dict[tuple[str, str], str]:
    named = [("sample", "sample", row["id"]) for row in rows]
    for facet in GROUPS:
        values = {value for row in rows for value in row["facets"].get(facet, [])}
        named += [("group", f"by.{facet}", value) for value in values]
    return {(kind, name): urlencode({key: name}, errors="replace") for kind, key, name in named}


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
    evidence: Evidence,
    scores: list[tuple[str, str]],
) -> Iterator[tuple[list[str], list[str]]]:
    rows: list[str] = []
    details: list[str] = []
    size = 0
    for sample in map(results.run.samples.read, ids):
        entry = viewer.entry(sample)
        entry.changes = _changes(viewer, sample, evidence)
        notes = sorted({(one.method, one.note) for one in sample.records if one.note})
        if results.settings.private and viewer.shareable:
            entry, notes = Entry("") if sample.skipped else viewer.shareable(entry), []
        values = {(one.method, one.metric): one.value for one in sample.records}
        row = {
            "id": _shown_id(results, sample.id),
            "rank": evidence.ranks[sample.id],
            "line": isolated(entry.line),
            "error": entry.error,
            "skipped": bool(sample.skipped),
            "facets": entry.facets,
            "values": rounded(map(values.get, scores), 4),
            **entry.row,
        }
        rows.append(_json(row))
        details.append(_json({"notes": notes, "changes": entry.changes, **entry.details}))
        size += len(rows[-1]) + len(details[-1])
        if size > CHUNK_BYTES:
            yield rows, details
            rows, details, size = [], [], 0
    if rows:
        yield rows, details


def _changes(viewer: Viewer, sample: Sample, evidence: Evidence) -> dict[str, dict[str, Any]]:
    return {
        test.key: {
            "answers": (trial.example.answer_before, trial.example.answer_after),
            "controlFails": trial.control_failed,
            **viewer.change(sample, test, trial.example),
        }
        for test, trial in evidence.trials[sample.id]
        if trial.example
    }


def _shown_id(results: Results, name: str) -> str:
    return results.stand_ins.of("sample", name) if results.settings.private else name


def _json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False, allow_nan=False)


def _pack(text: str) -> str:
    """In base 64 nothing of a user's can end the element that holds it."""
    packed = gzip.compress(text.encode(errors="backslashreplace"), compresslevel=4, mtime=0)
    return base64.b64encode(packed).decode()
