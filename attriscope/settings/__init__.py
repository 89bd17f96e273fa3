"""Every setting of both commands. Importing this needs only the standard library."""

from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, Literal

from attriscope.errors import InputError, require_positive
from attriscope.settings.hardware import TrainerSettings
from attriscope.settings.rendering import RenderSettings
from attriscope.settings.reporting import ReportSettings, WandbSettings
from attriscope.settings.requirements import NO_REGRESSION, bounds
from attriscope.settings.text_data import CorpusSettings
from attriscope.settings.text_experiments import PhraseSettings, ShiftSettings, ShortcutSettings
from attriscope.settings.text_explaining import ClassifierSettings, SegmentSettings
from attriscope.settings.training import ModelSettings, OptimiserSettings, TwinSettings
from attriscope.settings.video_data import SkinSettings, SplitSettings, VideoSettings
from attriscope.settings.video_explaining import AblateSettings, ExplainSettings
from attriscope.settings.video_models import ToolboxSettings


@dataclass
class Objects:
    """What a caller gave in memory, or a named function returned. Settings hold only its name."""

    model: Any = None
    data: Any = None
    functions: dict[str, Any] = field(default_factory=dict)  # Methods, metrics and tests.


@dataclass
class Settings:
    task: str = "video"
    experiment: Literal["audit", "twins"] | None = None  # For video or text, by the model.
    ckpt: str | None = None
    data: str | None = None
    out: str | None = None
    methods: list[str] | None = None  # None gives the task's defaults.
    metrics: list[str] | None = None
    tests: list[str] | None = None  # An audit's; None gives all of ours.
    budget: int | None = None  # The most inputs that an audit sends the model.
    baseline: str | None = None  # A run whose samples and tests are replayed.
    require: list[str] | None = None
    fix: str | None = None  # Training: a run whose failed tests it trains against.
    limit: int | None = None
    seed: int = 0
    resume: bool = False
    text: str | None = None
    question: str | None = None
    include_trained: bool = False
    verbose: bool = False

    video: VideoSettings = field(default_factory=VideoSettings)
    split: SplitSettings = field(default_factory=SplitSettings)
    render: RenderSettings = field(default_factory=RenderSettings)
    model: ModelSettings = field(default_factory=ModelSettings)
    toolbox: ToolboxSettings = field(default_factory=ToolboxSettings)
    explain: ExplainSettings = field(default_factory=ExplainSettings)
    skin: SkinSettings = field(default_factory=SkinSettings)
    twins: TwinSettings = field(default_factory=TwinSettings)
    ablate: AblateSettings = field(default_factory=AblateSettings)
    corpus: CorpusSettings = field(default_factory=CorpusSettings)
    classifier: ClassifierSettings = field(default_factory=ClassifierSettings)
    segments: SegmentSettings = field(default_factory=SegmentSettings)
    phrases: PhraseSettings = field(default_factory=PhraseSettings)
    shortcuts: ShortcutSettings = field(default_factory=ShortcutSettings)
    shift: ShiftSettings = field(default_factory=ShiftSettings)
    optimiser: OptimiserSettings = field(default_factory=OptimiserSettings)
    trainer: TrainerSettings = field(default_factory=TrainerSettings)
    report: ReportSettings = field(default_factory=ReportSettings)
    wandb: WandbSettings = field(default_factory=WandbSettings)

    def __post_init__(self) -> None:
        self.objects = Objects()  # No field, so that it is never written down.
        require_positive("", limit=self.limit, budget=self.budget)
        bounds(self.require)
        if NO_REGRESSION in (self.require or ()) and self.baseline is None:
            raise InputError(NO_REGRESSION, "there is nothing to compare with", "Give --baseline")
        if not 0 <= self.seed < 2**32:
            raise InputError("--seed", f"{self.seed} is out of range", "Give 0 to 4294967295")

    def choices(self) -> tuple[list[Any] | None, list[Any] | None]:
        """The methods and the metrics, with each function given in memory in place of its name."""
        return self.with_functions(self.methods), self.with_functions(self.metrics)

    def with_functions(self, names: list[str] | None) -> list[Any] | None:
        return None if names is None else [self.objects.functions.get(one, one) for one in names]


SECTIONS: dict[str, Any] = {
    one.name: one.type for one in fields(Settings) if is_dataclass(one.type)
}
