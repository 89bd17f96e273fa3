"""Tables of texts, in a delimited file or a workbook."""

import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from attriscope.datamodules.encoding import TextFile
from attriscope.datamodules.tables import (
    MAX_TITLE_ROWS,
    ONE_COLUMN,
    SAMPLE,
    SEPARATORS,
    Dialect,
    Rows,
    read_cells,
    read_sheets,
    separator_of_header,
)
from attriscope.datamodules.text import examples
from attriscope.datamodules.text.columns import LABEL_NAMES, normalise
from attriscope.datamodules.text.examples import ReadContext, check_count
from attriscope.datamodules.text.header import (
    has_labels,
    known_names,
    named_header,
    named_rows,
    top_rows,
    usual_width,
)
from attriscope.datamodules.text.rows import Row
from attriscope.errors import InputError

NOT_PROSE = re.compile(r'[,;]\S|\S *[\t|]|" "')
OPENS_WITH_QUOTATION = re.compile(r'(?m)(^|\t)"[^"\t\n]+"[^"\t\n]')
LEFT_OPEN = re.compile(r'(?m)(^|\t)"[^"\n]*$')
NAMED_SEPARATORS = {"tab": "\t", "space": " ", "none": ONE_COLUMN}
EVEN = 0.75  # Of a table's rows have the same number of cells.


def read_delimited(file: TextFile, context: ReadContext) -> Iterator[Row]:
    dialect, _ = _dialect(file, context)
    advice = "; or give --corpus.quoting backslash, single or none"
    rows = filter(any, read_cells(file.lines(), dialect, file.path, advice))
    # They are counted first, so that too many are refused before any is copied.
    count = sum(1 for _ in islice(rows, examples.MAX_TEXTS + 2 * MAX_TITLE_ROWS))
    check_count(count - MAX_TITLE_ROWS, file.path)
    yield from named_rows(read_cells(file.lines(), dialect, file.path), str(file.path), context)


def is_table(file: TextFile, context: ReadContext) -> bool:
    """Whether a file whose name does not say so has a header, or a column of labels."""
    if context.settings.separator:
        return True
    lines = list(filter(str.strip, file.read(SAMPLE // 10).split("\n")))
    if len(lines) < 3 or sum(bool(NOT_PROSE.search(line)) for line in lines) <= len(lines) / 2:
        return False
    dialect, rows = _dialect(file, context)
    header = named_header(rows, known_names(context))
    is_plain = has_labels(rows) if header is None else _is_even(rows[header + 1 :])
    return is_plain and dialect.separator != ONE_COLUMN


def read_workbook(path: Path, context: ReadContext) -> Iterator[Row]:
    sheets, known, wanted = read_sheets(path), known_names(context), context.settings.sheet
    tops = {name: top_rows(rows) for name, rows in sheets.items()}
    headed = [name for name, top in tops.items() if named_header(top, known) is not None]
    found = [name for name in sheets if wanted and normalise(name) == normalise(wanted)]
    found = found if wanted else [name for name in headed if len(tops[name]) > 1] or list(sheets)
    if sheets and len(found) != 1:
        cause = f"it has no sheet {wanted!r}" if wanted else "several of its sheets may hold texts"
        raise InputError(path, cause, f"Give --corpus.sheet, one of {', '.join(map(repr, sheets))}")
    if len(sheets) > 1:
        context.notes.append(f"{path}: of its {len(sheets)} sheets, {found[0]!r} was read.")
    return named_rows(sheets[found[0]] if sheets else [], str(path), context)


def _dialect(file: TextFile, context: ReadContext) -> tuple[Dialect, Rows]:
    """With the first rows."""
    settings, known = context.settings, known_names(context)
    sample = file.read(SAMPLE).replace("\0", "")
    given = settings.separator and NAMED_SEPARATORS.get(settings.separator, settings.separator)
    separator = given or separator_of_header(sample, known.union(LABEL_NAMES))
    dialect = Dialect(separator, settings.quoting or _quoting(sample, separator, file.path))
    rows = top_rows(read_cells(io.StringIO(sample), dialect))
    if not given and not _has_columns(rows, known, sample, separator):
        dialect = Dialect(ONE_COLUMN, settings.quoting or _quoting(sample, ONE_COLUMN, file.path))
    return dialect, rows


def _quoting(sample: str, separator: str, path: Path) -> str:
    """As spreadsheets do it, unless the texts show what no spreadsheet writes."""
    mark = re.escape(separator)
    if re.search(rf'\\"[^"\n{mark}]', sample) and not re.search(rf'[^\\\n{mark}]""', sample):
        return "backslash"
    if '"' not in sample and re.search(rf"\A'.*'\n|[\n{mark}]'[^'\n{mark}]*{mark}[^'\n]*'", sample):
        return "single"
    if separator in ("\t", ONE_COLUMN) and OPENS_WITH_QUOTATION.search(sample):
        return "none"  # Many corpora are a row a line, in which a quotation mark is only text.
    tabs = {line.count("\t") for line in sample.split("\n")[:-1] if line}
    if separator == "\t" and len(tabs) == 1 and LEFT_OPEN.search(sample):
        cause = "its quotation marks may be text, or may join whole lines into one row"
        raise InputError(path, cause, "Give --corpus.quoting none, or double to join them")
    return "double"


def _has_columns(rows: Rows, known: set[str], sample: str, separator: str) -> bool:
    """Else it is a text a line. A space follows a comma of prose, which sets no labels apart."""
    if (header := named_header(rows, known)) is not None:
        is_padded = re.search(rf'(?m)^"?{re.escape(rows[header][0])}[" ]*[{SEPARATORS}]', sample)
        return len(rows[header]) > 1 or bool(is_padded)
    is_prose = sample.count(separator) == sample.count(f"{separator} ")
    return usual_width(rows) > 1 and _is_even(rows) and (not is_prose or has_labels(rows))


def _is_even(rows: Rows) -> bool:
    """Titles aside."""
    width = usual_width(rows)
    widths = list(map(len, rows))
    return bool(rows) and widths.count(width) >= EVEN * (len(rows) - min(3, widths.index(width)))
