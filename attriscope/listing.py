"""`attriscope list`: what `--methods`, `--metrics`, `--tests` and `--config` take."""

from rich import box
from rich.console import Console
from rich.table import Column, Table

from attriscope.settings.recipes import recipe_names
from attriscope.xai.audit.choosing import OUR_TESTS
from attriscope.xai.catalogue import Catalogue
from attriscope.xai.declarations import Inspection, Method, Metric
from attriscope.xai.text.catalogue import TEXT
from attriscope.xai.video.catalogue import VIDEO

DIRECTIONS = {True: "higher is better", False: "lower is better", None: ""}


def print_available(domains: list[str]) -> None:
    console = Console(markup=False, highlight=False)
    for catalogue in (VIDEO, TEXT):
        if catalogue.domain in domains:
            console.print(_table(catalogue, "methods"), _table(catalogue, "metrics"))
            console.print(_tests(catalogue.domain))
    console.print(f"Recipes: {', '.join(recipe_names())}")
    console.print("Your own method, metric or test: package.module:function, or file.py:function")


def _table(catalogue: Catalogue, kind: str) -> Table:
    table = Table(
        Column(f"{catalogue.domain.capitalize()} {kind}", no_wrap=True),
        "Role",
        "Needs",
        "Meaning",
        box=box.SIMPLE_HEAD,
    )
    for name, one in getattr(catalogue, kind).items():
        default = name in getattr(catalogue, f"default_{kind}")
        roles, meaning = _about(one)
        roles = ["default" if default else "", *roles]
        table.add_row(name, ", ".join(filter(None, roles)), ", ".join(one.needs), meaning)
    return table


def _tests(domain: str) -> Table:
    title = Column(f"{domain.capitalize()} tests", no_wrap=True)
    table = Table(title, "Meaning", box=box.SIMPLE_HEAD)
    for row in OUR_TESTS[domain].items():
        table.add_row(*row)
    return table


def _about(one: Method | Metric | Inspection) -> tuple[list[str], str]:
    if isinstance(one, Method):
        return ["control" if one.control else "", "signed" if one.signed else ""], one.description
    among = f"in {one.among}" if one.among else ""
    if isinstance(one, Metric):
        return [DIRECTIONS[one.info.higher_is_better], among], one.info.meaning
    return ["of the model", among], one.meaning
