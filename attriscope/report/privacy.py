"""Keeping faces and texts out of what is shared."""

import re
from dataclasses import replace
from typing import Any, TypeVar

from attriscope.report.blocks import Analysis, Block, Figure, Finding, Table

PRIVATE = "Faces and texts are left out, as --report.private asks."
BARRED = "The face is not drawn: UBFC-rPPG's makers forbid showing subjects 21 and 27."
QUOTED = re.compile("“([^”]+)”")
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
        [_unquoted(one, f"[phrase {n}]") for n, one in enumerate(analysis.findings, start=1)],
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


def _unquoted(finding: Finding, stand_in: str) -> Finding:
    if not finding.phrase:
        return finding
    phrase = re.compile(rf"(?<![a-z]){re.escape(finding.phrase)}(?![a-z])", re.IGNORECASE)

    def if_part(quoted: re.Match[str]) -> str:
        """A sentence may quote a long phrase in part, or two words of it apart."""
        is_part = all(word in finding.phrase for word in quoted[1].rstrip("…").split())
        return stand_in if is_part else quoted[0]

    def blanked(text: str) -> str:
        parts = QUOTED.sub(if_part, text).split(stand_in)
        if " " not in finding.phrase and f"“{finding.phrase}”" in finding.finding:
            return stand_in.join(parts)  # Blanking the sentence's own "with" would give it away.
        return stand_in.join(phrase.sub(stand_in, part) for part in parts)

    return replace(
        finding,
        finding=blanked(finding.finding),
        evidence=blanked(finding.evidence),
        phrase=stand_in,
        measures={name: one for name, one in finding.measures.items() if not isinstance(one, str)},
    )
