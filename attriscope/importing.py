"""A user's own code, named as `package.module:function` or `path/to/file.py:function`.

Only what the user names is imported: never what a checkpoint or a run folder names.
"""

import hashlib
import inspect
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, reduce
from importlib import import_module
from pathlib import Path
from typing import Any

from attriscope.errors import InputError

CODE = re.compile(r"(?P<module>.+\.py|[^\W\d][\w.]*):(?P<name>[^\W\d][\w.]*)")


def names_code(name: str) -> bool:
    return CODE.fullmatch(name) is not None and not Path(name).exists()


def import_named(name: str) -> Any:
    """Looks in the working folder first, as `python -m` does."""
    module, _, attribute = name.rpartition(":")
    folder, file = Path.cwd(), None
    if module.endswith(".py"):
        file = Path(module).expanduser().resolve()
        folder, module = file.parent, file.stem
    try:
        with _looking_in(folder):
            imported = import_module(module)
    except ModuleNotFoundError as error:
        cause = f"there is no module {error.name}"
        remedy = "Install it, run from the folder that holds it, or give path/to/file.py:function"
        raise InputError(name, cause, remedy) from error
    if file and Path(imported.__file__ or "").resolve() != file:
        raise InputError(name, f"{module} is also the name of another module", "Rename the file")
    try:
        return reduce(getattr, attribute.split("."), imported)
    except AttributeError as error:
        raise InputError(name, f"{module} has no {attribute}", "Check the name") from error


def call_named(name: str) -> Any:
    """What the named function returns."""
    function = import_named(name)
    try:
        inspect.signature(function).bind()
    except (TypeError, ValueError) as error:
        cause = "it is not a function that takes no arguments"
        raise InputError(name, cause, "Name one that returns your model") from error
    with _looking_in(Path.cwd()):
        return function()


def code_digest(function: str | Callable[..., Any]) -> tuple[str, str]:
    """Its name, and a digest by which a run is not resumed once it has been edited."""
    found: Any = import_named(function) if isinstance(function, str) else function
    fixed = ""
    while isinstance(found, partial):
        fixed, found = f"{fixed}{found.args}{found.keywords}", found.func
    found = found if inspect.isroutine(found) else type(found)
    try:
        source = inspect.getsource(found)
    except (OSError, TypeError):  # Typed at a prompt.
        code = getattr(found, "__code__", None)
        source = repr(code and (code.co_code, code.co_consts, code.co_names))
    text = re.sub(r" at 0x[0-9a-fA-F]+", "", source + fixed)
    return found.__name__, hashlib.sha256(text.encode()).hexdigest()


@contextmanager
def _looking_in(folder: Path) -> Iterator[None]:
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))
