"""A stand-in checkout covers the adapter. With RPPG_TOOLBOX set to a real one, their own
preprocessing and trainers are the oracle."""

import ast
import hashlib
import os
import re
import sys
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType, SimpleNamespace

import numpy as np
import pytest
import torch
import yaml
from scipy.sparse import spdiags

import attriscope
from attriscope.datamodules.video.prepare import open_clips
from attriscope.errors import InputError
from attriscope.lightning_modules.video import provenance
from attriscope.lightning_modules.video.freezing import frozen
from attriscope.lightning_modules.video.loading import load_pulse_model
from attriscope.resolve import resolve
from tests.support.videos import write_ubfc, write_video

NETWORK = """
import torch

class PhysNet_padding_Encoder_Decoder_MAX(torch.nn.Module):
    def __init__(self, frames):
        super().__init__()
        self.mix = torch.nn.Conv3d(3, 1, 1, bias=False)

    def forward(self, x):
        return self.mix(x).mean((1, 3, 4)), x
"""
BASE = """
TEST:
  DATA:
    FS: 30
    PREPROCESS:
      DATA_TYPE: [DiffNormalized]
      LABEL_TYPE: DiffNormalized
      CHUNK_LENGTH: 40
      RESIZE: {H: 16, W: 16}
"""


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("videos") / "face.mp4"
    write_video(path, bpm=90, seconds=3, label=True)
    return path


@pytest.fixture
def stand_in(tmp_path, video):
    (tmp_path / "neural_methods/model").mkdir(parents=True)
    (tmp_path / "neural_methods/model/PhysNet.py").write_text(NETWORK)
    (tmp_path / "base.yaml").write_text(BASE)
    (tmp_path / "their.yaml").write_text("BASE: [base.yaml]\nMODEL: {NAME: Physnet}")
    weights = {"module.mix.weight": torch.tensor([0.0, 1, 0]).view(1, 3, 1, 1, 1)}
    torch.save(weights, tmp_path / "w.pth")
    flags = ["evaluate", "--ckpt", tmp_path / "w.pth", "--data", video, "--out", tmp_path / "run"]
    return [*flags, "--toolbox.path", tmp_path, "--toolbox.config", "their.yaml"]


def test_a_checkouts_network_reads_the_pulse(stand_in, tmp_path, command, capsys):
    assert command(*stand_in, "--metrics=saco") == 0
    summary = attriscope.Run(tmp_path / "run").summary
    assert summary["model/architecture"] == "PhysNet" and summary["hr/mae"] < 2
    assert "training subjects are unknown" in capsys.readouterr().out
    assert not any(name.startswith("neural_methods") for name in sys.modules)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("neural_methods/model/PhysNet.py", "import torch", "import rare.part", "install rare"),
        ("neural_methods/model/PhysNet.py", "3, 1, 1,", "3, 2, 1,", "not [2, 3, 1, 1, 1]"),
        ("neural_methods/model/PhysNet.py", "bias=False", "bias=True", "mix.bias is missing"),
        ("their.yaml", "Physnet", "PhysMamba", "PhysMamba is none of"),
        ("their.yaml", "Physnet", "Tscan", "TSCAN cannot be imported"),
        ("their.yaml", "base.yaml", "their.yaml", "its own BASE"),
        ("their.yaml", "}", "", "not valid YAML"),
        ("base.yaml", "H: 16", "H: 32", "not square"),
        ("base.yaml", "[DiffNormalized]", "[Thermal]", "DATA_TYPE"),
    ],
)
def test_one_line_says_what_is_wrong(stand_in, tmp_path, command, capsys, file, old, new, message):
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new))
    assert command(*stand_in) == 2
    (line,) = capsys.readouterr().err.strip().splitlines()
    assert message in line and not (tmp_path / "run").exists()


@pytest.mark.parametrize("kept", [-4, -2])
def test_weights_alone_are_told_what_else_to_give(stand_in, command, capsys, kept):
    assert command(*stand_in[:kept]) == 2
    assert "--toolbox.config THEIR.yaml" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("weights", "more", "fps"),
    [
        ("PURE_PhysNet.pth", "", 30),
        ("UBFC_UBFC_UBFC-PHYS_physnet_Epoch9.pth", "", 30),
        ("UBFC-PHYS_PhysNet.pth", "", 35),
        ("w.pth", "INFERENCE: {MODEL_PATH: release/BP4D_PseudoLabel_PhysNet.pth}", 25),
        ("w.pth", "TRAIN: {DATA: {FS: 20, DATASET: Mine}}", 20),
        ("PURE_PhysNet.pth", "TRAIN: {DATA: {FS: 25, DATASET: BP4DPlus}}", 30),
        ("w.pth", "", None),
    ],
)
def test_the_rate_is_that_of_training(stand_in, tmp_path, weights, more, fps):
    (tmp_path / "base.yaml").write_text(BASE.replace("FS: 30", "FS: 35") + more)
    toolbox = {"path": str(tmp_path), "config": "their.yaml"}
    flags = {"ckpt": str((tmp_path / "w.pth").rename(tmp_path / weights)), "toolbox": toolbox}
    if fps is None:
        with pytest.raises(InputError, match=r"at 35 fps.*--video.fps"):
            resolve("evaluate", flags)
        flags["video"] = {"fps": (fps := 30)}
    assert resolve("evaluate", flags).video.fps == fps


@pytest.mark.parametrize("name", ["UBFC-rPPG_PhysNet.pth", "MA-UBFC_physnet.pth", "renamed.pth"])
def test_published_weights_are_refused_on_their_own_data(
    stand_in, tmp_path, command, capsys, monkeypatch, name
):
    weights = (tmp_path / "w.pth").rename(tmp_path / name)
    if name == "renamed.pth":
        content = weights.read_bytes()
        blob = hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()
        monkeypatch.setitem(provenance.PUBLISHED, "UBFC-rPPG", blob[:10])
    flags = [*stand_in, "--ckpt", weights, "--methods=none"]
    ubfc = ["--data", write_ubfc(tmp_path / "ubfc", [1], seconds=2)]
    assert command(*flags, *ubfc) == 2
    assert re.search("trained on UBFC-rPPG.*--include_trained", capsys.readouterr().err)
    if name == "renamed.pth":
        assert command(*flags, *ubfc, "--include_trained") == 0
        assert command(*flags, "--out", tmp_path / "elsewhere") == 0


def test_a_model_of_whole_frames_gets_them(stand_in, tmp_path, video):
    (tmp_path / "base.yaml").write_text(BASE + "      CROP_FACE: {DO_CROP_FACE: False}")
    toolbox = {"path": str(tmp_path), "config": "their.yaml"}
    settings = resolve("evaluate", {"ckpt": str(tmp_path / "w.pth"), "toolbox": toolbox}).video
    whole = open_clips(video, replace(settings, crop=True, box=[0, 0, 96, 96]))
    assert torch.equal(open_clips(video, settings)[0].picture, whole[0].picture)


class Node(dict):
    """As much of yacs as their config.py uses."""

    __getattr__, __setattr__ = dict.__getitem__, dict.__setitem__

    def merge(self, values):
        for key, value in values.items():
            self[key] = self[key].merge(value) if isinstance(value, dict) else value
        return self


@pytest.fixture
def checkout(monkeypatch):
    """With stand-ins for the packages that their files import and testing never uses."""
    if "RPPG_TOOLBOX" not in os.environ:
        pytest.skip("needs a checkout of rPPG-Toolbox, named by RPPG_TOOLBOX")
    layers = SimpleNamespace(trunc_normal_=torch.nn.init.trunc_normal_, DropPath=torch.nn.Identity)
    stand_ins = {"yacs.config": SimpleNamespace(CfgNode=Node), "timm.models.layers": layers}
    stand_ins["neurokit2"] = SimpleNamespace()
    stand_ins["torchvision"] = SimpleNamespace(transforms=None)
    stand_ins["evaluation.metrics"] = SimpleNamespace(calculate_metrics=None)
    trainers = stand_ins["neural_methods.trainer"] = ModuleType("trainer")  # Theirs imports all.
    trainers.__path__ = [f"{os.environ['RPPG_TOOLBOX']}/neural_methods/trainer"]
    for name, module in stand_ins.items():
        monkeypatch.setitem(sys.modules, name, module)
    monkeypatch.syspath_prepend(os.environ["RPPG_TOOLBOX"])
    yield Path(os.environ["RPPG_TOOLBOX"])
    monkeypatch.undo()
    for name in list(sys.modules):
        if name.partition(".")[0] in ("neural_methods", "evaluation", "config"):
            del sys.modules[name]


def their_function(path, name):
    """One function of a file whose imports are not installed."""
    found = next(
        one
        for one in ast.walk(ast.parse(path.read_text()))
        if vars(one).get("name") == name and isinstance(one, ast.FunctionDef)
    )
    found.decorator_list, scope = [], {"np": np, "spdiags": spdiags}
    exec(compile(ast.Module([found], []), path, "exec"), scope)
    return scope[name]


def their_waveform(checkout, trainer, config, crops, position):
    """Of one clip of a recording's crops [T, H, W, 3]. Seeds the weights if there are none."""
    steps, loader = config.TEST.DATA.PREPROCESS, checkout / "dataset/data_loader/BaseLoader.py"
    names = {"DiffNormalized": "diff_normalize_data", "Standardized": "standardized_data"}
    parts = [
        their_function(loader, names[one])(crops) if one in names else crops
        for one in steps.DATA_TYPE
    ]
    clip = np.concatenate(parts, -1)[position * steps.CHUNK_LENGTH :][: steps.CHUNK_LENGTH]
    order = {"NDCHW": (0, 3, 1, 2), "NCDHW": (3, 0, 1, 2)}[config.TEST.DATA.DATA_FORMAT]
    data = torch.tensor(np.ascontiguousarray(clip.transpose(order), np.float32))[None]
    module, found = import_module(f"neural_methods.trainer.{trainer}Trainer"), {}
    module.calculate_metrics = lambda predictions, *_: found.update(predictions["s"])
    torch.manual_seed(0)
    tester = getattr(module, f"{trainer}Trainer")(config, None)
    if not Path(config.INFERENCE.MODEL_PATH).exists():
        torch.save(tester.model.state_dict(), config.INFERENCE.MODEL_PATH)
    tester.test({"test": [(data, torch.randn(1, len(clip)), ["s"], ["0"])]})
    waveform = found[0].flatten().double().numpy()
    if steps.LABEL_TYPE == "DiffNormalized":
        detrend = their_function(checkout / "evaluation/post_process.py", "_detrend")
        return detrend(np.cumsum(waveform), 100)
    return waveform


def difference(checkout, folder, video, trainer, recipe, weights, changes, position=0):
    """The largest, in deviations of the waveform; and our model."""
    recipe = checkout / f"configs/infer_configs/PURE_UBFC-rPPG_{recipe}.yaml"
    weights = checkout / "final_model_release" / weights if weights else folder / "seeded.pth"
    (folder / "their.yaml").write_text(yaml.safe_dump({"BASE": [str(recipe)], **changes}))
    config = import_module("config")._C.merge(yaml.safe_load(recipe.read_text())).merge(changes)
    config.merge({"DEVICE": "cpu", "INFERENCE": {"MODEL_PATH": str(weights)}})
    toolbox = {"path": str(checkout), "config": str(folder / "their.yaml")}
    settings = resolve("evaluate", {"ckpt": str(weights), "toolbox": toolbox})
    clips = open_clips(video, settings.video)
    footage = next(iter(clips.footage.values()))
    crops = footage._frames(0, len(footage.times)).transpose(0, 2, 3, 1).astype(float)
    with pytest.MonkeyPatch.context() as patch:  # Their published weights lie on a GPU.
        patch.setattr(torch, "load", partial(torch.load, map_location="cpu"))
        theirs = their_waveform(checkout, trainer, config, crops, position)
    network, clip = load_pulse_model(settings, weights).network, clips[position]
    with frozen(network.network):
        network.check(clip.video)
        ours = network.seeing(clip)(clip.video[None])[0].double().numpy()
    if trainer in ("FactorizePhys", "RhythmFormer"):  # Their trainers standardise it.
        ours = (ours - ours.mean()) / ours.std(ddof=1)
    return np.abs(ours - theirs).max() / theirs.std(), network


@pytest.mark.parametrize(
    ("trainer", "recipe", "weights", "model"),
    [
        (
            "Physnet",
            "PHYSNET_BASIC",
            "PURE_PhysNet_DiffNormalized.pth",
            {"PHYSNET": {"FRAME_NUM": 40}},
        ),
        *(
            (
                "FactorizePhys",
                "FactorizePhys_FSAM_Res",
                "PURE_FactorizePhys_FSAM_Res.pth",
                {"FactorizePhys": {"MD_FSAM": fsam}},
            )
            for fsam in (False, True)
        ),
        ("Tscan", "TSCAN_BASIC", None, {}),
        ("DeepPhys", "DEEPPHYS_BASIC", None, {}),
        ("EfficientPhys", "EFFICIENTPHYS", None, {}),
        ("PhysFormer", "PHYSFORMER_BASIC", None, {}),
        ("iBVPNet", "iBVPNet_BASIC", None, {"iBVPNet": {"FRAME_NUM": 40}}),
        ("RhythmFormer", "RHYTHMFORMER_BASIC", None, {}),
    ],
)
def test_waveforms_equal_their_trainers(checkout, tmp_path, video, trainer, recipe, weights, model):
    short = {"DATA": {"PREPROCESS": {"CHUNK_LENGTH": 40}}}
    changes = {"MODEL": model, "TEST": short, "TRAIN": short}
    largest, network = difference(checkout, tmp_path, video, trainer, recipe, weights, changes)
    print(trainer, largest, network.capabilities, network.lacks)
    assert largest < 1e-4
    assert {"gradients", "layers"} <= set(network.capabilities)
    assert ("attention" in network.capabilities) == (trainer == "PhysFormer")
