"""Twins of a model that is a weighted sum of cells, so that its weights are the true map."""

import csv

import pytest
import torch
import torch.nn.functional as F

import attriscope

OPTIONS = {
    "config": "twins",
    "methods": ["timing_share", "pulse_correlation"],
    "limit": 2,
    "render": {"recordings": 2, "pulse_strength": [2, 2], "compressed_share": 0},
    "wandb": {"mode": "disabled"},
}


class Cells(torch.nn.Module):
    """It starts on the middle of the face, and reads green."""

    def __init__(self):
        super().__init__()
        self.weights = torch.nn.Parameter(torch.zeros(8, 8))
        self.weights.data[3:5, 3:5] = 1

    def forward(self, video):
        cells = F.adaptive_avg_pool2d(video[:, :, 1], 8)
        return -(cells.flatten(2) @ self.weights.flatten())


def twins(out, network, **settings):
    model = attriscope.PulseModel(network, size=32, frames=96)
    return attriscope.evaluate(model, out=out, twins=settings, **OPTIONS)


def findings(run):
    with (run.path / "tables/findings.csv").open(encoding="utf-8-sig", newline="") as file:
        return " ".join(row["finding"] for row in csv.DictReader(file))


@pytest.mark.rendered
def test_only_a_method_that_follows_the_model_tells_it_from_its_twin(tmp_path):
    network, settings = (
        Cells(),
        {"shortcuts": ["lamp"], "lamp": 50, "steps": 16, "learning_rate": 0.8},
    )
    run = twins(tmp_path, network, **settings)
    summary = run.summary
    assert summary["twins/lamp/proven"]
    assert summary["timing_share/lamp_twin"] > 0.8 > 0.05 > summary["timing_share/lamp_honest"]
    assert summary["pulse_correlation/lamp_gap"] < 0.3
    assert summary["centre/lamp_gap"] == 0
    assert "given away by timing_share, but not by pulse_correlation" in findings(run)
    assert (tmp_path / "figures/twins.png").is_file()
    assert torch.equal(network.weights, Cells().weights)

    taught = (tmp_path / "twins/lamp.pt").stat().st_mtime_ns
    next((tmp_path / "samples").glob("*.json")).unlink()
    again = twins(tmp_path, network, **settings).summary
    assert again["timing_share/lamp_gap"] == summary["timing_share/lamp_gap"]
    assert (tmp_path / "twins/lamp.pt").stat().st_mtime_ns == taught


def test_a_twin_that_has_not_learned_is_not_scored(tmp_path):
    run = twins(tmp_path, Cells(), steps=1, learning_rate=1e-6)
    assert [run.summary[f"twins/{name}/proven"] for name in ("lamp", "nod", "cheek")] == [False] * 3
    assert not [key for key in run.summary if "_gap" in key]
    assert "The lamp shortcut is not scored" in findings(run)


def test_a_twin_that_is_its_model_has_no_gap_on_a_nod_or_a_cheek(tmp_path, monkeypatch):
    proof = {"proven": True, "conflicts": []}
    monkeypatch.setattr("attriscope.callbacks.twins.prove", lambda *_: proof)
    run = twins(tmp_path, Cells(), shortcuts=["nod", "cheek"], steps=1, learning_rate=1e-6)
    values = run.records().groupby(["method", "metric"])["value"].mean()
    for key in (
        ("timing_share", "nod_gap"),
        ("timing_share", "cheek_gap"),
        ("motion cue", "nod_gap"),
    ):
        assert values[key] == pytest.approx(0, abs=1e-3)
    assert values["timing_share", "cheek_honest"] < 0.02  # Its cells lie beside the cheek.
    arrays = run.sample(run.records()["sample"][0])
    assert [arrays[f"{name}_area"].mean() for name in ("nod", "cheek")] == [16 / 64, 2 / 64]


def test_a_model_without_weights_is_refused(command, tmp_path, capsys):
    assert command("evaluate", "--config=twins", "--ckpt=pos", "--out", tmp_path / "x") == 2
    assert "this model has none" in " ".join(capsys.readouterr().err.split())
