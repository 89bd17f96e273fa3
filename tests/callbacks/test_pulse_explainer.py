import json

import pytest
import pytorch_lightning as pl
import torch
import yaml
from torch.utils.data import DataLoader

import attriscope
from tests.support.pulse_models import PULSE, SIZE, picture


class Green(pl.LightningModule):
    def forward(self, video):
        return video[:, :, 1].mean((2, 3))

    def predict_step(self, batch):
        return None


def explain(out, items, **options):
    explainer = attriscope.PulseExplainer(out, **{"methods": ["timing_share"], **options})
    trainer = pl.Trainer(devices=1, logger=False, enable_progress_bar=False, callbacks=[explainer])
    trainer.predict(Green(), DataLoader(items, batch_size=2), return_predictions=False)
    return attriscope.Run(out), json.loads((out / "run.json").read_text())


def test_clips_join_into_their_recordings(tmp_path):
    places = [("b", "0"), ("a", "1"), ("a", "0")]
    items = [(picture(seed), PULSE, *place) for seed, place in enumerate(places)]
    parts = ("clips", "labels", "recordings", "positions")
    run, manifest = explain(tmp_path, items, parts=parts)
    assert {one["name"]: one["clips"] for one in manifest["recordings"]} == {"a": 2, "b": 1}
    assert run.sample("a_000")["waveform"] == pytest.approx(Green()(picture(2)[None])[0])
    assert yaml.safe_load((tmp_path / "config.yaml").read_text())["video"]["size"] == SIZE
    assert run.summary["model/architecture"] == "Green"


def test_a_dict_names_its_clips_and_the_same_pixels_have_the_same_identity(tmp_path):
    items = [
        {"clip": picture(seed), "id": name, "subject": 0, "recording": "r"}
        for name, seed in (("x", 0), ("y", 1), ("z", 0))
    ]
    run, _ = explain(tmp_path / "run", items)
    x, y, z = map(run.sample, "xyz")
    assert (y["group"], y["recording"], y["position"]) == ("0", "r", 1)
    assert x["identity"] == z["identity"] != y["identity"]
    with pytest.raises(attriscope.InputError, match="two clips are named x"):
        explain(tmp_path / "twice", [items[0], items[0]])


def test_difference_frames_get_no_skin_mask(tmp_path):
    differences = picture().diff(dim=0)
    run, manifest = explain(tmp_path, [differences], metrics=["skin_coverage"])
    assert "mask" not in run.sample("clip00000_000")
    assert any("no skin is marked" in note for note in manifest["notes"])


def test_a_fourth_part_is_passed_over_unless_it_is_named(tmp_path):
    _, manifest = explain(tmp_path, [(picture(), PULSE, "s", torch.ones(2))] * 2)
    assert [one["group"] for one in manifest["recordings"]] == ["s", "s"]
    assert any("each clip counts as one" in note for note in manifest["notes"])


def test_a_module_that_detaches_its_input_loses_the_gradients_methods(tmp_path, monkeypatch):
    monkeypatch.setattr(Green, "forward", lambda _, video: video.detach()[:, :, 1].mean((2, 3)))
    with pytest.raises(attriscope.InputError, match="cannot be differentiated"):
        explain(tmp_path / "named", [picture()], methods=["pulse_gradient"])
    _, manifest = explain(tmp_path / "default", [picture()], methods=None)
    assert "gutek" in manifest["methods"] and "pulse_gradient" not in manifest["methods"]
    found = attriscope.explain_video(Green(), picture())
    assert found["gutek"].map.any() and "pulse_evidence" not in found
    assert any("cannot be differentiated" in note for note in found.notes)


@pytest.mark.rendered
def test_a_private_report_has_no_face(tmp_path):
    for private in (False, True):
        explain(tmp_path / str(private), [picture()], metrics=[], private=private)
        page = (tmp_path / str(private) / "report.html").read_text()
        assert ("names and paths are left out" in page) == private
