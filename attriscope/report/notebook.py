"""Results as a notebook shows them, and as DataFrames."""

import io
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from attriscope.analysis.scores import Results
from attriscope.report.csv_files import from_csv
from attriscope.report.downloads import data_uri
from attriscope.report.page import TEMPLATES, report_facts
from attriscope.report.text.shading import MOST_CHARACTERS, Piece, full_scale
from attriscope.runs.folder import RunFolder

if TYPE_CHECKING:
    import pandas as pd

MOST_FINDINGS = 10
FIELDS = ("recording", "position", "doubt", "question", "text", "true_label", "predicted_label")


def run_html(run: RunFolder) -> str:
    results, summary = Results(run), run.summary()
    findings = findings_frame(run)
    private = results.settings.private
    shown = [] if private else findings.head(MOST_FINDINGS).to_dict("records")
    facts = report_facts(results, summary, private)
    page = run.report_path.name if private else run.report_path
    return str(_macros().run(facts, shown, len(findings), summary.get("verdict/text"), page))


def run_frame(run: RunFolder) -> "pd.DataFrame":
    """A row a sample, with a column `method/metric` for each of its records."""
    import pandas as pd

    return pd.DataFrame(
        {
            "sample": one.id,
            "group": one.group,
            "skipped": one.skipped,
            **{name: getattr(one, name) for name in FIELDS if hasattr(one, name)},
            **{f"{record.method}/{record.metric}": record.value for record in one.records},
        }
        for one in run.samples
    )


def findings_frame(run: RunFolder) -> "pd.DataFrame":
    """`tables/findings.csv`, which a run folder of format 1 gains from `attriscope report`."""
    words = ["finding", "evidence", "phrase", "test", "before", "after", "remedy"]
    return table_frame(run, "findings", words)


def table_frame(run: RunFolder, name: str, words: list[str]) -> "pd.DataFrame":
    """The columns named in `words` are read as text, whatever they look like."""
    import pandas as pd

    if not (path := run.path / "tables" / f"{name}.csv").exists():
        return pd.DataFrame(columns=words)
    return pd.read_csv(path, converters=dict.fromkeys(words, from_csv))


def text_html(explanation: Any) -> str:
    passages = []
    for segments in filter(None, (explanation.segments, explanation.words)):
        full = full_scale([one.score for one in segments], explanation.scale)
        shown = [one for one in segments if one.start < segments[0].start + MOST_CHARACTERS]
        pieces = [
            Piece(one.text, one.score, one.score / full, unprobed=not one.probed) for one in shown
        ]
        passages.append((pieces, len(segments) - len(shown)))
    return str(_macros().text(explanation, passages))


def text_frame(explanation: Any) -> "pd.DataFrame":
    """A row for each segment, and then for each phrase and word that has a score."""
    import pandas as pd

    parts = {
        "segment": explanation.segments,
        "phrase": explanation.phrases,
        "word": explanation.words,
    }
    return pd.DataFrame(
        {"part": part, **one._asdict()} for part, segments in parts.items() for one in segments
    )


def video_html(found: Mapping[str, Any], notes: Sequence[str] = ()) -> str:
    from PIL import Image

    from attriscope.report.video.pictures import Thumbnail

    tiles = []
    for method, one in found.items():
        content = io.BytesIO()
        pixels = Thumbnail(method, one.face, one.map).pixels()
        Image.fromarray(pixels).save(content, "jpeg", quality=85)
        tiles.append((method, data_uri(content.getvalue(), "image/jpeg"), one))
    return str(_macros().video(tiles, notes))


def video_frame(found: Mapping[str, Any]) -> "pd.DataFrame":
    """A row a method, and a column a metric."""
    import pandas as pd

    return pd.DataFrame(
        [one.scores for one in found.values()], pd.Index(list(found), name="method"), dtype=float
    )


def _macros() -> Any:
    return TEMPLATES.get_template("notebook.html").module
