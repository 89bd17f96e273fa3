"""Nested rows as flat ones: dotted names, chats, and the exports of Label Studio and Prodigy."""

from collections import Counter, defaultdict
from contextlib import suppress
from typing import Any

from attriscope.datamodules.text.columns import ANNOTATED, LABEL_NAMES, REPLY, normalise

MAX_DEPTH = 4
CHATS = ("messages", "conversations", "conversation")
VERDICTS = ("accept", "reject", "ignore")


def flat_row(row: dict[str, Any]) -> dict[str, Any]:
    for adapt in (_chat, _label_studio, _prodigy):
        with suppress(KeyError, TypeError, AttributeError):  # It only has the same names.
            row = adapt(row)
    return _dotted(row, MAX_DEPTH)


def _dotted(row: dict[str, Any], depth: int) -> dict[str, Any]:
    """`data.text`. A label's parts stay together."""
    flat: dict[str, Any] = {}
    for name, value in row.items():
        if isinstance(value, dict) and depth and normalise(str(name)) not in LABEL_NAMES:
            flat |= {f"{name}.{key}": one for key, one in _dotted(value, depth - 1).items()}
        else:
            flat[name] = value
    return flat


def _chat(row: dict[str, Any]) -> dict[str, Any]:
    """The text is all that the user said. The last reply may be its label."""
    if "text" in row or not (name := next((one for one in CHATS if row.get(one)), None)):
        return row
    said: dict[str, list[str]] = defaultdict(list)
    for turn in row[name]:
        content = turn.get("content", turn.get("value"))
        parts = [one.get("text") for one in content] if isinstance(content, list) else [content]
        said[turn.get("role") or turn["from"]] += filter(None, parts)
    replies = said["assistant"] + said["gpt"] + said["model"]
    rest = {key: value for key, value in row.items() if key != name}
    text = "\n\n".join(said["user"] + said["human"])
    return rest | {"text": text, REPLY: replies[-1] if replies else None}


def _label_studio(row: dict[str, Any]) -> dict[str, Any]:
    """A column for each question, with what most annotators chose. A tie is no label."""
    if not isinstance(row.get("data"), dict) or "annotations" not in row:
        return row
    votes: dict[str, Counter] = defaultdict(Counter)
    for annotation in row["annotations"]:
        for result in [] if annotation.get("was_cancelled") else annotation["result"]:
            value = result.get("value") or {}
            if "start" not in value and (chosen := value.get("choices") or value.get("rating")):
                names = sorted(chosen) if isinstance(chosen, list) else [chosen]
                votes[result["from_name"]][tuple(names)] += 1
    row = {name: row[name] for name in ("id", "data") if name in row}
    for question, counts in votes.items():
        (best, most), *others = counts.most_common(2)
        row[ANNOTATED + question] = None if others and others[0][1] == most else list(best)
    return row


def _prodigy(row: dict[str, Any]) -> dict[str, Any]:
    """`label` was only proposed, and `answer` says whether it is true. Choices are in `accept`."""
    if row.get("answer") not in VERDICTS or not ("label" in row or "accept" in row):
        return row
    label = row["accept"] if "accept" in row else row["label"]
    if row["answer"] == "reject" and "accept" not in row:
        label = {"rejected": label}
    elif row["answer"] != "accept":
        label = None
    own = {name for name in row if name.startswith("_")} | {"answer", "accept", "options"}
    return {name: row[name] for name in row if name not in own} | {"label": label}
