"""Figures and pages take most of a small run's time, so only their own tests draw them."""

from contextlib import contextmanager
from unittest.mock import patch

from attriscope.report import publish

RENDER = publish.render


@contextmanager
def rendering(wanted=True):
    with patch.object(publish, "render", RENDER if wanted else lambda *_: None):
        yield
