import runpy

import pytest
import torch

import attriscope
from tests.support.tiny import tiny_clip, write_tiny_checkpoint


def test_the_public_names():
    assert all(getattr(attriscope, name).__name__ == name for name in attriscope.__all__)
    assert not hasattr(attriscope, "explain")


def test_the_example_in_the_manual(tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    example = runpy.run_path(str(request.config.rootpath / "docs/examples/own_pulse_model.py"))
    for method in ("pulse_gradient", "gutek"):
        assert example["found"][method].map.argmax() == 0
    summary = attriscope.Run("runs/own-model").summary
    assert summary["pulse_gradient/saco"] > 0.9 > 0.5 > summary["centre/saco"]
    assert summary["pulse_gradient/deletion"] < summary["random/deletion"]
    assert summary["pulse_gradient/randomised_all"] < 0.5
    assert summary["hr/mae"] < 2
    assert example["model"].weights.grad is None
    assert example["run"].summary["timing_share/total"] == pytest.approx(1, abs=0.1)


def test_a_checkpoint_gets_the_attention_methods(tmp_path):
    found = attriscope.explain_video(
        write_tiny_checkpoint(tmp_path / "tiny.ckpt"),
        tiny_clip().numpy(),
        methods=["raw"],
        metrics=["skin_coverage", "planted_rank"],
        skin=torch.ones(32, 32, dtype=torch.bool),
    )
    assert list(found) == ["raw", "random", "centre"]
    assert found["raw"].map == pytest.approx(found["raw"].in_time.sum(0), abs=1e-6)
    assert found["raw"].scores == {"skin_coverage": pytest.approx(1), "planted_rank": None}
    assert "no pulse was planted" in found["raw"].notes["planted_rank"]


def test_the_models_mode_is_put_back():
    model = torch.nn.Sequential(
        torch.nn.Dropout(), torch.nn.Flatten(2), torch.nn.Linear(3072, 1), torch.nn.Flatten(1)
    )
    first, second = (attriscope.explain_video(model, tiny_clip(), metrics=[]) for _ in range(2))
    assert (first["pulse_gradient"].map == second["pulse_gradient"].map).all()
    assert model.training and model[0].training


@pytest.mark.parametrize(
    ("clip", "message"),
    [
        (torch.zeros(48, 32, 32, 3), r"Give \[T, 3, H, W\]"),
        (torch.full((48, 3, 32, 32), torch.nan), "NaN"),
        (torch.zeros(48, 3, 32, 32), "Identity: it does not give waveforms"),
    ],
)
def test_bad_clips_and_models(clip, message):
    with pytest.raises(attriscope.InputError, match=message):
        attriscope.explain_video(torch.nn.Identity(), clip)


def test_notes_say_what_is_in_doubt_and_that_a_normalised_clip_is_not_steadied():
    noise = torch.randn(64, 3, 64, 64, generator=torch.Generator().manual_seed(0))
    normalised, raw = (
        attriscope.explain_video("demo_rivals", clip, methods=["centre"], metrics=[])
        for clip in (noise, 128 + 10 * noise)
    )
    assert "cannot be steadied" in normalised._repr_html_()
    assert raw.notes and "steadied" not in " ".join(raw.notes)
