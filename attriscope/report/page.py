"""One self-contained HTML page from sections."""

import base64
import mimetypes
from pathlib import Path

from markupsafe import Markup

from attriscope.files import write_text
from attriscope.report.blocks import Block, Figure, Section, Table
from attriscope.report.templating import render

MOST_ROWS = 300


def write_page(path: Path, title: str, facts: dict[str, str], sections: list[Section]) -> None:
    parts = [(section.title, [_html(block) for block in section.blocks]) for section in sections]
    write_text(path, render("page.html", title=title, facts=facts, sections=parts))


def data_uri(content: bytes, kind: str | None) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _html(block: Block) -> Markup:
    if isinstance(block, Table):
        return render("table.html", table=block, most=MOST_ROWS)
    if isinstance(block, Figure):
        source = data_uri(block.path.read_bytes(), mimetypes.guess_type(block.path.name)[0])
        return render("figure.html", source=source, caption=block.caption)
    return block if isinstance(block, Markup) else Markup("<p>{}</p>").format(block)
