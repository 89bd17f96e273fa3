"""What every reader of texts is given, and where it says what it did."""

from dataclasses import dataclass, field

from attriscope.settings.text_data import CorpusSettings


@dataclass
class Reading:
    settings: CorpusSettings
    for_training: bool = False
    notes: list[str] = field(default_factory=list)  # Whatever was chosen or left out.
    skipped_inputs: dict[str, str] = field(default_factory=dict)  # File to reason.
