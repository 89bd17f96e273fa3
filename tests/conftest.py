import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.rendering import rendering

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session", autouse=True)
def private_environment(tmp_path_factory):
    """No test reaches W&B or the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WANDB_MODE", "offline")
        patch.setenv("ATTRISCOPE_SECOND_OPINION", "false")
        patch.setenv("ATTRISCOPE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def unrendered():
    with rendering(False):
        yield


@pytest.fixture(autouse=True)
def rendered_where_marked(request, unrendered):
    with rendering(request.node.get_closest_marker("rendered") is not None):
        yield


@pytest.fixture(scope="session")
def shared():
    """Third-party data that is kept beside the checkout, not in it."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("needs the third-party data in ../shared")
    return folder


@pytest.fixture(scope="session")
def command():
    """Run `train` or `evaluate` in this process, which saves the imports; give the status."""
    from attriscope.cli import main

    return lambda *arguments: main([str(argument) for argument in arguments])


@pytest.fixture(scope="session")
def script():
    """Run `train.py` or `evaluate.py` as a user does."""

    def run(name, *arguments, cwd=None, **environment):
        return subprocess.run(
            [sys.executable, str(ROOT / name), *map(str, arguments)],
            capture_output=True,
            text=True,
            cwd=cwd,
            env={**os.environ, **environment},
            timeout=900,
        )

    return run
