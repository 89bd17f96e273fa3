"""Every setting of both commands. Importing this needs only the standard library."""

from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any

from attriscope.errors import InputError, require_positive
from attriscope.settings.hardware import TrainerSettings
from attriscope.settings.rendering import RenderSettings
from attriscope.settings.reporting import WandbSettings
from attriscope.settings.text_data import CorpusSettings
from attriscope.settings.text_experiments import ShiftSettings
from attriscope.settings.text_explaining import ClassifierSettings, SegmentSettings
from attriscope.settings.training import ModelSettings, OptimiserSettings
from attriscope.settings.video_data import SkinSettings, SplitSettings, VideoSettings
from attriscope.settings.video_explaining import AblateSettings, ExplainSettings


@dataclass
class Settings:
    task: str = "video"
    ckpt: str | None = None
    data: str | None = None
    out: str | None = None
    methods: list[str] | None = None  # None gives the task's defaults.
    metrics: list[str] | None = None
    limit: int | None = None
    seed: int = 0
    resume: bool = False
    text: str | None = None
    question: str | None = None
    include_trained: bool = False

    video: VideoSettings = field(default_factory=VideoSettings)
    split: SplitSettings = field(default_factory=SplitSettings)
    render: RenderSettings = field(default_factory=RenderSettings)
    model: ModelSettings = field(default_factory=ModelSettings)
    explain: ExplainSettings = field(default_factory=ExplainSettings)
    skin: SkinSettings = field(default_factory=SkinSettings)
    ablate: AblateSettings = field(default_factory=AblateSettings)
    corpus: CorpusSettings = field(default_factory=CorpusSettings)
    classifier: ClassifierSettings = field(default_factory=ClassifierSettings)
    segments: SegmentSettings = field(default_factory=SegmentSettings)
    shift: ShiftSettings = field(default_factory=ShiftSettings)
    optimiser: OptimiserSettings = field(default_factory=OptimiserSettings)
    trainer: TrainerSettings = field(default_factory=TrainerSettings)
    wandb: WandbSettings = field(default_factory=WandbSettings)

    def __post_init__(self) -> None:
        require_positive("", limit=self.limit)
        if not 0 <= self.seed < 2**32:
            raise InputError("--seed", f"{self.seed} is out of range", "Give 0 to 4294967295")


SECTIONS: dict[str, Any] = {
    one.name: one.type for one in fields(Settings) if is_dataclass(one.type)
}
