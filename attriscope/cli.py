"""The `attriscope` command. Heavy imports wait until the arguments are known to be good."""

import argparse
import atexit
import gc
import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from attriscope.cache_folder import cache_command
from attriscope.direction import isolated
from attriscope.errors import InputError
from attriscope.launchers import is_main_process
from attriscope.settings.recipes import split_ids
from attriscope.settings.video_models import DEMOS

DONE, BAD_INPUT, SOME_SKIPPED, NOT_MET, INTERRUPTED = 0, 2, 3, 4, 130
REPORT_FLAGS: dict[str, dict[str, Any]] = {
    "samples": {
        "type": split_ids,
        "metavar": "a,b",
        "help": "show only these ids or groups; * matches anything",
    },
    "most": {"type": int, "metavar": "N", "help": "show at most this many, the worst"},
    "private": {
        "nargs": "?",
        "const": "true",
        "choices": ["true", "false"],
        "help": "keep faces, texts, names and paths out",
    },
}


def prefer_huge_pages() -> None:
    """Spare large tensors most of their page faults. Torch reads this when it is imported."""
    if Path("/sys/kernel/mm/transparent_hugepage").is_dir():
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")


@contextmanager
def _uncollected() -> Iterator[None]:
    """What a fresh process imports lives to its end. Searching that for garbage takes seconds."""
    if "torch" in sys.modules:
        yield
        return
    atexit.register(gc.freeze)
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    prefer_huge_pages()
    try:
        if arguments and arguments[0] in ("train", "evaluate"):
            return _train_or_evaluate(arguments[0], arguments[1:])
        options = _parser().parse_args(arguments)
        if options.command == "cache":
            print(cache_command(clear=options.action == "clear"))
            return DONE
        if options.command != "list":
            return _from_results(options)

        from attriscope.listing import print_available

        print_available([options.domain] if options.domain else ["video", "text"])
        return DONE
    except InputError as error:
        print(isolated(f"error: {error}"), file=sys.stderr)
    except OSError as error:
        if error.errno is None:
            raise
        print(
            f"error: {error.filename or 'a file'}: {error.strerror}. Finished samples are kept: "
            "put that right, then repeat the command with the same --out.",
            file=sys.stderr,
        )
    except KeyboardInterrupt as advice:
        if not is_main_process():
            return DONE  # Or a launcher would kill the main process, with its sample in hand.
        print(f"Stopped. {advice}".strip(), file=sys.stderr)
        return INTERRUPTED
    return BAD_INPUT


def _train_or_evaluate(command: str, arguments: list[str]) -> int:
    from attriscope.commands import run_command
    from attriscope.settings.parser import parse_flags

    run = run_command(command, parse_flags(command, arguments), loading=_uncollected)

    if not is_main_process():
        return DONE  # A launcher would end the main process if another one failed.
    is_script = sys.argv[0].endswith(("train.py", "evaluate.py"))
    program, config = "python {}.py" if is_script else "attriscope {}", run.config()
    if command == "evaluate" and config["ckpt"] in DEMOS and config["data"] is None:
        audit = f"--config audit --ckpt {config['ckpt']} --data face.mp4"
        print(f"Next, every test on a video of yours:\n  {program.format('evaluate')} {audit}")
    if command == "train":
        checkpoint = shlex.quote(str(run.picked_checkpoint()))
        held_out = run.summary().get("samples/done")
        flag = "" if held_out else " --include_trained"
        print(f"Explain it with: {program.format('evaluate')} --ckpt {checkpoint}{flag}")
        if config["data"] is None and run.manifest().task == "video":
            print(f"The paper's recipe: {program.format('train')} --config ubfc --data UBFC_FOLDER")
    if run.summary().get("require/not_met"):
        return NOT_MET
    return SOME_SKIPPED if run.manifest().skipped_inputs else DONE


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="attriscope",
        description="What a model relies on, and whether that explanation can be trusted.",
    )
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("train", help="train RhythmFormer, or fine-tune a text classifier")
    commands.add_parser("evaluate", help="explain a model, and score the explanations")
    listing = commands.add_parser("list", help="list the methods, metrics, tests and recipes")
    listing.add_argument("domain", nargs="?", choices=["video", "text"], help="by default both")
    report = commands.add_parser("report", help="make a run's report again, with no model")
    report.add_argument("run", type=Path, help="a run folder")
    report.add_argument("--verbose", action="store_true", help="also print the tables")
    for name, options in REPORT_FLAGS.items():
        report.add_argument(f"--report.{name}", dest=name, **options)
    compare = commands.add_parser("compare", help="put several runs side by side in one page")
    compare.add_argument("runs", nargs="+", type=Path, help="run folders")
    compare.add_argument("--out", type=Path, default=Path("comparison.html"), help="the page")
    cache = commands.add_parser("cache", help="show or clear the cache of faces and texts")
    cache.add_argument("action", nargs="?", choices=["clear"], help="delete what it holds")
    dashboards = commands.add_parser("dashboards", help="publish the W&B dashboards")
    dashboards.add_argument("--wandb.project", dest="project", help="by default attriscope")
    dashboards.add_argument("--wandb.entity", dest="entity", help="by default your own")
    return parser


def _from_results(options: argparse.Namespace) -> int:
    from attriscope.runs.folder import RunFolder
    from attriscope.settings.reporting import WandbSettings

    if options.command == "report":
        run = RunFolder(options.run)
        run.manifest()

        from attriscope.report.publish import report_again

        chosen = {name: getattr(options, name) for name in REPORT_FLAGS}
        chosen["private"] = options.private and options.private == "true"
        given = {name: value for name, value in chosen.items() if value is not None}
        report_again(run, verbose=options.verbose, **given)
    elif options.command == "compare":
        for folder in options.runs:
            RunFolder(folder).summary()

        from attriscope.report.comparison import compare

        print(f"Comparison: {compare(options.runs, options.out)}")
    else:
        from attriscope.report.dashboards import publish_dashboards

        settings = WandbSettings(project=options.project, entity=options.entity)
        print("\n".join(publish_dashboards(settings)))
    return DONE
