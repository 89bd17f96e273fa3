"""Which samples two runs share, and how their scores change on those."""

import hashlib

import numpy as np

from attriscope.analysis.replay import replay
from attriscope.analysis.scores import Results
from attriscope.runs.baseline import Baseline
from attriscope.runs.folder import RunFolder
from attriscope.xai.audit.finding import Finding
from attriscope.xai.samples import ClipSample, TextSample
from attriscope.xai.score import Sample
from attriscope.xai.statistics import Estimate, paired_margin


class PairedRun:
    def __init__(self, results: Results) -> None:
        self.results, self.scores = results, results.scores
        self.places = {
            identity: place
            for place, sample in enumerate(results.run.samples)
            if (identity := _identity(results.run, sample))
        }

    def shared_with(self, other: "PairedRun") -> tuple[list[int], list[int]]:
        """The places, in this run and in the other, of the samples that both have."""
        shared = [identity for identity in self.places if identity in other.places]
        return [self.places[one] for one in shared], [other.places[one] for one in shared]

    def change_from(self, other: "PairedRun", method: str, metric: str) -> Estimate:
        ours, theirs = self.shared_with(other)
        now, before = self.scores.values(method, metric), other.scores.values(method, metric)
        average = self.scores.averaged_by(metric)
        return paired_margin(now[ours], before[theirs], self.scores.groups[ours], average)

    def findings_against(self, other: "PairedRun") -> list[Finding]:
        """What became of the other's tests, where both tried them on the very same samples."""
        old, new = Baseline.of(other.results.run), Baseline.of(self.results.run)
        is_same = self.places == other.places
        is_same &= self.results.config.get("seed") == other.results.config.get("seed")
        if not (is_same and old.audit.outcomes and new.audit.outcomes):
            return []
        return replay(old, new).findings([])


def _identity(run: RunFolder, sample: Sample) -> str | None:
    """From its content. An id may be a mere position, which is another person elsewhere."""
    if isinstance(sample, ClipSample) and sample.identity:
        return sample.identity
    if sample.skipped:
        return None
    if isinstance(sample, TextSample):
        content = repr((sample.question, sample.text)).encode()
    elif isinstance(sample, ClipSample) and "face" in (arrays := run.samples.arrays(sample.id)):
        when = np.array([sample.position, sample.fps, len(arrays["waveform"])])
        content = b"".join(
            one.tobytes() for one in (arrays["face"], arrays.get("label", when), when)
        )
    else:
        return None
    return hashlib.sha256(content).hexdigest()
