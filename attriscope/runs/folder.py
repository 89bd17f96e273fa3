"""The run folder: the record of a run, from which everything else is derived."""

import json
from dataclasses import asdict, dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import yaml

from attriscope.errors import InputError
from attriscope.files import write_text
from attriscope.runs.samples import SampleStore
from attriscope.runs.video_format_2 import audit_of_probes
from attriscope.xai.audit.finding import Finding
from attriscope.xai.audit.test import Audit
from attriscope.xai.score import MetricInfo

FORMAT_VERSION = 3
# Format 1 did not record what its methods were like.
SIGNED_IN_FORMAT_1 = ("gutek", "adaptive", "lime", "shap", "integrated_gradients")
TIMELESS_IN_FORMAT_1 = ("pulse_evidence",)


@dataclass
class Manifest:
    """`run.json`: what the run is, and what a reader must know to trust it."""

    task: str  # "video", "text", or an experiment such as "shift".
    command: str  # "train" or "evaluate"
    model: str = ""  # The checkpoint, as the user named it.
    data: str = ""
    identity: dict[str, Any] = field(default_factory=dict)  # What a resumed run must share.
    methods: dict[str, str] = field(default_factory=dict)  # Each with a plain sentence.
    controls: list[str] = field(default_factory=list)
    signed: list[str] = field(default_factory=list)  # Methods whose scores have a sign.
    timeless: list[str] = field(default_factory=list)  # Their maps over time do not say when.
    planned: int | None = None  # Samples that the finished run has, done or skipped.
    metrics: dict[str, MetricInfo] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # Fallbacks and whatever was left out.
    facts: dict[str, Any] = field(default_factory=dict)  # Flat values copied to the summary.
    recordings: list[dict[str, Any]] = field(default_factory=list)  # Video: every input.
    skipped_inputs: dict[str, str] = field(default_factory=dict)  # File to reason; exit status 3.

    def without_controls(self) -> list[str]:
        return [one for one in self.methods if one not in self.controls]


class RunFolder:
    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path)
        self.samples = SampleStore(self.path / "samples")
        self.ablations = SampleStore(self.path / "ablations")
        self.changes = SampleStore(self.path / "changes")  # Movies of clips that failed a test.
        self.plantings = SampleStore(self.path / "plantings")  # Shortcuts planted in texts.
        self.manifest_path = self.path / "run.json"
        self.config_path = self.path / "config.yaml"
        self.summary_path = self.path / "summary.json"
        self.audit_path = self.path / "audit.json"
        self.baseline_path = self.path / "baseline.json"
        self.findings_path = self.path / "findings.json"
        self.history_path = self.path / "history.jsonl"
        self.report_path = self.path / "report.html"
        self.checkpoint_path = self.path / "checkpoints" / "last.ckpt"

    def picked_checkpoint(self) -> Path:
        """The best epoch where training picked one, else the last."""
        best = self.checkpoint_path.with_name("best.ckpt")
        return best if best.exists() else self.checkpoint_path

    def manifest(self) -> Manifest:
        content = self._read_versioned(self.manifest_path)
        if content.pop("format_version") == 1:
            names = content["methods"]
            texts = [] if content["task"] == "video" else names
            content["signed"] = [name for name in texts if name.startswith(SIGNED_IN_FORMAT_1)]
            content["timeless"] = [name for name in names if name in TIMELESS_IN_FORMAT_1]
        content["metrics"] = {name: MetricInfo(**info) for name, info in content["metrics"].items()}
        return Manifest(**content)

    def write_manifest(self, manifest: Manifest) -> None:
        metrics = {name: info._asdict() for name, info in manifest.metrics.items()}
        self._write_versioned(self.manifest_path, {**asdict(manifest), "metrics": metrics})

    def add_notes(self, *notes: str) -> None:
        if notes and self.manifest_path.exists():  # The audit of a planted shortcut has none.
            manifest = self.manifest()
            manifest.notes += notes
            self.write_manifest(manifest)

    def summary(self) -> dict[str, Any]:
        return self._read_versioned(self.summary_path)

    def write_summary(self, summary: dict[str, Any]) -> None:
        self._write_versioned(self.summary_path, summary)

    def audit(self) -> Audit | None:
        if self.audit_path.exists():
            return Audit.from_json(self._read_versioned(self.audit_path)["audit"])
        saved = self._read_versioned(self.manifest_path) if self.manifest_path.exists() else {}
        task = saved["task"] if saved.get("format_version") == 2 else None
        if task == "video":
            return audit_of_probes(self.samples.folder)
        if task == "text" and self.config().get("experiment") == "audit":
            from attriscope.runs.text_format_2 import text_audit

            finished = self.summary_path.exists() and not self.summary().get("run/unfinished")
            return text_audit(self.path / "phrases", saved["planned"], saved["facts"], finished)
        return None

    def write_audit(self, audit: Audit) -> None:
        self._write_versioned(self.audit_path, {"audit": audit}, indent=None)

    def baseline(self) -> dict[str, Any] | None:
        """What `runs/baseline.py` kept of the run that this one replays."""
        path = self.baseline_path
        return self._read_versioned(path)["baseline"] if path.exists() else None

    def write_baseline(self, baseline: object) -> None:
        self._write_versioned(self.baseline_path, {"baseline": baseline}, indent=None)

    def findings(self) -> list[Finding]:
        return [*map(Finding.from_json, self._read_versioned(self.findings_path)["findings"])]

    def write_findings(self, findings: list[Finding]) -> None:
        self._write_versioned(self.findings_path, {"findings": [*map(Finding.to_json, findings)]})

    def config(self) -> dict[str, Any]:
        """The resolved settings, by section."""
        return yaml.safe_load(self.config_path.read_text(encoding="utf-8"))

    def write_config(self, config: dict[str, Any]) -> None:
        write_text(self.config_path, yaml.safe_dump(config, sort_keys=False, allow_unicode=True))

    def history(self) -> list[dict[str, float]]:
        """Training only: a row an epoch, with `epoch`, `step` and keys such as `train/loss`."""
        if not self.history_path.exists():
            return []
        lines = self.history_path.read_text(encoding="utf-8").splitlines()
        return [json.loads(line) for line in lines]

    def _write_versioned(self, path: Path, content: dict[str, Any], indent: int | None = 1) -> None:
        content = {"format_version": FORMAT_VERSION, **content}
        write_text(path, json.dumps(content, indent=indent, default=_plain))

    def _read_versioned(self, path: Path) -> dict[str, Any]:
        try:
            content = json.loads(path.read_text(encoding="utf-8"))
            newer = content["format_version"] > FORMAT_VERSION
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(
                self.path,
                f"no readable {path.name} is there",
                "Give a folder that `train` or `evaluate` finished",
            ) from error
        if newer:
            raise InputError(
                self.path,
                f"this run folder has format {content['format_version']}, and this release "
                f"reads up to {FORMAT_VERSION}",
                "Upgrade Attriscope",
            )
        return content


def _plain(value: Any) -> Any:
    """A NumPy number or array, or a dataclass."""
    return value.tolist() if hasattr(value, "tolist") else vars(value)
