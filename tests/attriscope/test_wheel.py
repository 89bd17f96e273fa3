"""Installed in any way, Attriscope has one name, is whole, and works beside a user's project."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from attriscope import Run

ROOT = Path(__file__).parents[2]
FOLDERS = ["callbacks", "datamodules", "lightning_modules", "xai"]
SHIPPED = ["attriscope", "configs", *FOLDERS]
BESIDE = ["pyproject.toml", "hatch_build.py", "README.md", "LICENSE", "train.py", "evaluate.py"]

IN_A_PROJECT = f"""
import importlib, sys
for project in sys.argv[1:]:
    for name in [*sys.modules]:
        if name.partition(".")[0] in {[*SHIPPED]}:
            del sys.modules[name]
    sys.path[0] = project
    import attriscope.cli, attriscope.metrics
    assert attriscope.__file__.startswith(sys.prefix)
    for name in attriscope.__all__:
        getattr(attriscope, name)
    for folder in {FOLDERS}:
        assert importlib.import_module(folder + ".mine").OWNER == project
flags = ["--ckpt=demo", "--config=planted", "--limit=1", "--methods=centre", "--out=run"]
sys.exit(attriscope.cli.main(["evaluate", *flags, "--wandb.mode=disabled"]))
"""


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """As Git makes it where there are no symbolic links: each is a file that holds its target."""
    folder = tmp_path_factory.mktemp("checkout")
    for name in SHIPPED:
        ignored = shutil.ignore_patterns("__pycache__", *(FOLDERS if name == "attriscope" else []))
        shutil.copytree(ROOT / name, folder / name, ignore=ignored)
    for name in FOLDERS:
        (folder / "attriscope" / name).write_text(f"../{name}")
    for name in BESIDE:
        shutil.copy(ROOT / name, folder)
    (folder / "tests").mkdir()
    return folder


def install(source, folder, hook):
    """A new environment with this build in it. The libraries come from the present one."""
    venv.create(folder)
    site = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    build = f"import hatchling.build as b; print(b.{hook}({str(folder)!r}))"
    wheel = subprocess.check_output([sys.executable, "-c", build], cwd=source, text=True).strip()
    shutil.unpack_archive(folder / wheel, site, "zip")
    (site / "00_libraries.pth").write_text(sysconfig.get_path("purelib"))
    return site, Path(sysconfig.get_path("scripts", vars={"base": folder}), "python")


@pytest.fixture(scope="module")
def installed(checkout, tmp_path_factory):
    return install(checkout, tmp_path_factory.mktemp("environment"), "build_wheel")


def files_in(folder):
    found = (path for path in folder.rglob("*") if "__pycache__" not in path.parts)
    return {path.relative_to(folder).as_posix() for path in found if path.is_file()}


def test_a_wheel_is_whole_with_and_without_links(installed, checkout, tmp_path):
    expected = files_in(checkout / "attriscope") - set(FOLDERS)
    expected |= {f"{name}/{one}" for name in SHIPPED[1:] for one in files_in(ROOT / name)}
    for site, _ in (installed, install(ROOT, tmp_path, "build_wheel")):
        assert files_in(site / "attriscope") == expected
        others = {one.name for one in site.iterdir() if one.suffix not in (".dist-info", ".pth")}
        assert others == {"attriscope"}
    assert max(one.stat().st_size for one in site.glob("attriscope/demo/*.ckpt")) <= 4_000_000


def test_it_works_beside_projects_with_the_same_folders(installed, tmp_path):
    projects = [tmp_path / "packages", tmp_path / "plain"]
    for project in projects:
        for folder in FOLDERS:
            (project / folder).mkdir(parents=True)
            (project / folder / "mine.py").write_text(f"OWNER = {str(project)!r}")
            if project.name == "packages":
                (project / folder / "__init__.py").touch()
    command = [installed[1], "-E", "-c", IN_A_PROJECT, *projects]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    said = [line for line in done.stderr.splitlines() if "libpng warning" not in line]
    assert (done.returncode, said) == (0, [])
    assert Run(tmp_path / "run").records()["metric"].eq("hr_pred").sum() == 1


@pytest.mark.parametrize("links", [True, False])
def test_an_editable_install_shows_one_name(checkout, tmp_path, links):
    source = ROOT if links else checkout
    _, python = install(source, tmp_path / "environment", "build_editable")
    script = (
        "import attriscope.xai.seeds as seeds, importlib.util as u; print(seeds.__file__);"
        f"print([n for n in {[*SHIPPED[1:], 'train', 'evaluate']} if u.find_spec(n)])"
    )
    file, leaked = subprocess.check_output([python, "-I", "-c", script], text=True).splitlines()
    assert (Path(file).resolve(), leaked) == ((source / "xai/seeds.py").resolve(), "[]")
