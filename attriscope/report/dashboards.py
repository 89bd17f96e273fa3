"""W&B dashboards, as saved views of the project's workspace."""

import os
from typing import TYPE_CHECKING, Any

from attriscope.errors import InputError, require_extra
from attriscope.report.tracking import STEP, is_logged_in
from attriscope.settings.reporting import WandbSettings

if TYPE_CHECKING:
    from wandb_workspaces.workspaces import Workspace

VIDEO_METHODS = [
    "timing_share",
    *("raw", "rollout", "flow", "beyond_intuition", "pulse_evidence", "pulse_gradient"),
]
CUES = ["colour", "brightness", "motion"]
TEXT_METHODS = ["presence", "gutek", "adaptive"]


def publish_dashboards(wandb_settings: WandbSettings) -> list[str]:
    """Save the dashboards in W&B, and give a line with the address of each."""
    require_extra("wandb_workspaces", "dashboards")
    import wandb

    if not is_logged_in():
        raise InputError("W&B", "dashboards need a login, and there is none", "Run `wandb login`")
    project = wandb_settings.project_name()
    try:
        entity = wandb_settings.entity or os.environ.get("WANDB_ENTITY")
        views = build_dashboards(entity or wandb.Api().default_entity, project)
        return [f"{view.name}: {view.save().url}" for view in views.values()]
    except Exception as error:  # W&B's errors of network, access and queries share no base class.
        raise InputError(
            f"W&B project {project}",
            f"the dashboards could not be saved ({error})",
            "Check the connection and --wandb.entity, and log or sync a run to the project first",
        ) from error


def build_dashboards(entity: str, project: str) -> dict[str, "Workspace"]:
    import wandb_workspaces.reports.v2 as panels
    import wandb_workspaces.workspaces as workspaces
    from wandb_workspaces.expr import And, Metric

    def lines(*keys: str) -> list[Any]:
        return [panels.LinePlot(title=key, x=STEP, y=[key]) for key in keys]

    def bars(*keys: str) -> list[Any]:
        return [panels.BarPlot(title=key, metrics=[key]) for key in keys]

    def by_method(methods: list[str], *metrics: str) -> list[Any]:
        return [
            panels.BarPlot(title=metric, metrics=[f"{method}/{metric}" for method in methods])
            for metric in metrics
        ]

    def media(*keys: str) -> list[Any]:
        return [panels.MediaBrowser(title=key, media_keys=[key]) for key in keys]

    def tables(*names: str) -> list[Any]:
        return [panels.WeavePanelSummaryTable(table_name=f"tables/{name}") for name in names]

    def view(name: str, job_types: list[str], sections: dict[str, list[Any]]) -> "Workspace":
        return workspaces.Workspace(
            entity=entity,
            project=project,
            name=f"Attriscope {name}",
            runset_settings=workspaces.RunsetSettings(
                filters=And(Metric("JobType").isin(job_types))
            ),
            sections=[
                workspaces.Section(name=title, panels=shown, is_open=True)
                for title, shown in sections.items()
            ],
        )

    training = {
        "Optimisation": lines("train/loss", "train/learning_rate"),
        "Video": lines("train/loss_time", "train/loss_freq", "val/hr_mae"),
        "Video test": bars("hr/mae", "waveform/pearson") + media("figures/pulse"),
        "Text test": bars("test/accuracy", "test/majority_share"),
    }
    video = {
        "Findings": tables("findings", "tests") + media("report"),
        "Audit": media("figures/probe_curves", "figures/cues", "figures/regions")
        + tables("probes", "regions")
        + [panels.BarPlot(title="Cues", metrics=[f"cue/{cue}" for cue in CUES])]
        + bars("probe/flicker/threshold", "probe/nod/threshold", "doubt/clips"),
        "Verdict": tables("verdict") + by_method(VIDEO_METHODS, "saco_margin"),
        "Scores": by_method([*VIDEO_METHODS, "centre", "random"], "saco", "skin_coverage")
        + media("figures/figure3_skin_coverage", "figures/figure4_saco")
        + tables("table2_coverage_saco"),
        "Maps": media("figures/clip_1", "figures/figure2_average_maps", "clips/clip_1"),
        "Heart rate": bars("hr/mae", "hr/rmse", "waveform/pearson")
        + media("figures/pulse", "figures/bland_altman")
        + tables("heart_rates", "conditions"),
        "Leakage and Beyond Intuition": bars("leakage/restored_mass")
        + tables("leakage", "table4_decomposition"),
        "Scores against accuracy": media(
            "figures/figure5_hr_error_saco",
            "figures/figure6_hr_error_skin_coverage",
            "figures/figure7_waveform_pearson_skin_coverage",
        ),
    }
    text = {
        "Findings": tables("findings", "tests") + media("report"),
        "Audit": tables("phrases", "slices")
        + media("figures/confusion")
        + bars("model/accuracy", "phrases/confirmed"),
        "Verdict": tables("verdict") + by_method(TEXT_METHODS, "iou_margin"),
        "With a gold sentence": by_method([*TEXT_METHODS, "random"], "iou", "hpd", "hpd_rank"),
        "Without one": by_method([*TEXT_METHODS, "random"], "forecast", "saco", "deletion"),
        "Cost": by_method(TEXT_METHODS, "calls", "tokens"),
        "Texts": tables("texts", "averages"),
    }
    return {
        "training": view("training", ["train-video", "train-text"], training),
        "video": view("video explanations", ["evaluate-video"], video),
        "text": view("text explanations", ["evaluate-text"], text),
    }
