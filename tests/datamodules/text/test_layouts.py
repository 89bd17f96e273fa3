import pytest

from attriscope.datamodules.text.layouts import looks_like_text
from attriscope.files import visible_files


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["neg/1.txt", "pos/1.txt", "logo.png"], True),
        (["reviews.zip"], True),
        (["book.xlsx", "more.csv.gz"], True),
        (["reviews.train"], True),
        (["face.mp4", "face.xlsx"], False),
        (["subject1/ground_truth.txt", "subject1/vid.avi", "notes.txt"], False),
        (["01-01/01-01.json", "01-01/01-01/Image1.png", "01-01/01-01/Image2.png"], False),
        (["face.jpg", "credits.txt"], False),
        ([], False),
    ],
)
def test_texts_are_told_from_recordings(tmp_path, names, expected):
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("Words.")
    assert looks_like_text(tmp_path) is expected


def test_a_link_to_its_own_folder_is_followed_once(tmp_path):
    (tmp_path / "a.txt").touch()
    (tmp_path / "again").symlink_to(tmp_path)
    assert list(visible_files(tmp_path)) == [tmp_path / "a.txt"]


def test_any_video_beside_its_label_is_no_text(tmp_path):
    for name in ("a.mts", "a.csv"):
        (tmp_path / name).touch()
    assert not looks_like_text(tmp_path)
