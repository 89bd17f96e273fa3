import re
import zipfile

import pytest
import torch
from pytorch_lightning.callbacks import ModelCheckpoint

import attriscope
from attriscope.datamodules.text.corpus import open_corpus
from attriscope.errors import InputError
from attriscope.lightning_modules.checkpoints import KEY, export_weights, read_checkpoint
from attriscope.lightning_modules.trained_on import TrainedOn
from attriscope.lightning_modules.video.loading import load_video_module
from attriscope.resolve import resolve
from attriscope.settings.text_data import CorpusSettings
from attriscope.settings.video_models import DEMOS
from attriscope.trainers import _Saver
from tests.known_answers.rhythmformer import recipe
from tests.support.tiny import write_tiny_checkpoint


class Payload:
    def __init__(self, marker):
        self.marker = marker

    def __reduce__(self):
        return open, (str(self.marker), "w")


@pytest.fixture
def path(tmp_path):
    return write_tiny_checkpoint(tmp_path / "model.ckpt")


def edited(path, change):
    content = read_checkpoint(path, mapped=False)
    change(content)
    torch.save(content, path)
    return path


@pytest.mark.parametrize("kept", [0, 10, 5000, -30])
def test_a_cut_file(path, kept):
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match=r"model\.ckpt: it is cut short"):
        read_checkpoint(path)


def test_objects_are_never_unpickled(path, tmp_path):
    torch.save({"state_dict": Payload(tmp_path / "ran")}, path)
    with pytest.raises(InputError, match="Python objects"):
        read_checkpoint(path)
    assert not (tmp_path / "ran").exists()


def test_another_architecture(path):
    torch.save(torch.nn.Linear(2, 2).state_dict(), path)
    with pytest.raises(InputError, match="another architecture"):
        read_checkpoint(path)


def test_published_weights_load_without_their_prefix_but_not_with_a_layer_missing(path):
    weights = {k.removeprefix("module."): torch.from_numpy(v) for k, v in recipe.weights(1).items()}
    torch.save(weights, path)
    head = load_video_module(path)[0].network.head.weight
    assert torch.equal(head, weights["ConvBlockLast.weight"][..., 0])
    del weights["ConvBlockLast.bias"]
    torch.save(weights, path)
    with pytest.raises(InputError, match=r"not the published.*head\.bias"):
        read_checkpoint(path)


def test_published_weights_are_refused_where_our_regions_are_not_theirs(path):
    torch.save({name: torch.from_numpy(one) for name, one in recipe.weights(1).items()}, path)
    with pytest.raises(InputError, match=r"at 64 pixels .* regions differ .* Give 128"):
        attriscope.evaluate(path, video={"size": 64})


def test_format_1_keeps_its_fixed_crop_and_the_demo_follows_the_face(request):
    old = request.config.rootpath / "tests/formats/v1/video-train/checkpoints/last.ckpt"
    assert not resolve("evaluate", {"ckpt": str(old)}).video.track
    assert resolve("evaluate", {"ckpt": "demo"}).video.track


def test_a_newer_format_is_refused(path):
    with pytest.raises(InputError, match=r"format 99.*Upgrade"):
        read_checkpoint(edited(path, lambda content: content[KEY].update(format_version=99)))


def test_diverged_weights_are_refused(path):
    edited(path, lambda content: content["state_dict"]["network.head.bias"].fill_(torch.nan))
    with pytest.raises(InputError, match="not numbers"):
        load_video_module(path)


def test_an_export_keeps_the_weights_and_no_path(path, tmp_path):
    edited(path, lambda content: content[KEY]["recipe"].update(data="/private/faces"))
    export_weights(path, tmp_path / "small.ckpt")
    assert b"/private" not in (tmp_path / "small.ckpt").read_bytes()
    exported = load_video_module(tmp_path / "small.ckpt")[0].state_dict()
    torch.testing.assert_close(exported, read_checkpoint(path)["state_dict"])


def pickled(path):
    """All of a checkpoint but its tensors."""
    with zipfile.ZipFile(path) as archive:
        return archive.read(next(one for one in archive.namelist() if one.endswith("data.pkl")))


@pytest.mark.parametrize("version", [1, 2])
def test_older_formats_and_their_exports_know_what_they_were_trained_on(request, tmp_path, version):
    texts = open_corpus(None, CorpusSettings(), for_training=True).fingerprints
    for task, others in [("text", texts), ("video", ["drawn03", "subject1"])]:
        old = (
            request.config.rootpath / f"tests/formats/v{version}/{task}-train/checkpoints/last.ckpt"
        )
        listed = set(torch.load(old, weights_only=True)[KEY]["trained_on"])
        export_weights(old, new := tmp_path / "new.ckpt")
        for path in (old, new):
            known = TrainedOn(read_checkpoint(path)[KEY]["trained_on"])
            assert {one for one in {*others, *listed} if one in known} == listed
        assert not [one for one in ["/example", *listed] if one.encode() in pickled(new)]
        export_weights(old, new, forget=True)
        assert not TrainedOn(read_checkpoint(new)[KEY]["trained_on"])


def test_two_trainings_share_no_hash_and_a_later_one_knows_both():
    first, second = TrainedOn.of(["ann", "bob"]), TrainedOn.of(["ann", "cy"])
    both = TrainedOn((first | second).saved())
    assert len({one for hashes in both.saved().values() for one in hashes}) == 4
    assert [name in both for name in ("ann", "bob", "cy", "dee")] == [True, True, True, False]


@pytest.mark.parametrize("name", DEMOS)
def test_a_demo_holds_no_path_and_names_only_its_public_photographs(name):
    saved = torch.load(DEMOS[name], weights_only=True)
    assert not re.search(r"'(/|~|[A-Z]:)", repr(saved[KEY]))
    assert set(saved) == {KEY, "state_dict"}
    assert all(re.fullmatch(r"\d{3}\.jpg", one) for one in saved[KEY]["trained_on"])


def test_the_best_epoch_is_remembered_without_its_path_and_from_older_formats(tmp_path):
    savers = [kind(tmp_path, "best", "val/loss") for kind in (ModelCheckpoint, _Saver)]
    for saver in savers:
        saver.best_model_path = saver.kth_best_model_path = str(tmp_path / "best.ckpt")
        saver.best_k_models, saver.best_model_score = {saver.best_model_path: 0.5}, 0.5
    earlier, ours = savers
    assert ours.state_key == earlier.state_key
    assert str(tmp_path) not in repr(ours.state_dict())
    for folder, saved in [(tmp_path, earlier), (tmp_path / "moved", ours)]:
        resumed = _Saver(folder, "best", "val/loss")
        resumed.load_state_dict(saved.state_dict())
        assert resumed.best_k_models == {str(folder / "best.ckpt"): 0.5}
