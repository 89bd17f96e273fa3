import re
from pathlib import Path

from attriscope.report.shareable_notes import FALLBACKS, OTHERS, shareable_notes
from attriscope.runs.folder import Manifest

ROOT = Path(__file__).parents[2]


def test_a_fallback_is_named_in_our_own_words():
    manifest = Manifest(
        "video",
        "evaluate",
        notes=["Left out, since the audit used them: Ann.", "/home/ann/a.csv is odd."],
        recordings=[
            {"note": "Resampled from 50.00 to 30 fps. ann.doc was not read. The label is flat."},
            {"note": "Resampled from 25.00 to 30 fps."},
            {"note": ""},
        ],
    )
    assert dict(shareable_notes(manifest).rows) == {
        "Some of the data was left out.": 1,
        "The video was resampled to the model's frame rate.": 2,
        "The label is flat, so it gives no rate.": 1,
        OTHERS: 1,
    }


def test_the_listed_words_are_still_those_of_a_note():
    packages = ("attriscope", "callbacks", "datamodules", "lightning_modules", "xai")
    files = (one for name in packages for one in (ROOT / name).rglob("*.py"))
    source = "".join(one.read_text("utf-8") for one in files if one.stem != "shareable_notes")
    source = re.sub(r'"\n\s*f?"', "", source)  # A string that goes on in the next line.
    assert [words for words in FALLBACKS if words not in source] == []
