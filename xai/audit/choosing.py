"""Which tests `--tests` names: ours, and the user's functions."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from attriscope.errors import InputError
from attriscope.importing import import_named, names_code
from attriscope.xai.audit.text.catalogue import TESTS as TEXT_TESTS
from attriscope.xai.audit.video.catalogue import TESTS as VIDEO_TESTS
from attriscope.xai.declarations import name_of

DEFAULT = "default"
OUR_TESTS = {"text": TEXT_TESTS, "video": VIDEO_TESTS}  # By task.


class Chosen(NamedTuple):
    ours: list[str]  # Names of the domain's list; one may have an argument, as `phrase:reuters`.
    own: dict[str, Callable[..., Any]]  # By the function's name, which is its test's id.


def is_ours(choice: object, known: Mapping[str, str]) -> bool:
    """`phrase:reuters` and `region:eyes` only look like the names of code."""
    return isinstance(choice, str) and (choice == DEFAULT or choice.partition(":")[0] in known)


def choose_tests(choices: Sequence[Any] | None, known: Mapping[str, str]) -> Chosen:
    chosen = Chosen([], {})
    for choice in [DEFAULT] if choices is None else choices:
        if is_ours(choice, known):
            chosen.ours.extend(known if choice == DEFAULT else [choice])
        elif isinstance(choice, str) and not names_code(choice):
            remedy = f"Choose from {', '.join([DEFAULT, *known])}, or give package.module:function"
            raise InputError("--tests", f"there is no test {choice!r}", remedy)
        else:
            function = import_named(choice) if isinstance(choice, str) else choice
            if not callable(function):
                raise InputError("--tests", f"{choice!r} is no function", "Give a name or one")
            name = name_of(function)
            if name in known or chosen.own.setdefault(name, function) != function:
                raise InputError("--tests", f"the name {name} is taken", "Rename your function")
    return chosen._replace(ours=list(dict.fromkeys(chosen.ours)))
