"""Tables for a paper. They need only `booktabs`, and fit the page of a plain `article`.

Sentences are wrapped. A table that is still too wide or too long goes on in further floats.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import accumulate, groupby
from math import ceil
from pathlib import Path
from typing import NamedTuple

from pylatexenc.latexencode import UnicodeToLatexEncoder

from attriscope.analysis.formatting import printable
from attriscope.files import write_text
from attriscope.report.blocks import Table
from attriscope.report.formatting import typeset

# In points: the page of a 10 pt article, and `\footnotesize` on it.
PAGE_WIDTH, PAGE_HEIGHT, EM, LINE, CAPTION_LINE = 344, 500, 8.5, 9.5, 12
GAP = 8  # Between columns.
NARROWEST_PROSE, WIDEST_KEY = 90, 150  # A column of sentences, and those that each part repeats.
LONGEST_CELL, LONGEST_WORD = 700, 16  # Characters. A title's longer word is broken.
SENTENCE, MOST_PROSE = 60, 4000  # Characters. Rows of sentences stop after about two pages.
# In ems, no less than Computer Modern's. Any other letter counts as one.
WIDTHS = {
    **dict.fromkeys("ABCDEFGHIJKLNOPQRSTUVXYZw&+=<>≤@", 0.79),
    **dict.fromkeys("bdhnpuqkvxy", 0.56),
    **dict.fromkeys("0123456789acegoz/?$*–_{}", 0.51),
    **dict.fromkeys(" frst()-", 0.4),
    **dict.fromkeys("ijl.,:;!'[]", 0.31),
    "W": 1.03,
}
# Beyond ASCII, what pdfLaTeX prints without a package: these, and letters under these accents.
SYMBOLS = "–—‘’“”…×±°·−≤≥≈←→↑↓ßæÆœŒøØłŁ¿¡£§αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
ENCODER = UnicodeToLatexEncoder(unknown_char_warning=False)
PLAIN = {"|": r"\textbar{}", "−": "$-$", "-": "-", "≤": r"$\le$", "≥": r"$\ge$"}


class Column(NamedTuple):
    title: str
    cells: list[str]
    is_number: bool

    @property
    def widest(self) -> float:
        """With its title on several lines, if need be."""
        return max(map(_width, [*self.cells, *_words(self.title)]), default=0)

    @property
    def narrowest(self) -> float:
        wrapped = PAGE_WIDTH / 2 if self.is_number else NARROWEST_PROSE
        return min(self.widest, max([wrapped, *map(_width, _words(self.title))]))


def write_latex(path: Path, table: Table, source: str = "") -> None:
    write_text(path, latex(table, source))


def latex(table: Table, source: str = "") -> str:
    """`source` says which model and data it is of, so that its caption can stand alone."""
    if table.in_paper:
        table = table.keeping([*map(table.columns.index, table.in_paper)])
    titles, numeric, rows = typeset(table)
    prose = accumulate(sum(len(one) for one, _ in row if len(one) > SENTENCE) for row in rows)
    rows = rows[: 1 + sum(total < MOST_PROSE for total in prose)]
    caption = [table.caption]
    if len(table.rows) > len(rows):
        caption.append(f"The first {len(rows)} of {len(table.rows):,} rows.")
    if any(bounds for row in rows for _, bounds in row):
        caption.append("Brackets hold 95% intervals.")
    cells = [[f"{one} [{', '.join(ends)}]" if ends else one for one, ends in row] for row in rows]
    columns = [
        Column(printable(title, 80), [_cell(row[place], is_number) for row in cells], is_number)
        for place, (title, is_number) in enumerate(zip(titles, numeric, strict=True))
    ]
    words = " ".join([*caption, source]).strip()
    height = PAGE_HEIGHT - CAPTION_LINE * _lines(words, 0.8 * PAGE_WIDTH)
    label = re.sub(r"[^A-Za-z0-9_]", "-", table.name)
    floats = _floats([one for part in _parts(columns) for one in _tabulars(part, height)], height)
    heads = [rf"\caption{{{_breakable(words)}}}\label{{tab:{label}}}"]
    heads += [r"\tablename~\thetable, continued.\par"] * (len(floats) - 1)
    settings = rf"\smallskip\footnotesize\setlength{{\tabcolsep}}{{{GAP // 2}pt}}"
    written = [
        "\n".join(
            [r"\begin{table}[htbp]", r"\centering\sloppy", head, settings, body, "\\end{table}\n"]
        )
        for head, body in zip(heads, floats, strict=True)
    ]
    return "\\clearpage\n".join(written)  # Or LaTeX runs out of room for waiting floats.


def _cell(text: str, is_number: bool) -> str:
    text = printable(text, LONGEST_CELL)
    return re.sub(r"(?<!\w)-(?=\d)", "\N{MINUS SIGN}", text) if is_number else text


def _parts(columns: list[Column]) -> list[list[Column]]:
    """As many columns as fit side by side. Each part begins with those that name the rows."""
    if _least_width(columns) <= PAGE_WIDTH:
        return [columns]
    count = len(columns[0].cells)
    key, rest = [Column("Row", [str(row + 1) for row in range(count)], True)], columns
    for size in (3, 2, 1):
        is_unique = len({*zip(*(one.cells for one in columns[:size]), strict=True)}) == count
        if is_unique and sum(one.widest + GAP for one in columns[:size]) <= WIDEST_KEY:
            key, rest = columns[:size], columns[size:]
    parts = [key]
    for column in rest:
        if _least_width([*parts[-1], column]) > PAGE_WIDTH:
            parts.append(key)
        parts[-1] = [*parts[-1], column]
    return parts


def _least_width(columns: list[Column]) -> float:
    return sum(one.narrowest + GAP for one in columns)


def _widths(columns: list[Column]) -> list[float]:
    """The room that is left goes to the wrapped columns, and most of it to the longest."""
    widths, spare = [one.narrowest for one in columns], PAGE_WIDTH - _least_width(columns)
    wanted = {place: one.widest - one.narrowest for place, one in enumerate(columns)}
    for place in sorted(wanted, key=wanted.__getitem__):
        more = wanted.pop(place)
        share = more**0.5 / (sum(one**0.5 for one in [more, *wanted.values()]) or 1)
        given = min(more, share * spare)
        widths[place], spare = widths[place] + given, spare - given
    return widths


def _tabulars(columns: list[Column], most: float) -> Iterator[tuple[str, float]]:
    """Each with its height, which is at most `most`."""
    widths = _widths(columns)
    wrapped = [width < one.widest - 0.01 for one, width in zip(columns, widths, strict=True)]
    kinds = [
        f"p{{{width:.1f}pt}}" if is_wrapped else "r" if one.is_number else "l"
        for one, width, is_wrapped in zip(columns, widths, wrapped, strict=True)
    ]
    is_roomy = sum(max(one.widest, _width(one.title)) + GAP for one in columns) <= PAGE_WIDTH
    titles = [
        _broken(one.title, PAGE_WIDTH if is_roomy else width)
        for one, width in zip(columns, widths, strict=True)
    ]
    heading = [_stacked(lines, kind[0]) for lines, kind in zip(titles, kinds, strict=True)]
    top = [
        rf"\begin{{tabular}}{{{''.join(kinds) or 'l'}}}",
        r"\toprule",
        _row(heading),
        r"\midrule",
    ]
    bottom = [r"\bottomrule", r"\end{tabular}"]
    empty = LINE * (2.5 + max(map(len, titles), default=1))
    lines, height = top, empty
    for cells in zip(*(one.cells for one in columns), strict=True):
        taller = LINE * (max(map(_lines, cells, widths)) + any(wrapped) / 2)
        if height + taller > most and lines is not top:
            yield "\n".join(lines + bottom), height
            lines, height = top, empty
        row = [
            rf"\raggedright {_breakable(cell)}" if is_wrapped else _text(cell)
            for cell, is_wrapped in zip(cells, wrapped, strict=True)
        ]
        space = [r"\addlinespace[3pt]"] if any(wrapped) and lines is not top else []
        lines, height = [*lines, *space, _row(row)], height + taller
    yield "\n".join(lines + bottom), height


def _floats(tabulars: list[tuple[str, float]], most: float) -> list[str]:
    """Short tabulars stand below one another."""
    floats, room = [], 0.0
    for tabular, height in tabulars:
        if height > room:
            floats.append(tabular)
            room = most - height
        else:
            floats[-1] += f"\n\\par\\medskip\n{tabular}"
            room -= height
    return floats


def _width(text: str) -> float:
    return EM * sum(WIDTHS.get(one, 1.0) for one in text)


def _lines(text: str, width: float) -> int:
    """No fewer than it takes, ragged as they are."""
    whole = _width(text)
    return 1 if whole <= width + 0.01 else ceil(whole / max(width - 3 * EM, EM))


def _words(title: str) -> list[str]:
    return re.findall(rf"[^\s_]{{1,{LONGEST_WORD}}}[\s_]*", title)


def _broken(title: str, width: float) -> list[str]:
    lines = [""]
    for word in _words(title):
        if lines[-1] and _width((lines[-1] + word).rstrip()) > width:
            lines.append("")
        lines[-1] += word
    return [line.strip() for line in lines]


def _stacked(lines: list[str], kind: str) -> str:
    if len(lines) == 1:
        return _text(lines[0])
    stack = r"\\{}".join(map(_text, lines))
    return rf"\begin{{tabular}}[b]{{@{{}}{'r' if kind == 'r' else 'l'}@{{}}}}{stack}\end{{tabular}}"


def _breakable(text: str) -> str:
    """A path or an id has no space to break at."""
    return " ".join(
        _text(word)
        if _width(word) < NARROWEST_PROSE - 1
        else r"\allowbreak{}".join(map(_text, re.findall(r".[a-z0-9]{0,8}", word)))
        for word in text.split(" ")
    )


def _row(cells: list[str]) -> str:
    # `\raggedright` takes `\\` for its own.
    end = r"\tabularnewline" if cells and cells[-1].startswith(r"\raggedright") else r"\\"
    line = f"{' & '.join(cells)} {end}"
    return f"{{}}{line}" if line.lstrip()[0] in "[*(" else line  # Or it is read as an option.


@cache
def _encoded(character: str) -> str:
    return PLAIN.get(character) or ENCODER.unicode_to_latex(character)


@cache
def _is_printable(character: str) -> bool:
    letter, *accents = list(unicodedata.normalize("NFD", character))
    is_latin = letter.isascii() and len(accents) <= 1 and set(accents) <= set(ACCENTS)
    return character in SYMBOLS or (is_latin and character < "\u0180")


def _text(text: str) -> str:
    """Other scripts are left to XeLaTeX or LuaLaTeX. pdfLaTeX prints a question mark for each."""
    pieces: list[str] = []
    for is_known, run in groupby(unicodedata.normalize("NFC", printable(text)), _is_printable):
        characters = [*run]
        if is_known:
            pieces += map(_encoded, characters)
        else:
            marks = "?" * len(characters)
            pieces.append(rf"\ifdefined\Umathcode {''.join(characters)}\else {marks}\fi{{}}")
    return "".join(pieces)
