"""Which explanations to trust: each method against a control that never looks at the model."""

from typing import Any, NamedTuple

from attriscope.analysis.scores import Scores, summary_keys
from attriscope.report.blocks import Analysis, Block, Cell, Section, Table
from attriscope.report.formatting import cell_text, counted, interval_text, signed_text
from attriscope.report.page import fill
from attriscope.runs.folder import Manifest
from attriscope.xai.statistics import MIN_GROUPS, Estimate

BETTER, NO_BETTER, WORSE = "better", "no better", "worse"
TOO_FEW, NO_CONTROL = "too few", "no control"
CONTEST_COLUMNS = ["Method", "Verdict", "Score", "Value", "Margin", "Low", "High"]


class Contest(NamedTuple):
    """One method against the best control, on one metric."""

    method: str
    metric: str
    value: float | None
    control: str | None
    margin: Estimate

    @property
    def outcome(self) -> str:
        if self.control is None:
            return NO_CONTROL
        if self.margin.low is None or self.margin.high is None:
            return TOO_FEW
        return BETTER if self.margin.low > 0 else WORSE if self.margin.high < 0 else NO_BETTER


def verdict(manifest: Manifest, scores: Scores) -> Analysis:
    contests = _contests(manifest, scores)
    if not contests:
        return Analysis()
    # A method that lacks the headline metric is judged on the first one that it has.
    deciding: dict[str, Contest] = {}
    for contest in contests:
        deciding.setdefault(contest.method, contest)
    headline = [contest for contest in contests if contest.metric == contests[0].metric]
    checks = {method: _checks(manifest, scores, method) for method in deciding}
    sentences = _sentences(manifest, scores, headline) + _failed_checks(checks)

    summary: dict[str, Any] = {
        "verdict/text": " ".join(sentences),
        "verdict/metric": headline[0].metric,
        "verdict/control": headline[0].control,
        "verdict/best": headline[0].method,
    }
    for contest in contests:
        if contest.control:
            summary |= summary_keys(f"{contest.method}/{contest.metric}_margin", contest.margin)
    for method, contest in deciding.items():
        summary[f"{method}/verdict"] = contest.outcome
        if checks[method]:
            summary[f"{method}/checks_passed"] = sum(checks[method].values())
            summary[f"{method}/checks_run"] = len(checks[method])

    blocks: list[Block] = [
        fill("verdict.html", sentences=sentences),
        _verdict_table(manifest, scores, list(deciding.values()), checks),
    ]
    if len(contests) > len(deciding):
        blocks.append(_margins_table(manifest, contests))
    return Analysis(summary, [Section("Verdict", blocks, shareable=True)])


def _contests(manifest: Manifest, scores: Scores) -> list[Contest]:
    """In the order of the metrics, and within each from the best average to the worst."""
    methods = [method for method in manifest.methods if method not in manifest.controls]
    contests = []
    for metric, info in manifest.metrics.items():
        if info.kind != "score" or info.higher_is_better is None:
            continue
        control = scores.best(manifest.controls, metric)
        found = [
            Contest(
                method,
                metric,
                scores.average(method, metric),
                control,
                scores.margin(method, control, metric)
                if control
                else Estimate(None, None, None, 0, 0),
            )
            for method in scores.having(methods, metric)
        ]
        contests += sorted(found, key=lambda one: one.value or 0.0, reverse=info.higher_is_better)
    return contests


def _checks(manifest: Manifest, scores: Scores, method: str) -> dict[str, bool]:
    """Whether the method passes, by the title of each check that it took."""
    passed = {}
    for metric, info in manifest.metrics.items():
        if info.kind != "check" or info.threshold is None:
            continue
        value = scores.average(method, metric)
        if value is not None:
            beyond = value - info.threshold
            passed[info.title] = beyond >= 0 if info.higher_is_better else beyond <= 0
    return passed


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
            f"from {counted(best.margin.groups, 'group')}, and an interval needs {MIN_GROUPS} "
            "independent groups, such as subjects or articles.",
            leader,
        ]
        behind = ", ".join(one.method for one in headline if (one.margin.value or 0.0) <= 0)
        return sentences + ([f"Not ahead of the control so far: {behind}."] if behind else [])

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


def _verdict_table(
    manifest: Manifest, scores: Scores, contests: list[Contest], checks: dict[str, dict[str, bool]]
) -> Table:
    costs = {metric: info.title for metric, info in manifest.metrics.items() if info.kind == "cost"}
    rows: list[list[Cell]] = []
    for contest in contests:
        results = checks[contest.method].values()
        rows.append(
            [
                *_contest_cells(manifest, contest),
                f"{sum(results)} of {len(results)}" if results else None,
                scores.seconds.get(contest.method),
                *(scores.average(contest.method, metric) for metric in costs),
            ]
        )
    caption = (
        "Each method against the best control. The margin is paired sample by sample and positive "
        "where the method is ahead. Costs are per sample."
    )
    columns = [*CONTEST_COLUMNS, "Checks passed", "Seconds", *costs.values()]
    return Table(
        "verdict",
        caption,
        columns,
        rows,
        in_terminal=True,
        shareable=True,
        words=["Verdict", "Checks passed"],
    ).without_empty_columns()


def _margins_table(manifest: Manifest, contests: list[Contest]) -> Table:
    rows = [[*_contest_cells(manifest, one), one.control, one.margin.n] for one in contests]
    columns = [*CONTEST_COLUMNS, "Control", "Samples"]
    caption = "The same comparison on every score."
    return Table(
        "margins", caption, columns, rows, folded=True, shareable=True, words=["Verdict"]
    ).without_empty_columns()


def _contest_cells(manifest: Manifest, contest: Contest) -> list[Cell]:
    title = manifest.metrics[contest.metric].title
    return [contest.method, contest.outcome, title, contest.value, *contest.margin[:3]]
