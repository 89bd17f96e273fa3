"""Whatever a reader does, the page's address, opened afresh, gives the same view."""

import csv
import random

import pytest
from playwright.sync_api import expect

from attriscope.runs.folder import RunFolder
from tests.support.runs import undrawn

WIDE, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 844}
MODEL = """
def load():
    def chance(text):
        return 0.1 + 0.45 * ("good" in text) + 0.42 * ("phone" in text)
    return lambda texts: [[1 - chance(one), chance(one)] for one in texts]
"""
# All that a reader sees, but for how far the page is scrolled. It knows nothing of the state.
VIEW = """() => {
  const all = (selector, read) => Array.from(document.querySelectorAll(selector), read);
  function pixels(canvas) {
    const { width, height } = canvas;
    const copy = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
    copy.drawImage(canvas, 0, 0);
    return new Uint32Array(copy.getImageData(0, 0, width, height).data.buffer)
      .reduce((hash, pixel) => (Math.imul(hash, 31) + pixel) | 0, 0);
  }
  return {
    words: document.getElementById("explorer").innerText.replace("Pause", "Play"),
    controls: all("select, input", (one) => [one.name, one.value, one.checked]),
    chosen: all("[aria-current], [aria-pressed=true]", (one) => one.textContent),
    unfolded: all("details[open]", (one) => one.id),
    pictures: all("canvas", pixels),
    drawn: all("#sample :is([style], path, mark)", (one) => one.cloneNode().outerHTML),
    links: all("#explorer a, nav a", (one) => one.hash),
  };
}"""
SETTLED = """() => document.querySelector("nav .live") && document.querySelector("#sample > *")
  && !document.querySelector("[inert]")"""


@pytest.fixture(scope="module")
def audits(command, tmp_path_factory):
    root = tmp_path_factory.mktemp("audits")
    chooser, rows = random.Random(0), [["text", "label", "shop"]]
    for number in range(120):
        word = ("good", "bad")[number % 2]
        said = [f"The {chooser.choice(['plot', 'cast', 'end'])} of film {number} was {word}."]
        said += ["It ran long.", *["Sent by phone."] * (number % 3 == 0)]
        rows.append([" ".join(said), word, chooser.choice(["north", "south"])])
    with (root / "texts.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    (root / "phone_model.py").write_text(MODEL)
    flags = {
        "text": [
            *("--ckpt", f"{root / 'phone_model.py'}:load", "--data", root / "texts.csv"),
            *("--classifier.classes=[bad,good]", "--methods=surrogate_8,gutek_10"),
            *("--phrases.candidates=2", "--phrases.nominating=60"),
        ],
        "clip": [
            *("--ckpt=green", "--methods=timing_share,centre,random", "--tests=flicker,nod"),
            *("--metrics=cues,regions,skin_coverage", "--video.size=32"),
            *("--render.recordings=4", "--render.compressed_share=0", "--limit=4"),
        ],
    }
    with undrawn():
        for noun, own in flags.items():
            options = ["--config=audit", *own, "--wandb.mode=disabled", "--out", root / noun]
            assert command("evaluate", *options) == 0
    return {noun: RunFolder(root / noun) for noun in flags}


def view(page):
    page.wait_for_function(SETTLED)
    return page.evaluate(VIEW)


def on_screen(element, within):
    box = element.bounding_box()
    return within["y"] - 1 <= box["y"] < within["y"] + within["height"]


class Reader:
    """Each method is one action, which passes where the page has nothing for it."""

    def __init__(self, page, seed):
        self.page, self.chooser = page, random.Random(seed)

    def _any(self, selector):
        found = self.page.locator(selector).filter(visible=True)
        return found.nth(self.chooser.randrange(count)) if (count := found.count()) else None

    def _click(self, selector):
        if element := self._any(selector):
            element.click()

    def _select(self, selector):
        if menu := self._any(selector):
            menu.select_option(index=self.chooser.randrange(menu.locator("option").count()))

    def follow_a_finding(self):
        self._click(".behind")

    def follow_a_link(self):
        self._click(self.chooser.choice(["td a", "#viewer a"]))

    def open_a_chapter(self):
        self._click("nav a")

    def open_a_sample(self):
        self._click("#list a")

    def walk(self):
        if link := self._any("#list a[aria-current]"):
            link.press(self.chooser.choice(["ArrowDown", "ArrowUp"]))

    def filter(self):
        self._select("#filters select")

    def search(self):
        self.page.fill("input[name=q]", self.chooser.choice(["", "1", "E"]))

    def press(self):
        self._click("#explorer :is(button:not(#play), [type=checkbox])")

    def change_the_method(self):
        self._select("#viewer select")

    def unfold(self):
        self._click("summary")

    def play(self):
        if button := self._any("#play"):
            before = self.page.url
            button.click()
            self.page.wait_for_timeout(300)
            assert self.page.url != before  # It is kept while playing, too.
            button.click()

    def drag_off_a_chart(self):
        if chart := self._any(".chart.timed"):
            chart.hover()
            box, mouse = chart.bounding_box(), self.page.mouse
            mouse.down()
            mouse.move(box["x"] + self.chooser.random() * box["width"], box["y"] - 60, steps=2)
            mouse.up()

    def go_back(self):
        self.open_a_chapter()
        self.follow_a_finding()
        before = view(self.page)
        self.open_a_chapter()
        self.page.go_back()
        assert view(self.page) == before


@pytest.mark.parametrize("noun", ["text", "clip"])
def test_after_any_action_the_address_gives_the_same_view(visit, audits, noun):
    path = audits[noun].report_path
    page, fresh = visit(path), visit(path)
    reader = Reader(page, seed=noun)
    actions = [name for name in vars(Reader) if not name.startswith("_")] + ["change_the_method"]
    reader.chooser.shuffle(actions)
    seen = [view(page)]
    for step, action in enumerate(actions, 1):
        viewport = WIDE if 2 * step <= len(actions) else PHONE
        for one in (page, fresh):
            one.set_viewport_size(viewport)
        getattr(reader, action)()
        seen.append(view(page))
        fresh.goto(f"{path.as_uri()}?{step}#{page.url.partition('#')[2]}")  # A new document.
        assert view(fresh) == seen[-1], actions[:step]
        for current in fresh.locator("#list [aria-current]").all():
            assert on_screen(current, fresh.locator("#list").bounding_box())
        if "sample=" in page.url and "at=" not in page.url:
            assert fresh.locator("#viewer").bounding_box()["y"] < viewport["height"] / 2
    assert len(set(map(str, seen))) > len(actions) / 2  # The actions did change the view.


def test_only_a_new_sample_moves_the_moment_and_only_the_reader_moves_the_sample(visit, audits):
    page = visit(audits["clip"].report_path, "#finding=1&whole=1")
    view(page)
    shown = page.locator("#viewer h3, #clock")
    before = shown.all_inner_texts()
    page.select_option("select[name=method]", "centre")
    for name in ("Link to this", "Notes"):
        page.get_by_role("link", name=name, exact=True).click()
    page.get_by_role("button", name="Show all").click()
    view(page)
    assert shown.all_inner_texts() == before
    expect(page.locator("select[name=method]")).to_have_value("centre")
    expect(page.get_by_label("Sum the maps")).to_be_checked()
    page.go_back()
    expect(page.locator("#following")).to_contain_text("Finding 1")


def test_a_link_to_a_late_sample_turns_the_list_to_it(visit, audits):
    path = audits["text"].report_path
    page = visit(path, "#reverse=1")
    name = page.locator("#viewer h3").inner_text()
    page = visit(path, f"#sample={name}", viewport=PHONE)
    view(page)
    assert on_screen(page.locator("#list [aria-current]"), page.locator("#list").bounding_box())
    assert page.locator(".passage").bounding_box()["y"] < PHONE["height"] / 2


@pytest.mark.parametrize("noun", ["text", "clip"])
def test_every_finding_lists_the_samples_that_it_counts(visit, audits, noun):
    page, findings = visit(audits[noun].report_path), audits[noun].findings()
    assert any(one.test for one in findings)
    view(page)
    for number, finding in enumerate(findings, 1):
        if not finding.samples:
            continue
        link = page.locator(f"#finding-{number} + a")
        link.dispatch_event("click")
        assert page.inner_text("#count").startswith(link.text_content().removesuffix(" →"))
        first = page.locator("#list b").all_inner_texts()[: len(finding.samples)]
        assert first == finding.samples[:50]
        if finding.test and finding.test.kind != "slice":
            expect(page.locator("#count")).to_contain_text(f"{len(first)} of {finding.rate.n} ")
            expect(page.locator("#following code")).to_have_text(finding.test.id)


def test_an_inserted_phrase_is_shown_in_its_text_beside_the_original(visit, audits):
    findings = enumerate(audits["text"].findings(), 1)
    number, finding = next((n, one) for n, one in findings if one.phrase and "add" in one.test.key)
    page = visit(audits["text"].report_path, f"#finding={number}")
    original, changed = (page.locator(".change .sides > div").nth(side) for side in (0, 1))
    expect(changed.locator("ins")).to_contain_text(finding.phrase, ignore_case=True)
    answers = [finding.example.answer_before, finding.example.answer_after]
    expect(page.locator(".change .answer")).to_have_text(answers)
    assert set(answers) == {"good", "bad"}
    assert finding.phrase not in original.inner_text()


def test_a_changed_clip_plays_beside_its_original(visit, audits):
    page = visit(audits["clip"].report_path, "#test=flicker&t=0")
    first = view(page)["pictures"][:3]
    trial = audits["clip"].audit().outcomes["flicker"].trials[0]
    assert page.locator(".change canvas").count() == len(set(first)) == 3
    expect(page.locator(".change .answer").first).to_have_text(trial.example.answer_before)
    page.get_by_label("Time").fill("2.2")
    assert not set(view(page)["pictures"][:3]) & set(first)


def test_a_table_links_its_clips_and_gives_its_files(visit, audits):
    run = audits["clip"]
    page = visit(run.report_path)
    link = page.locator("#table-heart_rates a").last
    link.click()
    expect(page.locator("#list b")).to_have_count(1)
    expect(page.locator("#viewer h3")).to_contain_text(link.inner_text())
    for title, saved in [("LaTeX", "tests.tex"), ("CSV", "tests.csv")]:
        with page.expect_download() as download:
            page.locator("figure:has(#table-tests)").get_by_role("link", name=title).click()
        assert download.value.suggested_filename == saved
        assert download.value.path().read_bytes() == (run.path / "tables" / saved).read_bytes()
