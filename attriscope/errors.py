"""The one error that users are meant to see."""

from importlib.util import find_spec
from pathlib import Path


class InputError(ValueError):
    """Bad input or usage, told in one line: what it is about, the cause and the remedy."""

    def __init__(self, source: str | Path, cause: str, remedy: str) -> None:
        super().__init__(str(source), cause, remedy)
        self.source, self.cause, self.remedy = str(source), cause, remedy

    @property
    def reason(self) -> str:
        """The cause and the remedy, for places that already name the source."""
        return " ".join(f"{self.cause.rstrip('.')}. {self.remedy.rstrip('.')}.".split())

    def __str__(self) -> str:
        return f"{self.source}: {self.reason}"


def require_extra(module: str, extra: str) -> None:
    """Refuse early, with the install command, where an optional package is missing."""
    if find_spec(module) is None:
        raise InputError(
            module,
            f"this package is not installed; it comes with Attriscope's `{extra}` extra",
            f'In a clone of Attriscope, run: pip install ".[{extra}]"',
        )


def require_positive(section: str, **settings: float | None) -> None:
    for name, value in settings.items():
        if value is not None and not value > 0:
            flag = f"--{section}.{name}" if section else f"--{name}"
            raise InputError(flag, f"{value} is not positive", "Give a value above 0")
