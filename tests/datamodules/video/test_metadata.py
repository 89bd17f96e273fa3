"""Who is who, and under which conditions."""

import pytest

from attriscope.datamodules.video.layouts import find_sources
from attriscope.datamodules.video.splits import check_who_is_who, split_subjects
from attriscope.errors import InputError
from attriscope.settings.video_data import SplitSettings
from tests.datamodules.video.test_layouts import tree

BY_TASK = [f"{task}/{name}.mp4" for task in ("rest", "talk") for name in ("ann", "bo", "cy")]
FLAT = [f"{name}_{task}.mp4" for task in ("rest", "talk") for name in ("ann", "bo", "cy")]


def described(tmp_path, files, table):
    (tmp_path / "who.csv").write_text(table, encoding="utf-8")
    return find_sources(tree(tmp_path / "data", *files), str(tmp_path / "who.csv"))


@pytest.mark.parametrize("files", [BY_TASK, FLAT, ["IMG_1.mov", "IMG_2.mov"]])
def test_a_split_asks_who_is_who(tmp_path, files):
    sources = find_sources(tree(tmp_path, *files))
    for asking in (SplitSettings(), SplitSettings(0, validation_share=0.2)):
        with pytest.raises(InputError, match=r"nothing says who is in .*--video.metadata"):
            check_who_is_who(sources, asking)
    for told in (SplitSettings(0), SplitSettings(test_data="other"), SplitSettings(by_folder=True)):
        check_who_is_who(sources, told)


def test_only_names_that_say_so_are_people(tmp_path):
    tree(tmp_path, "subject1/a.mp4", "Participant_2/a.mp4", "rest/subject3/a.mp4", "s4/a.mp4")
    guessed = [one.name for one in find_sources(tmp_path) if one.subject_is_guessed]
    assert guessed == ["rest-subject3-a", "s4-a"]


@pytest.mark.parametrize("files", [BY_TASK, FLAT])
def test_with_metadata_nobody_is_on_both_sides(tmp_path, files):
    people = ["ann", "bo", "cy", "Ann", "BO", "cy"]
    rows = [f"{file},{name}" for file, name in zip(files, people, strict=True)]
    sources = described(tmp_path, files, "\n".join(["recording,subject", *rows]))
    check_who_is_who(sources, SplitSettings())
    assert all(one.group.lower() in one.name for one in sources)
    train, _, test = split_subjects(sources, SplitSettings(), 0)
    assert (len(train), len(test)) == (2, 1)


@pytest.mark.parametrize(
    "cell", ["rest-zoé", "rest/zoé", "./rest/Zoé.MP4", "data\\rest\\zoé.mp4", "{}/rest/zoé.mp4"]
)
def test_a_recording_is_named_or_given_by_its_path(tmp_path, cell):
    table = f"Recording;Subject;Light;Note\n{cell.format(tmp_path / 'data')};Z;dim;\n"
    table += "talk/zoé;Z;day;x\nelsewhere;Y;day;x\n"
    rest, talk = described(tmp_path, ["rest/zoe\u0301.mp4", "talk/zoé.mp4"], table)
    assert (rest.group, rest.stated_conditions) == ("Z", {"light": "dim"})
    assert talk.stated_conditions == {"light": "day", "note": "x"}


def test_spellings_of_one_value_are_one_condition(tmp_path):
    table = "recording,light\na,Été sec\nb,e\u0301te\u0301\u00a0SEC\nc,lamp\n"
    sources = described(tmp_path, ["a.mp4", "b.mp4", "c.mp4"], table)
    assert [one.stated_conditions["light"] for one in sources] == ["Été sec", "Été sec", "lamp"]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("rest/ann,A", "no row for talk-ann"),
        ("ann.mp4,A", "'ann.mp4' may be any of rest-ann, talk-ann"),
        ("rest/ann,A\nrest-ann,B\ntalk/ann,A", "two different rows for rest-ann"),
    ],
)
def test_a_table_that_leaves_it_open_is_refused(tmp_path, rows, cause):
    with pytest.raises(InputError, match=cause):
        described(tmp_path, ["rest/ann.mp4", "talk/ann.mp4"], f"recording,subject\n{rows}\n")


def test_a_data_set_keeps_its_protocol_and_what_was_trained_on(tmp_path):
    files = [f"subject{n}/{name}" for n in (1, 3, 5) for name in ("vid.avi", "ground_truth.txt")]
    sources = described(tmp_path, files, "recording,subject\nsubject1,ann\nsubject5,bo\n")
    assert split_subjects(sources, SplitSettings(), 0) == ({"ann", "subject3"}, set(), {"bo"})
    assert sources[0].is_among(["subject1"]) and "no row" in sources[1].notes[0]
    with pytest.raises(InputError, match="no row for subject1, subject3, subject5"):
        described(tmp_path, files, "recording,subject\n1,ann\n")
