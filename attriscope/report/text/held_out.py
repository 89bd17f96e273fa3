"""How a fine-tuned classifier did on the texts that it held out."""

from attriscope.report.blocks import Analysis, Section, Table
from attriscope.runs.folder import Manifest

COLUMNS = {
    "test/n": "Texts",
    "test/accuracy": "Accuracy",
    "test/majority_share": "Always the commonest class",
}


def held_out(manifest: Manifest) -> Analysis:
    if "test/accuracy" not in manifest.facts:
        return Analysis()
    row = [manifest.facts[key] for key in COLUMNS]
    caption = "Accuracy on the held-out texts."
    table = Table("held_out", caption, list(COLUMNS.values()), [row], in_terminal=True)
    return Analysis(sections=[Section("Test", [table])])
