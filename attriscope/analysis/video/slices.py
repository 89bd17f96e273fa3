"""For whom a pulse model fails: its errors by true rate, by what the picture is like, and by whom.

Clips are counted, but the unit of evidence is the subject.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from math import isfinite

import numpy as np

from attriscope.analysis.formatting import counted, interval_text, printable
from attriscope.analysis.video.clips import WRONG_BPM, ClipResult, Clips
from attriscope.analysis.video.recordings import RecordingResult, read_recordings
from attriscope.xai.audit.finding import Finding
from attriscope.xai.audit.judging import Result
from attriscope.xai.audit.slices import MOST_VALUES, Slice, judge_slices, p_worse
from attriscope.xai.audit.statistics import FALSE_ALARMS, LARGE
from attriscope.xai.statistics import MIN_GROUPS

RATE_EDGES = [60.0, 90.0, 110.0, 140.0]  # bpm
# For our own columns: a slice in words, and what to try.
MEASURED = {
    "true_rate": (
        "at a true rate {} bpm",
        "Train on more of these rates. The audit's known_pulse test tells whether the cause is "
        "the rate, or the people who had it.",
    ),
    "movement": (
        "where the head's movement is {}% of the crop a second",
        "Train on more video with movement, or try attriscope.steady before the model.",
    ),
    "brightness": (
        "where the face's brightness is {} of 255",
        "Train on more such video. Brightness mixes skin tone and light: give each as a column of "
        "--video.metadata to tell them apart.",
    ),
    "face_size": (
        "where the face's width is {} pixels",
        "Train on more faces of this size, or move the camera.",
    ),
}
TOO_FEW = "the subjects are too few to tell"
STARK = 0.5  # The gap in the share of wrong clips that is told however few the subjects are.
RARE = 0.005  # The p that such a gap needs where there are subjects enough to reach it.
FEWEST_OF_A_SUBJECT = 3  # Clips, to say that the model fails on someone.


ClipOrRecording = ClipResult | RecordingResult


@dataclass
class Column:
    name: str
    names: list[str]  # Of its bins.
    bin_of: Callable[[ClipOrRecording], int]  # -1 where it is unknown.
    is_ordered: bool = False
    is_ours: bool = False

    def spans(self, bins: np.ndarray) -> Iterator[tuple[int, int]]:
        """Each of these bins alone; and if they have an order, all below or above each edge."""
        used = np.unique(bins[bins >= 0]).tolist()
        if len(used) > 1:
            yield from ((one, one) for one in used)
        for one in used[1:-1] if self.is_ordered else ():
            yield from ((used[0], one), (one, used[-1]))

    def value(self, first: int, last: int) -> str:
        low, high = self.names[first], self.names[last]
        if first == last:
            return low
        start, end = low.removeprefix("over ").split(" to ")[0], high.split(" to ")[-1]
        if low.startswith("under "):
            return f"under {end}"
        return f"over {start}" if high.startswith("over ") else f"{start} to {end}"


@dataclass
class ClipSlice:
    tested: Slice  # Its error is the clips' MAE.
    is_ours: bool
    is_bin: bool  # Else it joins several.
    wrong: float  # The share of its clips that are over 5 bpm off.
    wrong_outside: float
    recordings: int
    hr_mae: float | None  # Over its recordings.
    pearson: float | None
    is_finding: bool = False
    is_suspect: bool = False  # Worse, by too little for so few subjects to prove.

    @property
    def verdict(self) -> str:
        if self.tested.status == "failed":
            return "worse"
        if self.is_suspect:
            return "may be worse"
        return "too few subjects" if self.tested.status == "not run" else ""


@dataclass
class Slices:
    slices: list[ClipSlice] = field(default_factory=list)
    subjects: list[ClipSlice] = field(default_factory=list)  # The worst first.
    tests: list[Result] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    @property
    def summary(self) -> dict[str, float | None]:
        return {
            f"condition/{one.tested.column}/{one.tested.value}/{name}": value
            for one in [*self.slices, *self.subjects]
            for name, value in [("hr_mae", one.hr_mae), ("clip_mae", one.tested.error.value)]
            if one.is_bin
        }


def slice_errors(clips: Clips) -> Slices:
    labelled = [one for one in clips.results if one.hr_error is not None]
    if len(labelled) < 2:
        return Slices()
    return _Slicer(clips, labelled).slices()


class _Slicer:
    def __init__(self, clips: Clips, labelled: list[ClipResult]) -> None:
        self.clips, self.sources = labelled, clips.recordings
        self.recordings = [one for one in read_recordings(clips) if one.hr_error is not None]
        self.errors = np.array([one.hr_error for one in labelled], float)
        self.pearson = np.array([one.value("model", "waveform_pearson") for one in labelled], float)
        self.recording_errors = np.array([one.hr_error for one in self.recordings], float)
        self.wrong = (self.errors > WRONG_BPM).astype(float)
        self.groups = np.array([one.group for one in labelled])

    def slices(self) -> Slices:
        named = sorted({name for one in self.recordings for name in one.conditions})
        conditions = [self._condition(name) for name in named]
        ours = [self._measured(name) for name in MEASURED if name not in named]
        rate = [one for one in ours if one.name == "true_rate"]
        families = [
            [part for one in columns for part in self._parts(one)]
            for columns in (rate, ours[len(rate) :], conditions)
        ]
        found = Slices([one for family in families for one in family], self._subjects())
        for family in filter(None, families):  # Many columns must not drown the rate's few slices.
            level = FALSE_ALARMS / sum(map(bool, families))
            judge_slices([one.tested for one in family], self.wrong, self.groups, level)
            for one in family:
                self._settle(one)
        weak = list(self._weak(found.slices))
        told = {one.tested.column for one in weak}
        others = [one for one in found.slices if one.tested.column not in told]
        found.tests = [self._result(one) for one in weak + others]
        for one in weak:
            one.is_finding = True
            found.findings.append(self._finding(one))
        if found.subjects:
            self._add_subjects(found)
        return found

    def _measured(self, name: str) -> Column:
        def number(one: ClipOrRecording) -> float | None:
            if name == "true_rate":
                return one.hr_true
            if name == "face_size":
                return self.sources.get(one.recording, {}).get(name)
            clips = one.stretch if isinstance(one, RecordingResult) else [one]
            return float(np.array([getattr(clip, name) for clip in clips], float).mean())

        edges = RATE_EDGES if name == "true_rate" else None
        return replace(self._cut(name, number, edges), is_ours=True)

    def _condition(self, name: str) -> Column:
        """Numbers have an order, and many of them are cut. Of other values, the commonest stay."""

        def cell(one: ClipOrRecording) -> str:
            return one.conditions.get(name, "")

        values, counts = np.unique([*filter(None, map(cell, self.clips))], return_counts=True)
        with suppress(ValueError):
            names = sorted(values.tolist(), key=float)
            if len(names) <= MOST_VALUES:
                return replace(_categories(name, names, cell), is_ordered=True)
            numbers = {one: float(one) for one in names}
            return self._cut(name, lambda one: numbers.get(cell(one)))
        commonest = values[np.sort(np.argsort(-counts, kind="stable")[:MOST_VALUES])]
        return _categories(name, commonest.tolist(), cell)

    def _cut(
        self,
        name: str,
        number: Callable[[ClipOrRecording], float | None],
        edges: list[float] | None = None,
    ) -> Column:
        """A column of numbers, cut at the edges or else into thirds."""
        numbers = np.array([number(one) for one in self.clips], float)
        known = numbers[np.isfinite(numbers)]
        if edges is None:
            thirds = np.quantile(known, [1 / 3, 2 / 3]) if len(known) else np.empty(0)
            edges = sorted({float(f"{one:.{2 if abs(one) < 10 else 3}g}") for one in thirds})
        cuts = [one for one in edges if (known < one).any() and (known >= one).any()]
        names = [f"{low:g} to {high:g}" for low, high in pairwise(cuts)]
        names = [f"under {cuts[0]:g}", *names, f"over {cuts[-1]:g}"] if cuts else ["all"]

        def bin_of(one: ClipOrRecording) -> int:
            value = number(one)
            return bisect_right(cuts, value) if value is not None and isfinite(value) else -1

        return Column(name, names, bin_of, is_ordered=True)

    def _subjects(self) -> list[ClipSlice]:
        column = _categories("subject", sorted(set(self.groups.tolist())), lambda one: one.group)
        return sorted(self._parts(column), key=lambda one: -(one.tested.error.value or 0.0))

    def _parts(self, column: Column) -> Iterator[ClipSlice]:
        of_clips = np.array([column.bin_of(one) for one in self.clips], int)
        of_recordings = np.array([column.bin_of(one) for one in self.recordings], int)
        for first, last in column.spans(of_clips):
            inside = (of_clips >= first) & (of_clips <= last)
            members = (of_recordings >= first) & (of_recordings <= last)
            value = column.value(first, last)
            pearson = self.pearson[inside & np.isfinite(self.pearson)]
            yield ClipSlice(
                Slice.of(column.name, value, inside, self.errors, self.groups),
                column.is_ours,
                first == last,
                float(self.wrong[inside].mean()),
                float(self.wrong[~inside].mean()),
                int(members.sum()),
                float(self.recording_errors[members].mean()) if members.any() else None,
                float(pearson.mean()) if len(pearson) else None,
            )

    def _settle(self, one: ClipSlice) -> None:
        """A small gap is no failure. A large one that luck would seldom give is worth telling."""
        tested, gap = one.tested, one.wrong - one.wrong_outside
        if gap < LARGE:
            tested.status = "not run" if tested.status == "not run" else "passed"
        elif tested.status == "not run" and gap >= STARK:
            tested.p = p_worse(self.wrong, self.groups, tested.inside)
            # 3 subjects that all fail, against 3 that do not, have a p of 1 in 20.
            level = 2.5 * FALSE_ALARMS if len(set(self.groups)) < 2 * MIN_GROUPS else RARE
            one.is_suspect = tested.error.groups > 1 and tested.p < level
        elif tested.status == "passed" and tested.column == "true_rate" and tested.p < FALSE_ALARMS:
            tested.status, one.is_suspect = "not run", True  # The one column that is always asked.

    def _weak(self, slices: list[ClipSlice]) -> Iterator[ClipSlice]:
        """Of those that overlap in one column, that which explains most of the errors' variance."""

        def explained(one: ClipSlice) -> float:
            gap = (one.tested.error.value or 0.0) - one.tested.error_outside
            inside = len(one.tested.inside)
            return gap * abs(gap) * inside * (len(self.errors) - inside)

        weak = [one for one in slices if one.is_suspect or one.tested.status == "failed"]
        told: dict[str, set[int]] = {}
        for one in sorted(weak, key=lambda one: (one.is_suspect, -explained(one))):
            earlier = told.setdefault(one.tested.column, set())
            if earlier.isdisjoint(one.tested.inside):
                earlier.update(one.tested.inside)
                yield one

    def _result(self, one: ClipSlice) -> Result:
        result = one.tested.result(self.wrong, self.groups, shareable=one.is_ours)
        where = _where(one)
        result.test = replace(
            result.test,
            change=f"{where[0].upper()}{where[1:]}, the reading",
            outcome=f"is over {WRONG_BPM} bpm off",
            of="clips",
            control="the other clips",
        )
        result.note = TOO_FEW if result.status == "not run" else ""
        return result

    def _finding(self, one: ClipSlice) -> Finding:
        tested, result = one.tested, self._result(one)
        error = tested.error
        interval = "" if error.low is None else f" (95% interval {interval_text(error)})"
        claim = (
            f"The model {'seems to do' if one.is_suspect else 'does'} worse {_where(one)}: it is "
            f"{error.value:.1f} bpm off on average, against {tested.error_outside:.1f} elsewhere."
        )
        subjects = f"{error.groups:,} of {counted(len(set(self.groups)), 'subject')}"
        evidence = [f"The average error of {error.value:.1f} bpm{interval} comes from {subjects}."]
        if one.is_suspect:
            evidence.append("The subjects are too few to rule out luck among so many comparisons.")
        remedy = "Train on more recordings like these, or do not use the model on them."
        return Finding(
            claim=claim,
            kind="slice",
            harm="wrong",
            importance=one.wrong,
            test=result.test,
            rate=result.rate,
            control=result.control,
            evidence=evidence,
            remedy=MEASURED[tested.column][1] if one.is_ours else remedy,
            samples=[self.clips[index].id for index in tested.inside if self.wrong[index]],
            measures={"mae": error.value, "mae_low": error.low, "mae_high": error.high},
            shareable=one.is_ours,
        )

    def _add_subjects(self, found: Slices) -> None:
        """One subject is one piece of evidence, so this describes and proves nothing."""
        result = self._result(found.subjects[0])
        result.note = "one subject is too few to tell"
        found.tests.append(result)
        failing = [
            one.tested
            for one in found.subjects
            if one.wrong >= 0.5 and one.tested.error.n >= FEWEST_OF_A_SUBJECT
        ]
        if not 0 < len(failing) <= len(found.subjects) / 2:
            return
        inside = np.concatenate([one.inside for one in failing])
        named = ", ".join(f"{printable(one.value)} ({one.error.value:.1f})" for one in failing[:5])
        found.findings.append(
            Finding(
                claim=f"For {len(failing):,} of {len(found.subjects):,} subjects, at least half of "
                f"the clips are over {WRONG_BPM} bpm off.",
                kind="slice",
                harm="weakness",
                importance=len(failing) / len(found.subjects),
                test=result.test,
                evidence=[
                    f"Their average errors in bpm: {named}. The others average "
                    f"{np.delete(self.errors, inside).mean():.1f}."
                ],
                remedy="Watch their clips for what they share, and give that as a column of "
                "--video.metadata.",
                samples=[self.clips[index].id for index in inside if self.wrong[index]],
            )
        )


def _where(one: ClipSlice) -> str:
    column, value = one.tested.column, one.tested.value
    if one.is_ours:
        is_range = column == "true_rate" and value[0].isdigit()
        return MEASURED[column][0].format(f"of {value}" if is_range else value)
    return f"where {printable(column)} is {printable(value)}"


def _categories(name: str, names: list[str], cell: Callable[[ClipOrRecording], str]) -> Column:
    places = {value: place for place, value in enumerate(names)}
    return Column(name, names, lambda one: places.get(cell(one), -1))
