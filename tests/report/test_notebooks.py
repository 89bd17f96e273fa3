"""The example notebooks, run in this process: a kernel would import torch all over again."""

import ast

import nbformat
import pytest
from IPython.core.formatters import DisplayFormatter

from tests.conftest import ROOT


@pytest.fixture
def run_notebook(tmp_path, monkeypatch):
    """Give the notebook's variables, and the HTML that each of its cells displays."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WANDB_MODE", "disabled")

    def run(name):
        notebook = nbformat.read(ROOT / "docs" / "examples" / f"{name}.ipynb", as_version=4)
        nbformat.validate(notebook)
        names, shown = {}, []
        for cell in (one for one in notebook.cells if one.cell_type == "code"):
            tree = ast.parse(cell.source)
            last = tree.body.pop() if isinstance(tree.body[-1], ast.Expr) else None
            exec(ast.unparse(tree), names)
            if last:
                shown.append(DisplayFormatter().format(eval(ast.unparse(last), names))[0])
        return names, [one["text/html"] for one in shown]

    return run


def test_the_video_notebook_shows_findings_and_maps(run_notebook):
    names, (run, clips, maps, scores) = run_notebook("video")
    assert "The model reads the pulse mostly from" in run
    assert names["clips"]["sample"][0] in clips
    assert maps.count('<img src="data:image/jpeg') == len(names["found"])
    upper, _ = names["found"]["timing_share"].map.reshape(2, -1).sum(axis=1)
    assert upper > 0.95
    assert names["found"].to_dataframe().loc["timing_share", "forecast"] > 0.9
    assert "centre" in scores


def test_the_text_notebook_shows_the_shortcut(run_notebook):
    names, (run, errors, explanation, segments) = run_notebook("text")
    assert "mobile app" in names["run"].findings()["phrase"][0]
    assert "predicted_label" in errors
    for shown in (run, explanation, segments):
        assert "mobile app" in shown
    assert names["explanation"].to_dataframe()["text"].tolist() == [
        one.text for one in names["explanation"].segments
    ]
