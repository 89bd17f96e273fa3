"""The flags of `train` and `evaluate`, and checking values against their types."""

from argparse import Action
from typing import Any, NoReturn

from jsonargparse import ArgumentError, ArgumentParser, DefaultHelpFormatter, set_parsing_settings

from attriscope.errors import InputError
from attriscope.settings import SECTIONS, Settings
from attriscope.settings.recipes import recipe_names, split_ids, split_names

DESCRIPTIONS = {
    "train": "Train RhythmFormer or fine-tune a text classifier, then test it. With no flags, "
    "a small RhythmFormer learns from rendered video in a few minutes.",
    "evaluate": "Run a model on videos or texts, explain it, and score the explanations.",
}
VERBATIM = ("ckpt", "data", "out", "baseline", "fix", "text", "question")
# YAML would read the id 1_000 as a number, and the class `no` as false.
LISTS_OF_NAMES = {
    "ablate": {"clips": "The clips to ablate, by the ids in records.csv."},
    "classifier": {
        "classes": "Names for the model's outputs, in its order.",
        "candidates": "Labels for zero-shot classification by an NLI model.",
    },
    "phrases": {
        "suspect": "Words or phrases that an audit always tests, as shortcuts.",
        "fair": "Words, phrases or tests that are meant to matter, and so are no fault.",
    },
    "report": {"samples": "Show only these ids or groups; * matches anything."},
}
UNUSED_SECTIONS = {
    "train": {
        "twins",
        "phrases",
        "shortcuts",
        "toolbox",
        "explain",
        "skin",
        "ablate",
        "segments",
        "shift",
    },
    "evaluate": {"split", "model"},
}


class _Help(DefaultHelpFormatter):
    def _get_help_string(self, action: Action) -> str:
        """Types and defaults are shown for the sections' settings alone."""
        return super()._get_help_string(action) if "." in action.dest else action.help or ""


class _Parser(ArgumentParser):
    def error(self, message: str, ex: Exception | None = None) -> NoReturn:
        raise ArgumentError(None, message)  # type: ignore[call-arg]


def _verbatim(value: str) -> str:
    """As a type, `str` would let a text such as `a: b` or `null` be read as YAML."""
    return value


def _flag_parser(command: str, documented: bool) -> ArgumentParser:
    set_parsing_settings(docstring_parse_attribute_docstrings=documented)
    parser = _Parser(
        prog=f"attriscope {command}",
        usage="%(prog)s [flags] [--section.key VALUE ...]",
        description=DESCRIPTIONS[command],
        allow_abbrev=False,
        formatter_class=_Help,
    )

    def flag(name: str, metavar: str, meaning: str, kind: Any = _verbatim) -> None:
        parser.add_argument(name, type=kind, metavar=metavar, help=meaning)

    if command == "evaluate":
        flag(
            "--ckpt",
            "CKPT",
            "One of our checkpoints, a published RhythmFormer .pth, a Hugging Face name or "
            "folder, demo, demo_rivals, green, chrom, pos, or package.module:function for your "
            "own model.",
        )
    else:
        flag(
            "--ckpt",
            "CKPT",
            "Start from this RhythmFormer or `demo`; with --fix, a text model too.",
        )
    flag("--config", "NAME|FILE", f"A YAML file, or a recipe: {', '.join(recipe_names())}.")
    flag("--data", "PATH", "Videos, photographs or texts. By default the built-in data.")
    flag("--out", "DIR", "The run folder; a repeated command resumes it. By default under runs/.")
    flag("--limit", "N", "Take a seeded sample, spread over subjects or articles.", int)
    flag("--seed", "N", "The seed of every random choice; 0 unless given.", int)
    parser.add_argument(
        "--verbose", action="store_true", help="Also print the tables, and all the evidence."
    )
    if command == "train":
        flag("--fix", "RUN", "Train --ckpt further, against the tests that this audit failed.")
        flag("--tests", "a,b", "With --fix: that audit's tests of your own, named again.")
        parser.add_argument(
            "--resume",
            action="store_true",
            help="Continue --out, or else the latest training under runs/, with its own settings.",
        )
    else:
        flag("--methods", "a,b", "Names, or package.module:function. `none` only predicts.")
        flag("--metrics", "a,b", "Scores for the explanations, likewise. `none` only draws them.")
        flag("--tests", "a,b", "An audit's tests, likewise. `default` names all of ours.")
        flag("--budget", "N", "The most inputs that an audit sends the model.", int)
        flag("--baseline", "RUN", "Replay this audit's samples and tests, and say what changed.")
        parser.add_argument(
            "--require",
            action="append",
            type=_verbatim,
            metavar="RULE",
            help='`no-regression`, or a bound on a key of summary.json, such as "hr/mae<=3". '
            "Repeat it for several. The exit status is 4 if one is not met.",
        )
        flag("--text", "TEXT", "Explain this one text, and print it highlighted.")
        flag("--question", "TEXT", "The question that goes with --text.")
        parser.add_argument(
            "--include_trained",
            action="store_true",
            help="Also cover the subjects or texts that the checkpoint was trained on.",
        )
    for name, section in SECTIONS.items():
        if name not in UNUSED_SECTIONS[command]:
            lists = LISTS_OF_NAMES.get(name, {})
            parser.add_class_arguments(section, name, skip={*lists})
            for key, meaning in lists.items():
                flag(f"--{name}.{key}", "a,b", meaning, split_ids)
    return parser


def parse_flags(command: str, arguments: list[str]) -> dict[str, Any]:
    """Only the flags that were given, by section."""
    parser = _flag_parser(command, documented=bool({"-h", "--help"} & set(arguments)))
    try:
        flags = parser.parse_args(arguments, defaults=False).as_dict()
    except ArgumentError as error:
        raise InputError(command, str(error), f"See `attriscope {command} --help`") from error
    return split_names({k: v for k, v in flags.items() if v is not None and v is not False})


def build_settings(values: dict[str, Any], source: str) -> Settings:
    """Check names, types and ranges. `source` is blamed for a wrong name or type."""
    parser = _Parser()
    parser.add_class_arguments(Settings, skip={*SECTIONS, *VERBATIM})
    for name in SECTIONS.keys() & values.keys():  # Each takes a while to add.
        parser.add_class_arguments(SECTIONS[name], name)
    try:
        others = {name: value for name, value in values.items() if name not in VERBATIM}
        checked = parser.parse_object(others).as_dict()
    except (ArgumentError, TypeError, KeyError, AttributeError) as error:
        raise InputError(source, str(error), "`--help` lists the settings") from error
    checked |= {name: str(values[name]) for name in VERBATIM if values.get(name) is not None}
    checked |= {name: section(**checked.get(name, {})) for name, section in SECTIONS.items()}
    return Settings(**checked)
