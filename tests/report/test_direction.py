"""A user's right-to-left text leaves our own words in their order."""

import pytest

from attriscope.direction import isolated
from attriscope.xai.audit.finding import Finding
from tests.support import runs

HEBREW = "\u05e9\u05dc\u05d5\u05dd"
# Where each of these parts of the first finding begins, from the left of the page.
PLACES = """(element, parts) => parts.map((part) => {
  const range = document.createRange();
  const start = element.firstChild.data.indexOf(part);
  range.setStart(element.firstChild, start);
  range.setEnd(element.firstChild, start + 1);
  return range.getBoundingClientRect().x;
})"""


@pytest.mark.parametrize("phrase", ["a\u202eb", "a\u2067b", "a\u202bb", "\u2069\u202e", HEBREW])
def test_our_sentence_keeps_its_order_in_the_page_and_the_terminal(tmp_path, visit, capsys, phrase):
    finding = Finding(claim=f"“{phrase}”: 12 of 30 change.", kind="phrase", harm="broken")
    page = visit(runs.paged(runs.text_run(tmp_path), [finding]).report_path)
    places = page.locator(".sentence").first.evaluate(
        PLACES, ["“", "”", "12", "of", "30", "change"]
    )
    assert places == sorted(places)
    printed = capsys.readouterr().out
    assert not {"\u202b", "\u202e"} & set(printed)
    assert printed.count("\u2067") == printed.count("\u2069")
    assert (f"\u2067{HEBREW}\u2069" in printed) == (phrase == HEBREW)


def test_an_override_is_shown_and_a_quotation_is_isolated_whole():
    assert isolated("a\u202eb") == "a<U+202E>b"
    assert isolated(f"“{HEBREW} 3 {HEBREW}” 4") == f"“\u2067{HEBREW} 3 {HEBREW}\u2069” 4"
