"""A RhythmFormer and clips that are small enough to train and explain in a second."""

from dataclasses import asdict

import torch

from attriscope.lightning_modules.checkpoints import KEY, stamp
from attriscope.lightning_modules.trained_on import TrainedOn
from attriscope.lightning_modules.video.module import RhythmFormerModule
from attriscope.lightning_modules.video.wrapping import case_for, wrap
from attriscope.settings.training import ModelSettings
from attriscope.settings.video_data import VideoSettings
from attriscope.settings.video_explaining import ExplainSettings

MODEL = ModelSettings(width=8, heads=2, patch=1, top_k=6)
VIDEO = VideoSettings(size=32, frames=48)
MODEL_FLAGS = [f"--model.{name}={value}" for name, value in asdict(MODEL).items()]
VIDEO_FLAGS = [f"--video.size={VIDEO.size}", f"--video.frames={VIDEO.frames}"]
TRAIN_FLAGS = [
    *MODEL_FLAGS,
    *VIDEO_FLAGS,
    *("--render.train_clips=5", "--render.recordings=1", "--render.compressed_share=0"),
    "--optimiser.epochs=2",
]
EXPLAIN_FLAGS = ["--explain.steps=2", "--explain.groups=4", "--render.compressed_share=0"]


def tiny_module(seed=0):
    """Seeded weights, with batch norms fitted to one clip."""
    torch.manual_seed(seed)
    module = RhythmFormerModule(MODEL)
    for layer in module.modules():
        if hasattr(layer, "momentum"):
            layer.momentum = 1.0
    with torch.no_grad():
        module.network(tiny_clip(seed=99)[None])
    return module.eval()


def tiny_clip(seed=0):
    shape = (VIDEO.frames, 3, VIDEO.size, VIDEO.size)
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def tiny_case(module=None, clip=None, **settings):
    explain = ExplainSettings(**{"steps": 3, **settings})
    model = wrap(module or tiny_module())
    return case_for(model, tiny_clip() if clip is None else clip, VIDEO, explain)


def write_tiny_checkpoint(path, seed=0, trained_on=()):
    recipe = {"model": asdict(MODEL), "video": asdict(VIDEO)}
    state = tiny_module(seed).state_dict()
    torch.save({KEY: stamp("video", recipe, TrainedOn.of(trained_on)), "state_dict": state}, path)
    return path
