import cv2
import numpy as np
import pytest

from attriscope.datamodules.render.clips import rendered_clips
from attriscope.datamodules.render.drawn import draw_portrait
from attriscope.datamodules.render.faces import is_photo_folder, read_portrait
from attriscope.datamodules.render.portrait import SIDE, UNIT, paint
from attriscope.datamodules.video.faces import find_faces
from attriscope.errors import InputError
from attriscope.settings.rendering import RenderSettings
from attriscope.settings.video_data import VideoSettings


def photograph(number):
    portrait = draw_portrait(number)
    return paint(portrait.image, 1 - portrait.figure, (150, 180, 200)).astype(np.uint8)


def save(path, picture):
    path.write_bytes(cv2.imencode(path.suffix, picture[..., ::-1])[1].tobytes())
    return path


def clips_of(folder, part):
    return rendered_clips(RenderSettings(), VideoSettings(32, 16), part, 0, folder)


def overlap(first, second):
    return np.minimum(first, second).sum() / np.maximum(first, second).sum()


@pytest.mark.parametrize("number", range(5))
def test_the_detector_frames_a_drawn_face_as_the_renderer_does(number):
    box = find_faces(photograph(number))[0]
    assert box.width == pytest.approx(UNIT, rel=0.15)
    assert np.add(box[:2], box.width / 2) == pytest.approx([SIDE / 2] * 2, abs=0.08 * UNIT)


def test_a_photograph_of_any_size_gives_back_its_figure_and_skin(tmp_path):
    large = cv2.resize(np.pad(photograph(0), ((0, 0), (120, 0), (0, 0)), "edge"), None, fx=3, fy=3)
    found, truth = read_portrait(save(tmp_path / "é 1.JPG", large)), draw_portrait(0)
    assert overlap(found.figure, truth.figure) > 0.8
    assert overlap(found.skin, truth.skin) > 0.65


def test_real_photographs_have_a_pulse_on_most_of_the_face(shared):
    for path in sorted((shared / "data" / "faces").glob("*.jpg"))[::8]:
        cheeks_and_brow = read_portrait(path).skin[110:200, 125:195]
        assert cheeks_and_brow.mean() > 0.7, path.name


def test_bad_photographs_are_skipped_with_their_reasons(tmp_path):
    for number in range(6):
        save(tmp_path / f"{number}.png", photograph(number))
    (tmp_path / "1.png").write_bytes(b"")
    save(tmp_path / "3.png", np.full((200, 200, 3), 128, np.uint8))
    clips = clips_of(tmp_path, "train")
    notes = {one.name: one.note for one in clips.recordings if one.status == "skipped"}
    assert "cannot be read" in notes["1.png"]
    assert "no face" in notes["3.png"]
    assert {recording.group for recording, _ in clips.entries} == {"5.png"}


def test_a_mask_of_another_size_is_refused(tmp_path):
    save(tmp_path / "a.png", photograph(0))
    save(tmp_path / "a_mask.png", np.ones((9, 9, 3), np.uint8))
    with pytest.raises(InputError, match=r"a_mask\.png is empty or differs"):
        clips_of(tmp_path, "test")


def test_too_few_photographs_are_refused(tmp_path):
    save(tmp_path / "a.png", photograph(0))
    with pytest.raises(InputError, match="none for the train part"):
        clips_of(tmp_path, "train")


def test_portraits_are_told_from_frames_and_videos(tmp_path):
    assert not is_photo_folder(tmp_path)
    for number in range(4):
        save(tmp_path / f"{number}.png", np.roll(photograph(0), number, axis=1))
    assert not is_photo_folder(tmp_path)
    for number in range(4):
        save(tmp_path / f"{number}.png", photograph(number))
    (tmp_path / "LICENSE.txt").touch()
    assert is_photo_folder(tmp_path)
    assert not is_photo_folder(tmp_path / "0.png")
    (tmp_path / "talk.mp4").touch()
    assert not is_photo_folder(tmp_path)
