"""Findings: what a run has learned about the model."""

from dataclasses import dataclass, field


@dataclass
class Finding:
    """One sentence about the model, confirmed by changing the input and measuring."""

    finding: str
    evidence: str  # What was changed and what was measured, with the counts.
    kind: str  # Such as "probe", "region", "cue", "doubt", "phrase" or "slice".
    importance: float  # From 0 to 1: about the share of samples whose result it decides.
    samples: list[str] = field(default_factory=list)  # The ids of those behind it.
    phrase: str = ""
    measures: dict[str, float | str | None] = field(default_factory=dict)  # More CSV columns.
