import re
import subprocess
import sys

import pytest

from attriscope.errors import InputError
from attriscope.report.comparison import compare
from attriscope.xai.samples import ClipSample
from tests.conftest import ROOT
from tests.support import runs
from tests.support.runs import published, scored_run, write_history


def rows(page, name):
    table = re.search(rf'id="table-{name}".*?</table>', page, re.DOTALL).group()
    table = re.sub("</?small[^>]*>", "", table)
    return [re.findall(r"<t[dh]\b[^>]*>(.*?)</t[dh]>", row) for row in table.split("<tr>")[1:]]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """Two runs of one name. The second has the first's last five samples, each 0.5 higher."""
    root = tmp_path_factory.mktemp("compared")
    first = scored_run(root / "a" / "run", {("gutek", "score"): range(9)})
    second = scored_run(root / "b" / "run", {("gutek", "score"): [4.5, 5.5, 6.5, 7.5, 8.5]})
    second.config_path.write_text("seed: 7")
    for run, start in [(first, 0), (second, 4)]:
        for number, sample in enumerate(run.samples, start):
            run.samples.write(ClipSample(**vars(sample), identity=f"content {number}"))
        write_history(run)
        published(run)
    return [first.path, second.path]


def test_runs_stand_side_by_side_and_samples_are_paired_by_identity(folders, tmp_path):
    page = compare(folders, tmp_path).read_text()
    assert rows(page, "settings") == [["Setting", "a/run", "b/run"], ["seed", "0", "7"]]
    assert rows(page, "score")[1] == ["gutek", "4.00", "6.50"]
    assert rows(page, "score_changes")[1] == ["b/run", "gutek", "0.500 [0.500, 0.500]", "5"]
    assert ["train/loss", "0.250", "0.250"] in rows(page, "results")


def test_pulse_models_are_compared_under_their_names_and_never_by_position(tmp_path):
    for name, model, colour, threshold in [
        ("a", "x/PhysNet.pth", 0.25, 0.5),
        ("b", "pos", 1, None),
    ]:
        facts = {
            "cue/colour": colour,
            "region/left_cheek/share": 0.5,
        }
        source = runs.recording("clip")
        run = runs.video_run(
            tmp_path / name, [source], ["rollout"], ["saco"], model=model, facts=facts
        )
        runs.write_clip(run, source, 0, 72.0, identity=f"person {name}")
        runs.write_probe(run, "nod", [threshold])
        published(run)
    page = compare([tmp_path / "a", tmp_path / "b"], tmp_path / "both.html").read_text()
    assert rows(page, "probes") == [
        ["Probe", "PhysNet", "pos"],
        ["nod (pixels of 64)", "0.500", "&gt; 5"],
    ]
    assert rows(page, "cues")[1] == ["colour", "0.250", "1"]
    assert rows(page, "regions")[1] == ["left cheek", "0.500", "0.500"]
    assert "saco_changes" not in page
    assert {path.stem for path in tmp_path.glob("both_files/*_rollout.pdf")} == {"maps_rollout"}


def test_the_command_loads_no_model_library(folders, tmp_path):
    program = (
        "import sys; from attriscope.cli import main; status = main(sys.argv[1:]); "
        "print(status, {'torch', 'transformers', 'pytorch_lightning'} & set(sys.modules))"
    )
    arguments = ["compare", *folders, "--out", tmp_path / "both.html"]
    done = subprocess.run(
        [sys.executable, "-c", program, *arguments], capture_output=True, text=True, cwd=ROOT
    )
    assert done.stdout.endswith("0 set()\n"), done.stderr
    assert (tmp_path / "both.html").exists()


def test_it_refuses_one_run_and_a_folder_that_is_no_run(folders, tmp_path):
    with pytest.raises(InputError, match="fewer than two"):
        compare([folders[0], folders[0]], tmp_path)
    with pytest.raises(InputError, match="no readable summary"):
        compare([folders[0], tmp_path], tmp_path)
