"""What a column of labels means: one class a text, several labels, or a number."""

import re
import unicodedata
from collections import Counter
from typing import Any, NamedTuple

from attriscope.datamodules.text.examples import ReadContext, as_number
from attriscope.datamodules.text.marks import as_list, as_literal
from attriscope.errors import InputError
from attriscope.settings.text_data import LabelKind

MISSING = re.compile(r"(?i)#?n/?a|<na>|n\.a\.|nan|null|\\n|[-–—?.]|--|#[a-z/0]+[!?]|(?-i:None)")
SEPARATORS = "|;,\n#"
LABEL_KEYS = ("choices", "labels", "label", "name", "class", "rating", "value")
MOST_GRADES = 10  # Half stars are still classes.


class Labelling(NamedTuple):
    kind: LabelKind
    single: dict[str, str]  # From each label as it was written. A missing one is in neither.
    several: dict[str, list[str]]
    notes: list[str]


def class_name(label: str) -> str:
    """One spelling for what differs only by the program that saved it."""
    label = unicodedata.normalize("NFC", label.strip())
    is_float = re.fullmatch(r"-?\d+(\.0+|(\.\d+)?[eE][-+]\d\d)", label)
    return f"{float(label):.0f}" if is_float and float(label).is_integer() else label


def interpret_labels(written: Counter[str], source: str, context: ReadContext) -> Labelling:
    """Judged on the whole column. Whatever is not one plain class a text gets a note."""
    wanted, missing = context.settings.label_kind, _missing(written, context)
    cells = [cell for cell in written if cell and cell not in missing]
    notes = []
    if missing:
        spelled, count = ", ".join(map(repr, missing)), sum(written[cell] for cell in missing)
        notes.append(
            f"{count:,} texts with the label {spelled} are taken as unlabelled. "
            'To keep that as a class, give --corpus.missing_labels "[]".'
        )
    if any(map(_rejected, cells)):
        return _with_rejections(cells, context, notes)
    names = {cell: class_name(cell) for cell in cells}
    if not cells or (wanted == "auto" and context.declared_classes.issuperset(cells)):
        return Labelling("class", names, {}, notes)

    if wanted == "number" or (wanted == "auto" and _are_scores(cells, written)):
        if wanted == "auto":
            notes.append("The labels are taken as numbers. For classes: --corpus.label_kind class.")
        return Labelling("number", {cell: _number(cell, source) for cell in cells}, {}, notes)

    if (lists := _listed(cells, source)) is not None:
        if wanted != "multi" and all(len(one) == 1 for one in lists.values()):
            return Labelling("class", {cell: one[0] for cell, one in lists.items()}, {}, notes)
        if wanted != "class":
            return Labelling("multi", {}, lists, [*notes, "A text may have several labels."])

    mark = next((mark for mark in SEPARATORS if any(mark in cell for cell in cells)), "")
    parts = {cell: _names(_bare(cell).split(mark) if mark else [cell]) for cell in cells}
    alone = {one[0] for one in parts.values() if len(one) == 1}
    joined = [cell for cell in cells if len(parts[cell]) > 1]
    # 4,5 beside 4 and 5 may be four and a half.
    decimal = all(re.fullmatch(r"-?\d+(,\d+)?", cell) for cell in cells)
    # In FOOD#PRICE each part has its place, and among several labels it moves.
    places = {one for cell in joined for one in enumerate(map(str.strip, cell.split(mark)))}
    moves = len(places) > len({name for _, name in places})
    evident = not decimal and (moves or any(alone.issuperset(parts[cell]) for cell in joined))
    if wanted == "multi" or (wanted == "auto" and evident):
        note = "A text may have several labels, and an empty cell means that none applies."
        if wanted == "auto":
            note += f" If {joined[0]!r} is one class, give --corpus.label_kind class."
        return Labelling("multi", {}, parts | {"": []}, [*notes, note])
    if wanted == "auto" and joined:
        notes.append(
            f"{joined[0]!r} is taken as one class. If it is several labels, give "
            f"--corpus.label_kind multi{'; if a number, number' if decimal else ''}."
        )
    return Labelling("class", names, {}, notes)


def _missing(written: Counter[str], context: ReadContext) -> list[str]:
    if (given := context.settings.missing_labels) is not None:
        return [cell for cell in written if cell and cell in given]
    found = [cell for cell in written if MISSING.fullmatch(cell)]
    classes = set(written) - set(found)
    # Beside Mild and Severe, None is a class; and so is - beside +.
    kept = {"None"} if any(name[:1].isupper() for name in classes - {"True", "False"}) else set()
    kept |= {"-", "--"} if "+" in classes else set()
    kept |= {"?", "."} if "!" in classes else set()
    return [cell for cell in found if cell not in kept | context.declared_classes]


def _are_scores(cells: list[str], written: Counter[str]) -> bool:
    """Fractions, and more of them than grades. Where few have a comma, 4,7 may be two labels."""
    texts = sum(written[cell] for cell in cells)
    has_commas = 4 * sum(written[cell] for cell in cells if "," in cell) > 3 * texts
    numbers = [as_number(cell.replace(",", ".") if has_commas else cell) for cell in cells]
    if None in numbers or not any(number and number % 1 for number in numbers):
        return False
    return len(cells) > min(MOST_GRADES, texts / 2)


def _number(cell: str, source: str) -> str:
    if as_number(number := cell.replace(",", ".").replace("−", "-")) is None:
        cause = f"the label {cell[:40]!r} is no number"
        raise InputError(source, cause, "Correct it, or name it in --corpus.missing_labels")
    return number


def _rejected(cell: str) -> str:
    value = as_literal(cell)
    return class_name(str(value.get("rejected", ""))) if isinstance(value, dict) else ""


def _with_rejections(cells: list[str], context: ReadContext, notes: list[str]) -> Labelling:
    """That a label was rejected names the true one only where there are two."""
    proposed = {_rejected(cell) or class_name(cell) for cell in cells}
    spelled = {name.casefold(): name for name in (*context.declared_classes, *proposed)}
    is_models = bool(context.declared_classes) and len(spelled) == len(context.declared_classes)
    classes = set(spelled.values()) if is_models else proposed
    classes = classes | {f"not {min(classes)}"} if len(classes) == 1 else classes
    names = {cell: class_name(cell) for cell in cells if not _rejected(cell)}
    if len(classes) == 2:
        names |= {cell: min(classes - {one}) for cell in cells if (one := _rejected(cell))}
    outcome = "have the other class" if len(classes) == 2 else "are unlabelled"
    return Labelling("class", names, {}, [*notes, f"Texts whose label was rejected {outcome}."])


def _chosen(value: Any, source: str) -> list[Any]:
    """The classes in what annotation tools write: lists, {"choices": …}, or a score for each."""
    if isinstance(value, dict) and "start" not in value:
        if key := next((key for key in LABEL_KEYS if key in value), None):
            return _chosen(value[key], source)
        scores = {name: score for name, score in value.items() if score is not None}
        if all(isinstance(one, int | float) and 0 <= one <= 1 for one in scores.values()):
            top = max(scores.values(), default=0)
            shares = abs(sum(scores.values()) - 1) < 0.01  # Of one class, and not each alone.
            return [name for name, one in scores.items() if one >= (top if shares else 0.5)]
    elif isinstance(value, list | tuple):
        if not any(isinstance(one, list | tuple) for one in value):
            return [name for one in value for name in _chosen(one, source)]
    elif not isinstance(value, dict):
        return [value]
    cause = "its labels are spans or other records, and not classes"
    raise InputError(source, cause, 'Give --corpus.label_column: another, or "" for none')


def _listed(cells: list[str], source: str) -> dict[str, list[str]] | None:
    lists = {
        cell: _chosen(value if isinstance(value, dict) else as_list(value), source)
        for cell in cells
        if isinstance(value := as_literal(cell), dict | list | tuple | set)
    }
    if not lists or any(cell not in lists and cell[0] in "[({" for cell in cells):
        return None
    flags = [items for items in lists.values() if all(item in (0, 1) for item in items)]
    if len(flags) == len(cells) and len({len(items) for items in flags}) == 1 < len(flags[0]):
        lists = {cell: [i for i, on in enumerate(items) if on] for cell, items in lists.items()}
    return {cell: _names(lists.get(cell, [cell])) for cell in cells}


def _bare(cell: str) -> str:
    """Databases and Spark write a list with no quotation marks, as {a,b} or [a, b]."""
    return cell[1:-1] if cell[0] + cell[-1] in ("[]", "{}") else cell


def _names(items: list) -> list[str]:
    return sorted({class_name(str(item)) for item in items if item is not None} - {""})
