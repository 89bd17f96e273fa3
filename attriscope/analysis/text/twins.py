"""Models trained with a planted shortcut: whether they learned it, and the audit found it."""

from collections.abc import Sequence

from attriscope.analysis.formatting import counted
from attriscope.xai.audit.finding import Finding
from attriscope.xai.samples import Planting

TOP = 3


def planted_shortcuts(plantings: Sequence[Planting]) -> tuple[dict[str, float | None], Finding]:
    """The summary's keys, and the finding."""
    proven = [one for one in plantings if one.proven]
    found = sum((one.ranks["shortcut"] or TOP + 1) <= TOP for one in proven)
    false = sum(one.ranks["clean"] is not None for one in proven)
    summary = {
        "twins/planted": len(plantings),
        "twins/proven": len(proven),
        "twins/audit_top3": found / len(proven) if proven else None,
        "twins/audit_clean": false / len(proven) if proven else None,
    }
    learned = (
        f"Of {counted(len(plantings), 'model')} trained with a planted shortcut, {len(proven)} "
        "learned it: adding it turns at least 50 points more of their answers than of a model "
        "trained without it, and than one word of a pair does."
    )
    finding = Finding(
        claim=f"The audit has the planted shortcut among its top {TOP} findings for {found} of "
        f"{counted(len(proven), 'model')}, and reports it for the model without it in {false}.",
        kind="twins",
        evidence=[learned],
        shareable=True,
    )
    if not proven:
        finding.claim = "No model learned its planted shortcut, so nothing is scored."
        finding.remedy = "Give more texts, or raise --optimiser.epochs."
    return summary, finding
