"""The page, driven in a browser."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from attriscope.report import browsing
from attriscope.report.publish import report_again
from tests.conftest import ROOT
from tests.support import runs
from tests.support.runs import MARKER, SCRIPT, paged, undrawn

ORANGE, BLUE = "color(srgb 0.83", "color(srgb 0 0.44"


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    sources = [
        runs.recording(f"person{number}", conditions={"light": light})
        for number, light in enumerate(["dim", "bright", "dim", "bright"])
    ]
    methods = ["pulse_gradient", "rollout", "centre"]
    run = runs.video_run(tmp_path_factory.mktemp("clips"), sources, methods, timeless=["rollout"])
    for source, bpm in zip(sources, [71.0, 70.0, 95.0, 78.0], strict=True):
        notes = {"light": "The face brightens at that rate."} if bpm == 78 else {}
        runs.write_clip(run, source, 0, bpm, 70.0, doubt=list(notes), doubt_notes=notes)
    return paged(run)


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    return paged(runs.text_run(tmp_path_factory.mktemp("texts")), [runs.marker_finding()])


def listed(page):
    return page.locator("#list b")


def pixels(canvas):
    return canvas.evaluate("canvas => canvas.toDataURL()")


def background(part):
    return part.evaluate("part => getComputedStyle(part).backgroundColor")


def opacity(part):
    return float(background(part).rpartition("/")[2].strip(" )"))


def test_the_worst_clip_is_open_and_plays_on_one_cursor(visit, clips):
    page = visit(clips.report_path)
    expect(page.locator("h2")).to_have_text(
        ["Findings", "Samples", "The model", "Explanation methods", "The papers' tables", "Notes"]
    )
    expect(listed(page)).to_have_text([f"person{number}_000" for number in (2, 3, 0, 1)])
    expect(page.locator("#viewer header")).to_contain_text("person2_00095.0 bpm, true 70.0")
    expect(page.locator(".chart path").first).to_be_attached()
    page.get_by_label("Time").fill("0")
    face = page.locator(".screens canvas").last
    before = pixels(face)
    page.get_by_role("button", name="Play").press("Space")
    expect(page.locator("#clock")).not_to_have_text("0.0 s")
    page.get_by_role("button", name="Pause").press("Space")

    page.get_by_label("Time").fill("4")
    assert pixels(face) != before
    for title in ("Waveform", "Cues"):
        chart = page.locator(f".chart-title:has-text('{title}') + .chart")
        tick = chart.locator(".xtick", has_text="4 s").bounding_box()
        cursor = chart.locator(".cursor").bounding_box()
        assert cursor["x"] == pytest.approx(tick["x"] + tick["width"] / 2, abs=2)
    expect(page.locator(".key", has_text="motion")).to_have_text(re.compile("motion 0.7[46]"))


def test_two_methods_stand_side_by_side_and_a_timeless_one_stands_still(visit, clips):
    page = visit(clips.report_path, "#method=pulse_gradient")
    page.get_by_label("Beside it").select_option("rollout")
    moving, still = page.locator(".screens canvas").all()
    expect(moving).to_have_attribute("data-view", "time")
    expect(still).to_have_attribute("data-view", "whole")
    expect(page.locator(".screens")).to_contain_text("What rollout does. Shown for the whole clip.")


def test_clips_filter_by_error_doubt_condition_subject_and_score(visit, clips):
    page = visit(clips.report_path)
    for menu, value, numbers in [
        ("show", "errors", [2, 3]),
        ("by.Doubt", "light", [3]),
        ("by.light", "dim", [2, 0]),
        ("by.Subject", "person1", [1]),
    ]:
        page.select_option(f"select[name='{menu}']", value)
        expect(listed(page)).to_have_text([f"person{number}_000" for number in numbers])
        page.select_option(f"select[name='{menu}']", "")
    page.get_by_label("Order by").select_option("model/hr_pred")
    page.fill("input[name=low]", "70.5")
    page.fill("input[name=high]", "80")
    expect(listed(page)).to_have_text(["person0_000", "person3_000"])


def test_the_keyboard_walks_the_list_and_an_address_reloads(visit, clips):
    page = visit(clips.report_path)
    page.locator("#list a").first.press("ArrowDown")
    expect(page.locator("#viewer .doubts")).to_have_text("The face brightens at that rate.")
    page.locator("select[name=method]").select_option("centre")
    page.get_by_label("Time").fill("2.5")
    page.reload()
    expect(page.locator("#viewer h3")).to_have_text("person3_000")
    expect(page.locator("select[name=method]")).to_have_value("centre")
    expect(page.locator("#clock")).to_have_text("2.5 s")


def test_a_finding_leads_to_its_texts_and_a_filter_to_the_errors(visit, texts):
    page = visit(texts.report_path)
    page.locator(".findings li", has_text=MARKER).get_by_role("link").click()
    expect(listed(page)).to_have_text(["text8", "text4", "text0"])
    expect(page.locator(".sought")).to_have_text(MARKER)
    page.get_by_role("button", name="Show all").click()
    page.locator("select[name=show]").select_option("errors")
    expect(listed(page)).to_have_text(["text8", "text4"])
    page.locator("select[name=show]").select_option("")
    page.get_by_label("Search").fill("MOBILE app")
    expect(page.locator(".sought")).to_have_text("mobile app")  # And not its whole sentence.
    expect(page.locator("#count")).to_have_text("3 of 10 texts")
    page.locator("select[name='by.Label']").select_option("positive")
    expect(listed(page)).to_have_text(["text0"])


def test_a_colour_is_one_class_in_every_text_and_tiny_effects_look_tiny(visit, texts):
    for name, colours in [("text0", (BLUE, ORANGE)), ("text1", (ORANGE, BLUE))]:
        page = visit(texts.report_path, f"#sample={name}&method=presence")
        raising, lowering = (page.locator(".passage .part").nth(place) for place in (0, 1))
        assert background(raising).startswith(colours[0])
        assert background(lowering).startswith(colours[1])
    assert opacity(raising) > 0.3
    page.locator("select[name=method]").select_option("gutek")
    expect(page.locator(".passage sup").first).to_have_text("+5.0e-6")
    assert opacity(raising) == 0


def test_words_keep_their_places_after_an_emoji_and_markup_stays_text(visit, texts):
    page = visit(texts.report_path, "#sample=text1&method=presence")
    expect(page.locator(".passage .part")).to_have_text(["🙂 Film 1 was dull.", f"{SCRIPT}."])
    page.locator("select[name=unit]").select_option("words")
    words = page.locator(".passage .part")
    expect(words).to_have_text(["🙂", "Film", "1", "was", "dull.", f"{SCRIPT}."])
    assert SCRIPT not in texts.report_path.read_text(encoding="utf-8")


def test_without_scripts_the_findings_and_tables_remain(visit, texts):
    page = visit(texts.report_path, java_script_enabled=False)
    expect(page.locator(".sentence").first).to_have_text(f"“{MARKER}” pushes towards positive.")
    expect(page.locator("#table-accuracy")).to_contain_text("0.800")
    expect(page.locator("#samples tr").first).to_contain_text("Film 8")


def test_a_page_that_is_full_says_what_it_left_out_and_others_can_be_chosen(
    visit, texts, tmp_path, monkeypatch, command, capsys
):
    run = runs.RunFolder(shutil.copytree(texts.path, tmp_path / "run"))
    with monkeypatch.context() as patch, undrawn():
        patch.setattr(browsing, "CHUNK_BYTES", 1)
        patch.setattr(browsing, "MOST_BYTES", 2100)
        report_again(run)
    page = visit(run.report_path, "#sample=text9")
    expect(page.locator("#left-out")).to_contain_text("This page holds 3 of 10 texts")
    expect(listed(page)).to_have_text(["text8", "text4", "text0"])
    expect(page.locator("#sample")).to_have_text("This page does not hold text9.")

    with undrawn():
        assert command("report", run.path, "--report.samples", "text9,group1,*p2") == 0
        expect(listed(visit(run.report_path))).to_have_text(["text1", "text2", "text9"])
        assert command("report", run.path, "--report.samples", "nobody") == 2
    assert "no sample's id or group matches nobody" in capsys.readouterr().err


@pytest.mark.parametrize(("name", "shown"), [("video", ".chart path"), ("text", ".passage")])
def test_a_run_of_format_1_gets_this_page(visit, tmp_path, name, shown):
    folder = shutil.copytree(ROOT / "tests/formats/v1" / f"{name}-evaluate", tmp_path / "run")
    with undrawn():
        report_again(runs.RunFolder(folder))
    page = visit(folder / "report.html")
    expect(page.locator(f"#viewer {shown}").first).to_be_attached()
    expect(page.locator(".findings li").first).to_be_visible()
