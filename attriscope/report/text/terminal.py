"""One explained text in the terminal: highlighted, or with its scores where there is no colour."""

from rich.console import Console
from rich.text import Text

from attriscope.report.formatting import printable, signed_text
from attriscope.report.text.shading import Piece, panels
from attriscope.runs.folder import RunFolder

MOST_CHARACTERS = 20_000


def print_text(run: RunFolder) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    coloured = console.color_system is not None and not console.no_color

    def safe(text: str) -> str:
        lines = "\n".join(map(printable, text.split("\n")))
        return lines.encode(console.encoding, "replace").decode(console.encoding)

    for sample in run.samples:
        if sample.skipped:
            continue
        details = sample.details
        if details["question"]:
            console.print(safe(f"\nQuestion: {details['question']}"), end="")
        console.print(safe(f"\nP({details['label']}) = {details['prediction']:.3f}"), style="bold")
        legend = "A positive score raises it, and a negative one lowers it."
        console.print(f"{legend} {details['note']}".strip())
        for panel in panels(details, list(run.manifest().methods), MOST_CHARACTERS):
            console.print(f"\n{panel.title}", style="bold")
            line = Text(panel.failure and f"No explanation: {panel.failure}.")
            for piece in panel.pieces:
                shaded = coloured and piece.score is not None and not piece.unprobed
                line.append(safe(piece.text), f"black on {piece.colour}" if shaded else "")
                line.append(_score(piece), "dim")
            console.print(line)


def _score(piece: Piece) -> str:
    if piece.score is None:
        return ""
    return " [unprobed]" if piece.unprobed else f" [{signed_text(piece.score)}]"
