"""What was skipped, left without a value or done by a fallback."""

from attriscope.report.blocks import Analysis, Block, Cell, Section, Table
from attriscope.report.csv_files import write_csv
from attriscope.report.formatting import counted
from attriscope.report.scores import Scores
from attriscope.report.templating import render
from attriscope.runs.folder import Manifest, RunFolder

MOST_REASONS = 20


def caveats(run: RunFolder, manifest: Manifest, scores: Scores) -> Analysis:
    skipped = scores.skipped.total()
    summary = {
        "samples/done": scores.count - skipped,
        "samples/skipped": skipped,
        "samples/groups": len(scores.group_names),
        "inputs/skipped": len(manifest.skipped_inputs),
    }
    blocks: list[Block] = [render("notes.html", notes=manifest.notes)] if manifest.notes else []
    if manifest.skipped_inputs:
        caption = f"{counted(len(manifest.skipped_inputs), 'input')} could not be used."
        inputs: list[list[Cell]] = [list(pair) for pair in manifest.skipped_inputs.items()]
        blocks.append(Table("skipped_inputs", caption, ["Input", "Reason"], inputs))
    if skipped:
        each = ([one.id, one.group, one.skipped] for one in run.samples if one.skipped)
        write_csv(run.path / "skipped.csv", ["sample", "group", "reason"], each)
        caption = f"{counted(skipped, 'sample')} not explained; skipped.csv names each."
        reasons: list[list[Cell]] = [list(one) for one in scores.skipped.most_common(MOST_REASONS)]
        blocks.append(Table("skipped_samples", caption, ["Reason", "Samples"], reasons, True))

    remarks: list[list[Cell]] = [
        [method, f"No {metric}: {note}", count]
        for (method, metric, note), count in scores.gaps.most_common(MOST_REASONS)
    ]
    noted = [(key, count) for key, count in scores.remarks.most_common() if key[1]]
    remarks += [[*key, count] for key, count in noted[:MOST_REASONS]]
    if remarks:
        caption = "The commonest notes on single records; records.csv has them all."
        columns = ["Method", "Note", "Samples"]
        blocks.append(Table("record_notes", caption, columns, remarks, folded=True))
    return Analysis(summary, [Section("Notes", blocks)])
