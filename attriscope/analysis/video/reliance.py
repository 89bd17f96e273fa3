"""What a pulse model relies on: findings from the shares of its cues and regions."""

import numpy as np

from attriscope.analysis.formatting import counted, listed
from attriscope.analysis.video.clips import Clips
from attriscope.xai.audit.finding import Finding
from attriscope.xai.audit.video.catalogue import STEADY, region_words

CUES = {"colour": "changes of colour", "brightness": "changes of brightness", "motion": "motion"}
OFF_THE_SKIN = ("hair", "clothes", "background")
NOTABLE = 0.2  # A share of the timing that deserves a word.
LEAST_TOTAL = 0.3  # Shares that sum to less name no winner.
UNCONFIRMED = "This is from the gradient alone: --config audit tests it by changing the video."


def regions_by_share(clips: Clips) -> list[str]:
    keys = [method for method, metric in clips.scores.columns if metric == "share_per_area"]
    keys.sort(key=lambda key: -(clips.scores.average(key, "share") or 0.0))
    return [key.removeprefix("region/") for key in keys]


def reliance_findings(clips: Clips) -> list[Finding]:
    if clips.audit and clips.audit.failed_checks():
        return []
    return [*_cue_findings(clips), *_region_findings(clips)]


def _cue_findings(clips: Clips) -> list[Finding]:
    """Where the shares were measured too, the measurement decides."""
    scores = clips.scores
    source = "cue_test" if scores.has("cue_test", "colour") else "cue"
    if not scores.has(source, "colour"):
        return []
    shares = {cue: scores.average(source, cue) or 0.0 for cue in CUES}
    if (total := sum(shares.values())) < LEAST_TOTAL:
        return [_unexplained(total, "cue")]
    first, *rest = sorted(shares, key=lambda cue: -shares[cue])
    also = [CUES[cue] for cue in rest if shares[cue] >= NOTABLE]
    claim = f"The model reads the pulse mostly from {CUES[first]}"
    if shares[first] < 0.5 * total:
        claim = f"The model reads the pulse from {listed([CUES[first], *also])}"
    elif also:
        claim += f", and partly from {listed(also)}"
    said = listed([f"{cue} {shares[cue]:.2f}" for cue in (first, *rest)])
    count = counted(scores.estimate(source, first).n, "clip")
    is_measured = source == "cue_test" or _is_measured(clips, "cue")
    evidence = [
        f"Each kind of change in {count} was delayed by one frame, to see how far the model's "
        f"waveform follows it, in frames: {said}.",
        *_incomplete(total),
        *([] if is_measured else [UNCONFIRMED]),
    ]
    finding = Finding(
        claim=f"{claim}.",
        kind="cue",
        importance=min(1.0, shares[first]),
        level="confirmed" if is_measured else "observed",
        evidence=evidence,
        remedy=STEADY if first == "motion" else "",
        samples=_highest_first(clips, scores.values(source, first)),
        measures={"share": shares[first]},
        shareable=True,
    )
    return [finding]


def _region_findings(clips: Clips) -> list[Finding]:
    names = regions_by_share(clips)
    share = {name: clips.scores.average(f"region/{name}", "share") or 0.0 for name in names}
    if (total := sum(share.values())) < LEAST_TOTAL:
        return [_unexplained(total, "region")] if names else []
    reached = np.cumsum(list(share.values())) >= 0.5 * total
    top = names[: min(3, int(reached.argmax()) + 1)]
    findings = []
    for name in OFF_THE_SKIN:
        if share.get(name, 0.0) >= NOTABLE:
            claim = f"The model takes {share[name]:.0%} of its signal from the {name}, off the skin"
            findings.append(_region_finding(clips, claim, [name], total))
            findings[-1].harm = "weakness" if findings[-1].level == "confirmed" else "description"
            findings[-1].remedy = "Crop closer to the face, or mask all but the skin."
    if not findings or not set(top) <= set(OFF_THE_SKIN):
        where = listed([f"the {region_words(name)}" for name in top])
        findings.append(_region_finding(clips, f"The model reads {where} most", top, total))
    return findings


def _region_finding(clips: Clips, claim: str, names: list[str], total: float) -> Finding:
    scores, keys, first = clips.scores, [f"region/{one}" for one in names], region_words(names[0])
    share, area = (
        sum(scores.average(key, one) or 0.0 for key in keys) for one in ("share", "area")
    )
    count = scores.estimate(keys[0], "share").n
    finding = Finding(
        claim="",
        kind="region",
        importance=min(1.0, share),
        samples=_highest_first(clips, scores.values(keys[0], "share")),
        measures={"share": share},
        shareable=True,
    )
    finding.evidence.append(
        f"On {counted(count, 'clip')}, that is {area:.0%} of the picture, and it sets {share:.0%} "
        "of the waveform's timing."
    )
    if tried := scores.estimate(keys[0], "only_keeps_rate").n:
        only, without = (
            int(np.nansum(scores.values(keys[0], f"{test}_keeps_rate")))
            for test in ("only", "without")
        )
        finding.evidence.append(
            f"With the {first} frozen, the rate holds in {without} of {counted(tried, 'clip')}; "
            f"with all else frozen, in {only}."
        )
        if without >= 0.8 * tried:
            claim += f", but finds the same rate without the {first}"
        elif without <= tried / 2:
            finding.level = "confirmed"
        trials = [one.trials for one in clips.tests if one.test.id == f"region:{names[0]}"]
        shown = [one for some in trials for one in some if one.failed == (without < 0.8 * tried)]
        finding.example = shown[0].example if shown else None
    elif _is_measured(clips, keys[0]):
        finding.evidence.append("It was measured by making each region a frame late.")
    else:
        finding.evidence.append(UNCONFIRMED)
    notes = {note: n for (method, note), n in scores.remarks.items() if method == keys[0]}
    if guessed := sum(n for note, n in notes.items() if "no face" in note):
        finding.evidence.append(f"In {guessed} clips no face was found, so regions are guessed.")
        if guessed > count / 2:
            claim = f"If the face is in the middle of the crop, t{claim[1:]}"
    finding.claim = f"{claim}."
    finding.evidence += _incomplete(total)
    return finding


def _is_measured(clips: Clips, method: str) -> bool:
    return any(name == method and "no gradient" in note for name, note in clips.scores.remarks)


def _unexplained(total: float, kind: str) -> Finding:
    return Finding(
        claim=f"Timing cannot tell which {kind} the model reads.",
        kind=kind,
        evidence=[f"The shares sum to {total:.2f} and not to 1, so they miss most of its signal."],
        shareable=True,
    )


def _incomplete(total: float) -> list[str]:
    is_far = abs(total - 1) > 0.3
    return [f"All shares sum to {total:.2f} and not to 1, so take them as rough."] if is_far else []


def _highest_first(clips: Clips, values: np.ndarray) -> list[str]:
    return [
        clips.results[i].id for i in np.argsort(-values, kind="stable") if np.isfinite(values[i])
    ]
