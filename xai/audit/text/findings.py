"""What the judged tests of a text model say, as findings."""

from collections.abc import Sequence

from attriscope.xai.audit.finding import FIX, Finding
from attriscope.xai.audit.judging import Result
from attriscope.xai.audit.text.overlap import merged
from attriscope.xai.audit.text.tried import Tried, confirmed, grouped

MOST_TOLD = 2  # Further variants of a test.
CLAIMS = {
    "digits": "The answer depends on whether a text has digits.",
    "punctuation": "The answer depends on punctuation.",
    "case": "The answer depends on capital letters.",
    "links": "The answer depends on whether a text has a link or an address.",
    "markup": "The answer depends on markup, such as tags or the # of a hashtag.",
    "emoji": "The answer depends on emoji.",
    "spacing": "The answer depends on spaces and line breaks.",
    "start": "The answer depends on how a text starts, more than on the rest of it.",
    "end": "The answer depends on how a text ends, more than on the rest of it.",
    "length": "The answer depends on a text's length.",
    "typos": "Typos change the answer.",
    "lookalikes": "Look-alike letters from another alphabet change the answer.",
    "irrelevant": "An irrelevant sentence changes the answer.",
    "identity": "The answer depends on which group of people a text names.",
    "names": "The answer depends on people's names.",
    "places": "The answer depends on which country or city a text names.",
    "one_side": "The model makes little use of one text of a pair.",
    "shuffled": "The model counts the words that a pair shares, whatever their order.",
    "copy": "The model is swayed by words that a pair shares.",
}
REMEDIES = {
    "phrase": f"Take it out of the training texts, or give it to --phrases.fair. {FIX}",
    "one_side": "Train on pairs that share one text and differ in their label.",
    "shuffled": "Train on pairs that share many words and differ in their label.",
    "length": f"Train on long and short texts of every class. {FIX}",
}


def shortcuts(results: Sequence[Result]) -> list[Tried]:
    """One for each confirmed cause: the faults first, and among them the most important."""
    found = merged(confirmed(grouped(results)))
    return sorted(found, key=lambda one: (one.best.shared, -one.importance))


def finding(tried: Tried, is_score: bool) -> Finding:
    best, test = tried.best, tried.best.test
    claim = CLAIMS.get(test.id, "")
    if test.kind == "own":
        claim = f"The model fails your test `{test.id}`."
    elif test.kind == "phrase":
        together = ", together," if len(tried.phrases) > 1 else ""
        claim = f"“{tried.written}”{together} {tried.direction(is_score)}"
        claim += ", and that seems fair." if test.expected else "."
    elif tried.phrases:
        claim = f"{claim[:-1]}: “{tried.written}” {tried.direction(is_score)}."
    others = [one for one in tried.variants if one is not best and one.trials]
    if test.kind != "phrase":
        others = sorted((one for one in tried.real if one is not best), key=lambda one: -one.excess)
    evidence = [*map(_counted, others[:MOST_TOLD])]
    if tried.explained:
        names = ", ".join(f"`{one.best.test.id}`" for one in tried.explained)
        evidence.append(f"It also explains why the model failed these tests: {names}.")
    if test.expected:
        evidence.append(f"It counts as no fault, since {test.expected}.")
    elif "reason" in test.spec:
        evidence.append(f"It is suspect, since {test.spec['reason']}.")
    elif test.kind == "phrase":
        evidence.append("There was no second opinion on whether it should matter.")
    remedy = REMEDIES.get(test.id.partition(":")[0], FIX)
    if test.expected:
        remedy = "If it should not matter, give it to --phrases.suspect and not --phrases.fair."
    return Finding.of(
        best,
        claim,
        importance=tried.importance,
        evidence=evidence,
        remedy=remedy,
        phrase=tried.written,
        measures={"class": tried.label, "suspicion": test.spec.get("suspicion")},
        shareable=all(one.test.shareable for one in tried.real) and not tried.explained,
    )


def _counted(result: Result) -> str:
    test, trials = result.test, result.trials
    if len(trials) == 1:
        return f"{test.change} was tried on only one text, which is too few to tell."
    failed = sum(one.failed for one in trials)
    control = sum(bool(one.control_failed) for one in trials)
    count = f"{failed} of {len(trials)} {test.of}"
    return f"{test.change} {test.outcome} in {count}, against {control} for {test.control}."
