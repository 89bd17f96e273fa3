import pytest

from attriscope.datamodules.video import layouts
from attriscope.datamodules.video.layouts import find_sources
from attriscope.errors import InputError


def tree(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(name)
    return root


def test_data_sets_never_share_a_subject(tmp_path):
    tree(
        tmp_path,
        "ubfc/subject1/vid.avi",
        "ubfc/subject1/ground_truth.txt",
        "first/subject1/vid.avi",
        "first/subject1/gtdump.xmp",
        "mmpd/subject1/p1_0.mat",
        "mine/subject1.mp4",
    )
    sources = find_sources(tmp_path)
    assert len({s.group for s in sources}) == len({s.name for s in sources}) == 4
    assert [s.path.parts[-3] for s in sources if s.group == "subject1"] == ["ubfc"]


def test_a_recording_is_the_same_however_it_is_reached(tmp_path, monkeypatch):
    tree(tmp_path, "subject5/vid.avi", "subject5/ground_truth.txt")
    monkeypatch.chdir(tmp_path / "subject5")
    assert find_sources(tmp_path) == find_sources(".") == find_sources("vid.avi")


def test_own_folders_are_subjects(tmp_path):
    sources = find_sources(tree(tmp_path, "ann/1.mp4", "ann/1.txt", "ann/2.mp4", "bo/1.mp4"))
    assert [(s.name, s.group, bool(s.label_path)) for s in sources] == [
        ("ann-1", "own-ann", True),
        ("ann-2", "own-ann", False),
        ("bo-1", "own-bo", False),
    ]


def test_other_videos_of_the_same_name_are_other_subjects(tmp_path):
    tree(tmp_path, "a/take.mp4", "b/take.mp4", "b/take.mov")
    assert find_sources(tmp_path / "a")[0].group != find_sources(tmp_path / "b/take.mp4")[0].group
    assert [s.name for s in find_sources(tmp_path / "b")] == ["take.mov", "take.mp4"]


def test_a_label_without_its_video_is_still_listed(tmp_path):
    tree(tmp_path, "subject1/ground_truth.txt", "s2/bvp_s2_T1.csv", "01-01/01-01.json")
    assert [s.name for s in find_sources(tmp_path)] == ["01-01", "s2_T1", "subject1"]


def test_a_namesake_is_the_label_or_is_said_not_to_be(tmp_path):
    tree(tmp_path, "a.mp4", "A.XLSX", "b.mp4", "b.csv.gz", "c.mp4", "c.edf", "d.mp4", "d.jpg")
    a, b, c, d = find_sources(tmp_path)
    assert (a.label_path.name, b.label_path.name, c.label_path) == ("A.XLSX", "b.csv.gz", None)
    assert "c.edf was not read" in c.notes[0] and not a.notes + b.notes + d.notes


def test_a_loop_of_links_is_walked_once(tmp_path):
    (tree(tmp_path, "a/1.mp4") / "a/again").symlink_to(tmp_path)
    assert len(find_sources(tmp_path)) == 1


def test_refusals(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="no such file"):
        find_sources(tmp_path / "absent")
    with pytest.raises(InputError, match=r"holds no videos.*PURE"):
        find_sources(tree(tmp_path, "a/b/notes.txt"))
    monkeypatch.setattr(layouts, "DEEPEST", 1)
    with pytest.raises(InputError, match="over the limit"):
        find_sources(tmp_path)
