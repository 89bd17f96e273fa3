"""The wheel holds what a user needs and nothing else, and works away from the checkout."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from attriscope import Run

ROOT = Path(__file__).parents[2]
PACKAGES = {"attriscope", "callbacks", "datamodules", "lightning_modules", "xai"}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", folder, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    return zipfile.ZipFile(next(folder.glob("*.whl")))


def test_contents(wheel):
    names = {name for name in wheel.namelist() if ".dist-info/" not in name}
    sources = {
        path.relative_to(ROOT).as_posix()
        for package in PACKAGES
        for path in (ROOT / package).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    recipes = {
        f"attriscope/{p.relative_to(ROOT).as_posix()}" for p in ROOT.glob("configs/**/*.yaml")
    }
    assert names == sources | recipes
    assert wheel.getinfo("attriscope/demo/demo.ckpt").file_size <= 4_000_000


def test_it_runs_from_elsewhere(wheel, tmp_path):
    wheel.extractall(tmp_path / "site")
    script = (
        "import sys, attriscope.cli, attriscope.settings.recipes, xai;"
        "assert all('site' in one.__file__ for one in (attriscope.settings.recipes, xai));"
        "sys.exit(attriscope.cli.main())"
    )
    flags = ["--ckpt=demo", "--config=planted", "--limit=1", "--methods=centre", "--out=run"]
    done = subprocess.run(
        [sys.executable, "-c", script, "evaluate", *flags, "--wandb.mode=disabled"],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(tmp_path / "site")},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert Run(tmp_path / "run").records()["metric"].eq("hr_pred").sum() == 1
