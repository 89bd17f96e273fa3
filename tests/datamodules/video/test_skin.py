import sys
from importlib.util import find_spec
from urllib.error import URLError

import numpy as np
import pytest
import torch

from attriscope.datamodules.video.skin import WEIGHTS_NAME, WEIGHTS_URL, SkinMasker, new_network
from attriscope.errors import InputError
from attriscope.settings.video_data import SkinSettings
from benchmarks.skin_masks import measure
from tests.support.videos import portrait

FACE = portrait(128)  # The face is in rows 31 to 90 and columns 34 to 93.


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ATTRISCOPE_CACHE", str(tmp_path))
    monkeypatch.setattr(torch.hub, "download_url_to_file", lambda *_: pytest.fail("downloaded"))


@pytest.fixture(scope="module")
def network():
    """facexlib's own network with seeded weights, which can only choose between two classes."""
    if not find_spec("facexlib"):
        pytest.skip("needs `pip install --no-deps facexlib`")
    torch.manual_seed(0)
    network = new_network().eval()
    classes = network.conv_out.conv_out.weight.data
    classes[:] = 0
    classes[10] = torch.randn_like(classes[10])
    return network


@pytest.mark.parametrize("brightness", [1, 0.35])
@pytest.mark.parametrize("shift", [0, 25])
def test_the_built_in_mask_follows_the_face(shift, brightness):
    masker = SkinMasker(SkinSettings())
    mask = masker((np.roll(FACE, shift, axis=1) * brightness).astype(np.uint8), 64)
    assert masker.name == "built-in" and "--skin.download" in masker.note
    rows, columns = 2 * np.argwhere(mask).mean(axis=0)
    assert (rows, columns) == pytest.approx((60, 63 + shift), abs=4)
    assert 0.1 < mask.mean() < 0.25


def test_background_inside_the_outline_is_left_out():
    face = FACE.copy()
    face[:, 78:] = (60, 170, 160)
    mask = SkinMasker(SkinSettings())(torch.from_numpy(face), 128)
    assert mask[:, :78].sum() > 1000 and not mask[:, 79:].any()


def test_the_built_in_mask_beats_an_ellipse_on_real_faces(shared):
    scores = measure(shared / "data/faces").query("half == 'held out'")
    assert scores["built-in"].mean() > max(0.81, scores["ellipse"].mean())
    assert scores["built-in off centre"].mean() > 0.8


def test_bisenet_is_downloaded_on_request_then_used_wherever_present(network, monkeypatch):
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
    face = portrait(512)
    batch = ((torch.tensor(face) / 255 - mean) / deviation).permute(2, 0, 1)[None]
    with torch.no_grad():
        # Centred, so that seeded weights call about half of the picture nose.
        features = network(batch, return_feat=True)[3].mean(dim=(0, 2, 3))
        nose = network.conv_out.conv_out.weight[10, :, 0, 0]
        nose -= features * (nose @ features) / (features @ features)
        expected = (network(batch)[0][0].argmax(dim=0) == 10).numpy()
    urls = []
    save = lambda url, path: urls.append(url) or torch.save(network.state_dict(), path)  # noqa: E731
    monkeypatch.setattr(torch.hub, "download_url_to_file", save)

    SkinMasker(SkinSettings(download=True))
    masker = SkinMasker(SkinSettings())
    assert urls == [WEIGHTS_URL] and (masker.name, masker.note) == ("bisenet", "")
    assert 0.1 < expected.mean() < 0.9
    assert (masker(face, 512) == expected).mean() > 0.999
    assert "facexlib" not in sys.modules


def test_bad_weights_are_named(tmp_path, network):
    with pytest.raises(InputError, match="no such file"):
        SkinMasker(SkinSettings(weights=str(tmp_path / "typo.pth")))
    (tmp_path / WEIGHTS_NAME).write_bytes(b"PK\x03\x04 cut")
    with pytest.raises(InputError, match="not BiSeNet's weights"):
        SkinMasker(SkinSettings())


def test_a_failed_download_gives_the_address(monkeypatch):
    def fail(*_):
        raise URLError("no route")

    monkeypatch.setattr(torch.hub, "download_url_to_file", fail)
    with pytest.raises(InputError, match=r"could not be downloaded.*github.com"):
        SkinMasker(SkinSettings(download=True))
