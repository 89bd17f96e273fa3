"""Keeping faces and texts out of what is shared."""

from dataclasses import replace
from typing import Any, TypeVar

from attriscope.report.blocks import Analysis, Block, Figure, Table
from attriscope.report.findings import shareable_finding

PRIVATE = "Faces and texts are left out, as --report.private asks."
BARRED = "The face is not drawn: UBFC-rPPG's makers forbid showing subjects 21 and 27."
TEXT_SETTINGS = ("text", "question")

Kept = TypeVar("Kept", bound=Block)


def without_personal(analysis: Analysis) -> Analysis:
    return Analysis(
        analysis.summary,
        [
            replace(section, blocks=blocks)
            for section in analysis.sections
            if not section.personal and (blocks := _impersonal(section.blocks))
        ],
        _impersonal(analysis.attachments),
        [*map(shareable_finding, analysis.findings)],
    )


def without_texts(config: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in config.items() if name not in TEXT_SETTINGS}


def _impersonal(blocks: list[Kept]) -> list[Kept]:
    kept: list[Any] = []
    for block in blocks:
        if isinstance(block, Table):
            columns = enumerate(block.columns)
            kept.append(block.keeping([i for i, title in columns if title not in block.personal]))
        elif not (isinstance(block, Figure) and block.personal):
            kept.append(block)
    return kept
