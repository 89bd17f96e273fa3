import random
import re
import shutil
import subprocess

import pytest

from attriscope.report import latex
from attriscope.report.blocks import Table

ARTICLE = r"\documentclass{article}\usepackage{booktabs}\begin{document}%s\end{document}"
WORDS = [
    *("the", "answer", "MAMMOTH", "“quoted”", "a_b&c%d$e#f{g}~h^i\\j|k<l>", "[x]", "*", "(y)"),
    *(
        "/a/long/path/to/the/folder_of_subject_12/vid.avi",
        "w" * 40,
        "脈拍🙂",
        "שלום",
        "żółć",
        "½«þ€",
    ),
]


def test_a_table_is_rounded_and_escaped_and_has_its_intervals():
    columns = ["Name", "ρ", "Low", "High", "rate", "n", "rate_low", "rate_high"]
    rows = [["[a]_b & 5%", -0.123456, -0.2, 0.05, 12.345, 1200, 10.0, None], ["c", *[None] * 7]]
    lines = latex.latex(Table("t", r"\input{x}", columns, rows), "Model: m.").splitlines()
    caption = r"\caption{{\textbackslash}input\{x\} Brackets hold 95\% intervals. Model: m.}"
    assert caption + r"\label{tab:t}" in lines
    assert r"\begin{tabular}{lrrr}" in lines
    assert r"Name & \ensuremath{\rho} & rate & n \\" in lines
    numbers = r"$-$0.123 [$-$0.200, 0.050] & 12.3 [10.0, {\textendash}] & 1,200"
    assert rf"{{}}[a]\_b \& 5\% & {numbers} \\" in lines


def test_a_table_that_is_split_keeps_every_cell_beside_its_rows_name():
    columns = ["Name", *(f"Score {place}" for place in range(20))]
    rows = [[f"row{row}", *range(100 + 20 * row, 120 + 20 * row)] for row in range(40)]
    written = latex.latex(Table("t", "", columns, rows))
    found = {name: [] for name, *_ in rows}
    for name, cells in re.findall(r"^(row\d+) & (.*) \\\\$", written, re.MULTILINE):
        found[name] += map(int, cells.split(" & "))
    assert [[name, *cells] for name, cells in found.items()] == rows
    assert written.count(r"\caption") == 1 < written.count(r"\begin{table}")


def random_table(seed):
    chooser = random.Random(seed)

    def words(most):
        return " ".join(chooser.choices(WORDS, k=chooser.randint(1, most)))

    makers = [lambda: chooser.gauss() * 10 ** chooser.randint(-5, 6), lambda: words(1)]
    makers += [makers[0], lambda: words(40)]
    kinds = chooser.choices(makers, k=chooser.randint(1, 14))
    rows = [[make() for make in kinds] for _ in range(chooser.choice([0, 1, 5, 70]))]
    return Table(f"t{seed}", words(30), [words(3) for _ in kinds], rows)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex and booktabs")
def test_any_table_compiles_and_fits_a_plain_article(tmp_path):
    letters = [[chr(code)] for code in [*range(32, 0x180), *map(ord, latex.SYMBOLS)]]
    tables = [Table("a", "", ["A"], letters[:250]), Table("b", "", ["B"], letters[250:])]
    written = [latex.latex(one) for one in [*tables, *map(random_table, range(30))]]
    (tmp_path / "paper.tex").write_text(ARTICLE % "\\clearpage\n".join(written), encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-draftmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    log = (tmp_path / "paper.log").read_text(errors="replace")
    assert re.findall(r"^(?:!|Overfull|Missing character|.*too large).*", log, re.MULTILINE) == []
    assert done.returncode == 0
