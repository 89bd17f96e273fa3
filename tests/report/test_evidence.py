"""What the page says was changed and measured, and the files that it carries."""

import base64
import random
import re

import pytest

from attriscope.report import downloads
from attriscope.report.blocks import Analysis, Figure, Section, Table
from attriscope.report.evidence import marked
from attriscope.report.publish import report_again
from attriscope.xai.audit.test import Example
from tests.report.test_privacy import unpacked
from tests.support import runs


@pytest.mark.parametrize(
    ("before", "after", "removed", "added"),
    [
        ("Dull. Long.", "Dull. Via app. Long.", [""], ["Via app. "]),
        ("It cost 12 or 13.", "It cost  or .", ["12", "13"], ["", ""]),
        ("A very dull film", "A VERY DULL film", ["very dull"], ["VERY DULL"]),
        ("Same", "Same", [], []),
    ],
)
def test_only_the_change_is_marked(before, after, removed, added):
    old, new = marked(Example(before, after, "", ""))
    assert (old[1::2], new[1::2]) == (removed, added)


def test_the_marked_pieces_are_the_two_texts():
    chooser = random.Random(0)
    for _ in range(300):
        texts = ["".join(chooser.choices("ab .\n🙂", k=chooser.randrange(20))) for _ in range(2)]
        old, new = marked(Example(*texts, "", ""))
        assert ["".join(old), "".join(new)] == texts
        assert old[::2] == new[::2]


def test_a_long_text_is_shown_round_its_change():
    side = "word " * 50
    _, new = marked(Example(f"{side}{side}", f"{side}NEW {side}", "", ""), context=12)
    assert new == ["… word word ", "NEW ", "word word …"]


def probed(path, thresholds):
    sources = [runs.recording(f"anna{number}") for number in range(len(thresholds))]
    run = runs.video_run(path, sources)
    for source in sources:
        runs.write_clip(run, source, 0, 72.0, 72.0)
    runs.write_probe(run, "flicker", thresholds)
    return runs.paged(run)


@pytest.mark.parametrize(
    ("thresholds", "shown"),
    [
        ([0.1] * 6, "≤ 0.1 [≤ 0.1, ≤ 0.1]"),
        ([5.0] * 3 + [None] * 3, "5.00 [5.00, &gt; 10]"),
        ([None] * 2, "&gt; 10"),
    ],
)
def test_a_threshold_beyond_what_was_tried_is_shown_as_a_bound(tmp_path, thresholds, shown):
    page = probed(tmp_path, thresholds).report_path.read_text(encoding="utf-8")
    table = page.partition('id="table-probes"')[2].partition("</table>")[0]
    assert re.sub("<[^>]*>", "", re.findall("<td.*?</td>", table)[2]) == shown


def carried(run):
    page = run.report_path.read_text(encoding="utf-8")
    files = re.findall(r'download="([^"]+)" href="data:[^,]+,([^"]*)"', page)
    return {name: base64.b64decode(content) for name, content in files}


def test_a_page_carries_its_files_and_a_private_one_only_its_own(tmp_path):
    run = probed(tmp_path, [0.5] * 5)
    files = carried(run)
    assert {"probes.tex", "probes.csv", "probe_curves.svg", "findings.tex"} < set(files)
    for name, content in files.items():
        assert content == next(run.path.glob(f"*/{name}")).read_bytes()
    assert b"anna" in files["heart_rates.csv"]
    with runs.undrawn():
        report_again(run, private=True)
    assert b"recording 1" in carried(run)["heart_rates.csv"]
    assert b"anna" not in b"".join(carried(run).values()) + unpacked(run).encode()


def test_a_full_page_keeps_the_files_that_a_paper_needs_most(tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "MOST_BYTES", 2500)
    for suffix in ("pdf", "png", "svg"):
        (tmp_path / f"f.{suffix}").write_bytes(bytes(1000))
    blocks = [Figure("f", "", print), Table("t", "", ["A"], [[1]])]
    held = downloads.Downloads(Analysis(sections=[Section("", blocks)]), tmp_path, "")
    files = [*held.of_figure("f"), *held.of_table("t")]
    assert [one.name for one in files if not one.source] == ["f.png", "f.svg"]
