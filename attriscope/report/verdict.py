"""Which explanations to trust: each method against a control that never looks at the model."""

from attriscope.analysis.formatting import cell_text, counted, interval_text, listed, signed_text
from attriscope.analysis.scores import Scores
from attriscope.analysis.verdict import BETTER, NO_BETTER, TOO_FEW, WORSE, Contest, Verdict
from attriscope.report.blocks import Analysis, Block, Cell, Section, Table
from attriscope.report.page import fill
from attriscope.runs.folder import Manifest

CONTEST_COLUMNS = ["Method", "Verdict", "Score", "Value", "Margin", "Low", "High"]
HOW_TO_READ = (
    "The verdict says how far each method can be trusted. A method that beats a control describes "
    "the model well; that says nothing of whether the model is sound."
)
MARGIN = (
    "A control never looks at the model. The margin is paired sample by sample, and positive where "
    "the method is ahead."
)
UNJUDGED = ("shift", "forest")  # These tasks reproduce a paper, and take no metrics.
# By metric, the method that it is built from, and so cannot judge fairly.
FAVOURED = {"forecast": "timing_share"}


def verdict(manifest: Manifest, scores: Scores) -> Analysis:
    found = Verdict(manifest, scores)
    if not found.contests:
        return _no_verdict(manifest)
    sentences = _sentences(manifest, scores, found.headline)
    sentences += _favoured(manifest, found.contests) + _failed_checks(found.checks)
    summary = {"verdict/text": " ".join(sentences), **found.summary()}
    blocks: list[Block] = [
        fill("verdict.html", sentences=sentences),
        HOW_TO_READ,
        *_verdict_table(manifest, scores, found),
    ]
    if len(found.contests) > len(found.deciding):
        blocks += _margins_table(manifest, found.contests)
    return Analysis(summary, [Section("Verdict", blocks, shareable=True)])


def _no_verdict(manifest: Manifest) -> Analysis:
    methods = manifest.without_controls()
    if not methods or manifest.task in UNJUDGED:
        return Analysis()
    sentences = [
        f"There is no verdict: this run did not measure how far to trust {listed(methods)}.",
        "That takes a score with a better and a worse end, such as --metrics deletion.",
    ]
    page = fill("verdict.html", sentences=sentences)
    return Analysis(sections=[Section("No verdict", [page], shareable=True)])


def _favoured(manifest: Manifest, contests: list[Contest]) -> list[str]:
    sentences = []
    for one in contests:
        if FAVOURED.get(one.metric) == one.method:
            title = manifest.metrics[one.metric].title
            others = [
                f"{other.outcome} on {manifest.metrics[other.metric].title}"
                for other in contests
                if other.method == one.method and other is not one
                if other.outcome in (BETTER, NO_BETTER, WORSE)
            ]
            advice = f"Against the control it is {listed(others)}." if others else ""
            sentences.append(
                f"{title} favours {one.method}, which is built on the same idea, so do not rely "
                f"on that score alone. {advice}".strip()
            )
    return sentences


def _sentences(manifest: Manifest, scores: Scores, headline: list[Contest]) -> list[str]:
    best = headline[0]
    info = manifest.metrics[best.metric]
    leader = f"{best.method} has the best {info.average} {info.title}, {cell_text(best.value)}"
    if len(headline) == 1:
        leader = f"{best.method} has a {info.average} {info.title} of {cell_text(best.value)}"
    if best.control is None:
        return [
            "No control was scored, so these scores cannot show that a method explains anything.",
            f"{leader}. Add `random` to --methods to see what chance gives.",
        ]
    leader += (
        f"; the best control, {best.control}, which never looks at the model, has "
        f"{cell_text(scores.average(best.control, best.metric))}."
    )
    named = {
        outcome: ", ".join(one.method for one in headline if one.outcome == outcome)
        for outcome in (BETTER, NO_BETTER, WORSE, TOO_FEW)
    }
    if all(one.outcome == TOO_FEW for one in headline):
        sentences = [
            "Too few samples to tell whether any method beats a control.",
            f"There {'is' if best.margin.n == 1 else 'are'} {counted(best.margin.n, 'sample')} "
            f"from {counted(best.margin.groups, 'group')}, and an interval needs "
            f"{Verdict.fewest_groups} independent groups, such as subjects or articles.",
            leader,
        ]
        margins = {one.method: one.margin.value for one in headline}
        behind = ", ".join(name for name, one in margins.items() if one is not None and one <= 0)
        if behind:
            sentences.append(f"Not ahead of the control so far: {behind}.")
        return sentences

    winner = next((one for one in headline if one.outcome == BETTER), None)
    opening = f"No method is clearly better than a control on {info.title}."
    if winner:
        opening = (
            f"{winner.method} beats the best control on {info.title} by "
            f"{signed_text(winner.margin.value or 0.0)} "
            f"(95% interval {interval_text(winner.margin)}; {counted(winner.margin.n, 'sample')})."
        )
    phrases = {
        BETTER: "Better than the control",
        NO_BETTER: "No better than the control",
        WORSE: "Worse than the control",
        TOO_FEW: "Too few samples to tell",
    }
    return [
        opening,
        leader,
        *(f"{phrases[key]}: {names}." for key, names in named.items() if names),
    ]


def _failed_checks(checks: dict[str, dict[str, bool]]) -> list[str]:
    failing: dict[str, list[str]] = {}
    for method, results in checks.items():
        for title, passed in results.items():
            if not passed:
                failing.setdefault(title, []).append(method)
    return [f"Failing “{title}”: {', '.join(names)}." for title, names in failing.items()]


def _verdict_table(manifest: Manifest, scores: Scores, found: Verdict) -> list[Table]:
    costs = {metric: info.title for metric, info in manifest.metrics.items() if info.kind == "cost"}
    rows: list[list[Cell]] = []
    for contest in found.deciding.values():
        results = found.checks[contest.method].values()
        rows.append(
            [
                *_contest_cells(manifest, contest),
                f"{sum(results)} of {len(results)}" if results else None,
                scores.seconds.get(contest.method),
                *(scores.average(contest.method, metric) for metric in costs),
            ]
        )
    caption = f"Each explanation method against the best control. {MARGIN} Costs are per sample."
    columns = [*CONTEST_COLUMNS, "Checks passed", "Seconds", *costs.values()]
    words = ["Verdict", "Checks passed"]
    return Table.shared("verdict", caption, columns, rows, in_terminal=True, words=words)


def _margins_table(manifest: Manifest, contests: list[Contest]) -> list[Table]:
    rows = [[*_contest_cells(manifest, one), one.control, one.margin.n] for one in contests]
    columns = [*CONTEST_COLUMNS, "Control", "Samples"]
    caption = f"Each explanation method against the best control, on every score. {MARGIN}"
    return Table.shared("margins", caption, columns, rows, folded=True, words=["Verdict"])


def _contest_cells(manifest: Manifest, contest: Contest) -> list[Cell]:
    title = manifest.metrics[contest.metric].title
    return [contest.method, contest.outcome, title, contest.value, *contest.margin[:3]]
