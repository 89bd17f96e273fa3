"""What is saved of each kind of sample. The fields are the keys of `samples/<id>.json`."""

from dataclasses import dataclass, field
from typing import TypedDict

from attriscope.xai.score import Sample


@dataclass(kw_only=True)
class ClipSample(Sample):
    """One clip of a recording. Its waveform and maps are arrays, saved beside it."""

    recording: str = ""
    position: int = 0  # Among the recording's clips.
    fps: float = 0.0
    identity: str | None = None  # From its content, so that two runs can be paired.
    maps: dict[str, str] = field(default_factory=dict)  # By method, the name of its array.
    doubt: list[str] | None = None  # Reasons to distrust its rate. None: it was not judged.
    doubt_notes: dict[str, str] = field(default_factory=dict)  # A sentence for each reason.
    movement: float | None = None  # Of the head, in percent of the crop a second. With labels only.
    brightness: float | None = None  # Of the face, in 0..255. Likewise.
    replaced_frames: list[int] | None = None  # In an ablation.
    requested_frames: list[int] | None = None  # Those that the user named for it.


class WordScores(TypedDict):
    spans: list[tuple[int, int]]
    scores: list[float]


@dataclass(kw_only=True)
class TextSample(Sample):
    """One text, the model's answer to it, and each method's scores."""

    source: str = ""  # The data set.
    text: str = ""
    question: str = ""  # Or the text of a pair that is not explained.
    side: str = "second"  # Which of a pair `text` is: "first", "second" or "both".
    second_starts: int | None = None  # Where `text` holds both.
    columns: dict[str, str] = field(default_factory=dict)  # The rest of its row in the data.
    note: str = ""  # Such as that it was read in windows.

    label: str = ""  # The class or output that is explained.
    against: str = ""  # The other class, where there are two.
    output: str = "probability"  # Or "score": the scale of `prediction` and `outputs`.
    prediction: float = 0.0  # For `label`.
    outputs: list[float] = field(default_factory=list)  # For every class.
    log_odds: list[float] = field(default_factory=list)
    predicted_label: str = ""
    true_label: str = ""  # As the data writes it.
    true_class: str | None = None  # As the model names it.
    true_value: float | None = None  # For a regressor.
    predicted_labels: list[str] | None = None  # For a model that gives a text several.
    true_labels: list[str] | None = None

    spans: list[tuple[int, int]] = field(default_factory=list)  # Of its segments, in characters.
    gold: list[int] = field(default_factory=list)  # The segments that hold the answer.
    # By method:
    scores: dict[str, list[float]] = field(default_factory=dict)  # One for each segment.
    words: dict[str, WordScores] = field(default_factory=dict)
    unprobed: dict[str, list[int]] = field(default_factory=dict)  # Segments that it never removed.
    scales: dict[str, str] = field(default_factory=dict)  # Such as "log-odds".
    notes: dict[str, str] = field(default_factory=dict)
    deletion: dict[str, list[float]] = field(default_factory=dict)  # The curve behind the score.
    insertion: dict[str, list[float]] = field(default_factory=dict)
    saco: dict[str, list[float]] = field(default_factory=dict)  # Each group's impact.


@dataclass(kw_only=True)
class ShiftSample(Sample):
    """A text and its altered copies. Their embeddings are arrays, saved beside it."""

    source: str = ""
    texts: dict[str, str] = field(default_factory=dict)  # By alteration.


@dataclass(kw_only=True)
class PlantedText(Sample):
    """A text with a planted shortcut, explained in the model that learned it and in a clean one."""

    planting: str = ""
    kind: str = ""


@dataclass(kw_only=True)
class Planting(Sample):
    """A planted shortcut, and whether the model trained with it follows it."""

    kind: str
    written: str
    label: str
    follows: dict[str, float]
    conflicts: int
    proven: bool
    ranks: dict[str, int | None]  # Its place among the audit's findings, for each model.


KINDS: tuple[type[Sample], ...] = (
    Sample,
    ClipSample,
    TextSample,
    ShiftSample,
    PlantedText,
    Planting,
)
