"""Small run folders written straight to the format, with values that a test can foresee."""

import csv
import json
import re
from contextlib import contextmanager
from dataclasses import asdict
from unittest.mock import patch

import numpy as np
import yaml

from attriscope.datamodules.video.clips import Recording, clip_id
from attriscope.report import publish
from attriscope.report.blocks import Analysis
from attriscope.report.text import texts
from attriscope.runs.folder import Manifest, RunFolder
from attriscope.runs.samples import Record, Sample
from attriscope.settings.reporting import WandbSettings
from attriscope.xai.audit.finding import Finding
from attriscope.xai.audit.test import Audit, Outcome, Trial
from attriscope.xai.audit.video.catalogue import probe_test
from attriscope.xai.samples import ClipSample, TextSample
from attriscope.xai.score import MetricInfo
from tests.support.rendering import rendering

FPS, FRAMES = 30.0, 160
MARKER = "Posted from the mobile app."
SCRIPT = "</script><script>alert(1)</script>"
SCORE = MetricInfo("Score", "How good it is.", True, "mean")

# By method: its array, and the level of all its scores.
VIDEO_METHODS = {
    "raw": ("raw_refined", 0.60),
    "rollout": ("rollout_refined", 0.55),
    "flow": ("flow_refined", 0.45),
    "raw_pre": ("raw_pre", 0.35),
    "rollout_pre": ("rollout_pre", 0.65),
    "flow_pre": ("flow_pre", 0.62),
    "beyond_intuition": ("beyond_intuition", 0.80),
    "bi_perception": ("bi_perception", 0.68),
    "bi_feedback": ("bi_feedback", 0.64),
    "beyond_intuition_black": ("beyond_intuition_black", 0.70),
    "pulse_gradient": ("pulse_gradient", 0.90),
    "random": ("random", 0.20),
    "centre": ("centre", 0.60),
}
STAGES = ["randomised_level3", "randomised_level2", "randomised_level1", "randomised_all"]
VIDEO_METRICS = {
    "saco": MetricInfo("SaCo", "Whether the map's order is the model's.", True),
    "skin_coverage": MetricInfo("Skin coverage", "The map's share on skin.", True),
    "deletion": MetricInfo("Deletion", "The area under the deletion curve.", False),
    "insertion": MetricInfo("Insertion", "The area under the insertion curve.", True),
    "planted_mass": MetricInfo("Planted mass", "The share in the planted part.", True, "mean"),
    **{name: MetricInfo(name, "Similarity.", False, "median", "check", 0.75) for name in STAGES},
}


def start(path, manifest, config=None):
    run = RunFolder(path)
    run.write_manifest(manifest)
    run.config_path.write_text(yaml.safe_dump(config or {"seed": 0}))
    return run


def scored_run(path, scores, groups=None, metrics=None, controls=("random",), **manifest):
    """A run of no particular task. `scores` maps (method, metric) to a value for each sample."""
    methods = {method: f"What {method} does." for method, _ in scores}
    run = start(
        path,
        Manifest(
            "plain",
            "evaluate",
            methods=methods,
            controls=[name for name in controls if name in methods],
            metrics=metrics or {"score": SCORE},
            **manifest,
        ),
    )
    for index, values in enumerate(zip(*scores.values(), strict=True)):
        records = [
            Record(*key, None if value is None else float(value), "flat" if value is None else "")
            for key, value in zip(scores, values, strict=True)
        ]
        group = str(groups[index]) if groups is not None else f"group{index}"
        seconds = dict.fromkeys(methods, 0.25)
        run.samples.write(Sample(f"sample{index:06d}", group, records, seconds=seconds))
    return run


def write_history(run, epochs=4):
    rows = [
        {"epoch": epoch, "step": 10 * (epoch + 1), "train/loss": 1 / (epoch + 1), "val/hr_mae": 9.0}
        for epoch in range(epochs)
    ]
    run.history_path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def pulse(bpm, position):
    return np.sin(2 * np.pi * bpm / 60 * (position * FRAMES + np.arange(FRAMES)) / FPS)


def recording(name, clips=1, **fields):
    return Recording(name, fields.pop("group", name), "done", clips, FPS, **fields)


def video_run(path, recordings, methods=(), metrics=("saco", "skin_coverage"), **manifest):
    """A video run with no clips yet: `write_clip` adds them."""
    return start(
        path,
        Manifest(
            "video",
            "evaluate",
            methods={method: f"What {method} does." for method in methods},
            controls=[name for name in ("random", "centre") if name in methods],
            metrics={name: VIDEO_METRICS[name] for name in metrics},
            recordings=[asdict(one) for one in recordings],
            facts={"model/architecture": "RhythmFormer", **manifest.pop("facts", {})},
            **manifest,
        ),
        {"video": {"band": [45, 150]}},
    )


def write_clip(run, source, position, bpm, true_bpm=None, lift=0.0, replaced_frames=None, **more):
    """A clip whose scores are each method's level, plus `lift`, plus one small shift for all."""
    manifest = run.manifest()
    generator = np.random.default_rng([position, *source.name.encode(errors="replace")])
    rows, columns = np.mgrid[-1:1:32j, -1:1:32j]
    mask = rows**2 + 2 * columns**2 < 0.7
    arrays = {
        "waveform": 3 * pulse(bpm, position) + 10 * position,
        "face": np.where(mask[..., None], [205, 160, 130], [70, 90, 110]).astype(np.uint8),
        "mask": mask,
    }
    arrays["movie"] = np.stack([np.roll(arrays["face"], shift, axis=1) for shift in range(6)])
    arrays["cue_time"] = np.linspace([1, 0, 0], [0, 0, 1], 81)[1::2].T / 40
    records = [Record("model", "hr_pred", bpm), Record("model", "hr_quality", 0.9)]
    records.append(Record("mask", "share", mask.mean()))
    if true_bpm is not None:
        arrays["label"] = pulse(true_bpm, position)
        pearson = np.corrcoef(arrays["label"], arrays["waveform"])[0, 1]
        records += [
            Record("model", "hr_true", true_bpm),
            Record("model", "hr_error", abs(bpm - true_bpm)),
            Record("model", "waveform_pearson", pearson),
        ]
    shift = lift + generator.uniform(-0.05, 0.05)
    for method in manifest.methods:
        name, level = VIDEO_METHODS[method]
        side = 4 if method.endswith("_pre") else 8
        over_time = generator.random((20, side, side)) + level * mask[:: 32 // side, :: 32 // side]
        arrays[f"{name}_time"] = over_time / over_time.sum()
        arrays[name] = arrays[f"{name}_time"].sum(axis=0)
        if method == "raw":
            arrays[name] = np.stack([arrays[name]] * 3)
        arrays[f"deletion_{name}"] = np.linspace(1, 0, 9) ** (3 * level)
        arrays[f"insertion_{name}"] = np.linspace(0, 1, 9) ** (1 - level)
        records += [Record(method, metric, level + shift) for metric in manifest.metrics]
    if "planted_mass" in manifest.metrics:
        arrays |= {"planted_area": 1.0 * (mask & (rows < 0)), "planted_time": np.ones(FRAMES)}
        records.append(Record("planted", "share", 0.2))
    if "rollout" in manifest.methods:
        for name, k in [("leakage", 40), ("leakage_top10", 10), ("leakage_top80", 80)]:
            records += [Record(name, "zeros_total", 8e4 / k), Record(name, "restored_mass", 8 / k)]
    details = {
        "recording": source.name,
        "position": position,
        "fps": FPS,
        "maps": {method: VIDEO_METHODS[method][0] for method in manifest.methods},
        **more,
    }
    store = run.samples
    if replaced_frames:
        store, details["replaced_frames"] = run.ablations, replaced_frames
    seconds = dict.fromkeys(manifest.methods, 0.5)
    store.write(
        ClipSample(clip_id(source.name, position), source.group, records, seconds, **details),
        arrays,
    )


def write_probe(run, name, thresholds):
    """An audit of one probe, with a threshold for each of the run's clips, or None if it holds."""
    test = probe_test(name)
    trials = [
        Trial(
            threshold is not None and threshold <= test.spec["strength"],
            False,
            measures={"threshold": threshold, "references": {}},
            sample=clip.id,
            group=clip.group,
        )
        for clip, threshold in zip(run.samples, thresholds, strict=True)
    ]
    run.write_audit(Audit({name: Outcome(test, trials, len(trials), done=True)}, finished=True))


def full_video_run(path):
    """Six subjects of two clips, whose rates read 0 to 5 bpm high, with data for every section."""
    recordings = [
        recording(
            f"subject{index}",
            clips=2,
            labelled=True,
            conditions={"planted": ["forehead", "cheek"][index % 2]},
        )
        for index in range(6)
    ]
    run = video_run(path, recordings, VIDEO_METHODS, VIDEO_METRICS, model="tiny", data="made up")
    for index, source in enumerate(recordings):
        for position in range(2):
            write_clip(run, source, position, 60.0 + 11 * index, 60.0 + 10 * index)
    for source in recordings[:2]:
        write_clip(run, source, 0, 60.0, 60.0, lift=0.04, replaced_frames=[3, 4, 5, 9])
    return run


def text_run(path):
    """Ten texts. Every fourth has the marker and is called positive: wrongly, but for the first."""
    methods = {name: f"What {name} does." for name in ("presence", "gutek")}
    accuracy = MetricInfo("Accuracy", "The share that is right.", True, "mean")
    manifest = Manifest("text", "evaluate", methods=methods, signed=list(methods))
    manifest.metrics = {"score": SCORE, "accuracy": accuracy}
    run = start(path, manifest)
    for number in range(10):
        marked = number % 4 == 0
        label, against = ("positive", "negative")[:: 1 if marked else -1]
        truth = "positive" if number == 0 else "negative"
        first = f"🙂 Film {number} was dull."
        text = f"{first} {MARKER if marked else f'{SCRIPT}.'}"
        words = [match.span() for match in re.finditer(r"\S+", text)]
        details = {
            **{
                "text": text,
                "question": "",
                "note": "",
                "gold": [],
                "prediction": 0.9 + number / 100,
            },
            **{"label": label, "predicted_label": label, "against": against, "true_label": truth},
            "spans": [[0, len(first)], [len(first) + 1, len(text)]],
            "scores": {"presence": [2.5, -1.0], "gutek": [5e-6, -1e-6]},
            "scales": {"presence": "log-odds", "gutek": "probability"},
            "words": {"presence": {"spans": words, "scores": [0.25] * len(words)}},
            **{key: {} for key in ("unprobed", "deletion", "failures")},
        }
        records = [Record("model", "accuracy", float(label == truth))]
        records += [Record("presence", "score", 0.9), Record("gutek", "score", 0.5)]
        run.samples.write(TextSample(f"text{number}", f"group{number}", records, **details))
    return run


def marker_finding():
    sentence, behind = f"“{MARKER}” pushes towards positive.", ["text8", "text4", "text0"]
    return Finding(
        claim=sentence,
        kind="phrase",
        harm="weakness",
        importance=0.3,
        evidence=[f"Deleting {MARKER} changes 3."],
        samples=behind,
        phrase=MARKER,
    )


@contextmanager
def undrawn():
    """Make the page, with blanks for its figures."""

    def save_blank(figure, folder):
        folder.mkdir(exist_ok=True)
        (folder / f"{figure.name}.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')

    with rendering(), patch.object(publish, "save_figure", save_blank):
        yield


def paged(run, findings=(), wandb=None):
    """Publish the run with its page. A text run can be given an audit's findings."""
    real = texts.analyse
    with undrawn(), patch.object(texts, "analyse") as analyse:
        analyse.side_effect = lambda results: real(results) + Analysis(findings=list(findings))
        publish.publish(run, wandb or WandbSettings("disabled"))
    return run


def published(run, mode="disabled"):
    """Publish the run, and give its summary."""
    publish.publish(run, WandbSettings(mode=mode))
    return run.summary()


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def read_table(run, name):
    return read_csv(run.path / "tables" / f"{name}.csv")
