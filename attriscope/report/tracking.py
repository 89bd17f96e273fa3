"""The copy of a run in Weights & Biases. The run folder never depends on it."""

import os
import re
import shlex
import shutil
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, NamedTuple

from attriscope.analysis.formatting import printable
from attriscope.analysis.scores import Results
from attriscope.report.blocks import Analysis, Cell, Table
from attriscope.report.csv_files import RECORD_COLUMNS, record_rows
from attriscope.report.drawing import save_figure
from attriscope.report.page import write_report
from attriscope.report.privacy import Sharing
from attriscope.report.shareable_keys import shareable_config, shareable_row
from attriscope.runs.folder import RunFolder
from attriscope.settings.reporting import WandbSettings

if TYPE_CHECKING:
    import wandb

MOST_ROWS = 2000  # W&B checks every cell's type, which is slow.
STEP = "trainer/global_step"  # Lightning's name.
SECONDS_TO_CONNECT = 30
OUR_FOLDER_NAME = re.compile(r"(train|evaluate)-\d{8}-\d{6}(-\d+)?")
SHAREABLE_MARK = "shareable"  # An empty file in a W&B run that holds nothing personal.
REMOVED = (
    "The earlier W&B copies in this run's folder are deleted, since they may hold faces or texts. "
    "One that was already uploaded must be deleted in W&B."
)
# What W&B would gather by itself: never the first, and the second only for a personal run.
NO_CODE: dict[str, Any] = {
    "console": "off",
    "save_code": False,
    "disable_code": True,
    "disable_git": True,
    "label_disable": True,
}
NO_MACHINE: dict[str, Any] = {
    "host": "",
    "x_disable_meta": True,  # The command line, the program, the folder and the user.
    "x_disable_machine_info": True,
    "x_disable_stats": True,
    "x_save_requirements": False,
    "sagemaker_disable": True,
    "symlink": False,
}


class Tracked(NamedTuple):
    tracker: "wandb.Run"
    trouble: str  # Why it is offline, where the user had reason to expect otherwise.
    personal: bool

    def log_epoch(self, row: Mapping[str, Any]) -> None:
        sent = row if self.personal else shareable_row(row)
        self.tracker.log({STEP if key == "step" else key: value for key, value in sent.items()})


_open_runs: dict[Path, Tracked] = {}


def open_wandb(run: RunFolder, settings: WandbSettings) -> Tracked | None:
    """Start the W&B run that training streams to, and that `publish` then finishes.

    None when W&B is disabled or cannot start; `publish` tries again and says why it failed.
    """
    with suppress(Exception), _environment(run):
        if unfinished := _open_runs.pop(run.path.resolve(), None):
            unfinished.tracker.finish(exit_code=1)
        if tracked := _start(run, settings):
            _open_runs[run.path.resolve()] = tracked
            if tracked.trouble:  # Now, and not only after hours of training.
                print(tracked.trouble, file=sys.stderr)
            return tracked
    return None


def log_results(
    results: Results, settings: WandbSettings, sent: Analysis, drawn: Analysis
) -> list[str]:
    """Copy `sent` to W&B, and give the lines that tell the user where it is.

    `drawn` is what the run folder's own figures and page show.
    """
    run = results.run
    try:
        with _environment(run):
            tracked = _open_runs.pop(run.path.resolve(), None) or _start(run, settings)
            if tracked is None:
                return []
            tracker, folder = tracked.tracker, Path(tracked.tracker.dir).parent
            with tracker:  # Finishes the run, also on an error.
                _log(tracker, results, sent, drawn, tracked.personal)
                lines = _log_checkpoint(tracker, results) if settings.log_checkpoint else []
                address = None if tracker.offline else tracker.url
            if not tracked.personal:  # They name the folders of this machine.
                for logs in (folder / "logs", folder.parent / "cache" / "wandb" / "logs"):
                    shutil.rmtree(logs, ignore_errors=True)
    except Exception as error:  # Whatever W&B raises, the results are already on disk.
        return [f"W&B failed, but the run folder is complete. {type(error).__name__}: {error}"]
    sync = f"wandb sync {shlex.quote(str(folder))}"
    if address:
        return [*lines, f"W&B: {address}"]
    if tracked.trouble:
        return [*lines, tracked.trouble, f"Nothing was uploaded. Then run: {sync}"]
    return [*lines, f"W&B logged offline. To upload, log in and run: {sync}"]


def remove_personal_copies(run: RunFolder) -> list[str]:
    """Delete all in `RUN/wandb` that is not known to be shareable, and say so."""
    others = [one for one in run.path.glob("wandb/*") if not (one / SHAREABLE_MARK).exists()]
    had_runs = any(any(one.glob("*.wandb")) for one in others)
    for path in others:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
    return [REMOVED] if had_runs else []


def is_logged_in() -> bool:
    import wandb

    return wandb.run is not None or wandb.login(prompt=False, verify=False)


def _start(run: RunFolder, settings: WandbSettings) -> Tracked | None:
    mode = os.environ.get("WANDB_MODE") if settings.mode == "auto" else settings.mode
    if mode == "disabled":
        return None
    import wandb

    manifest, config = run.manifest(), run.config()
    personal = settings.personal and not config.get("report", {}).get("private")
    job_type = f"{manifest.command}-{manifest.task}"
    name = run.path.resolve().name
    if not personal and not OUR_FOLDER_NAME.fullmatch(name):
        name = f"{job_type}-{datetime.now():%Y%m%d-%H%M%S}"

    def init(mode: Any) -> "wandb.Run":
        return wandb.init(
            mode=mode,
            project=settings.project_name(),
            entity=settings.entity,
            name=settings.name or printable(name),
            job_type=job_type,
            config=config if personal else shareable_config(config, manifest),
            dir=run.path.resolve(),
            reinit="create_new",  # Leaves a run of the caller's own alone.
            settings=wandb.Settings(
                silent=True,
                init_timeout=SECONDS_TO_CONNECT,
                **NO_CODE,
                **({} if personal else NO_MACHINE),
            ),
        )

    tracker, trouble, began = None, "", time.monotonic()
    try:
        if mode not in ("offline", "dryrun") and is_logged_in():
            tracker = init(mode)
        elif mode == "online":
            trouble = "W&B is set to be online, and there is no login. Run `wandb login`."
    except wandb.Error as error:
        trouble = _trouble(error, settings, time.monotonic() - began)
    tracker = tracker or init("offline")
    if not personal:
        Path(tracker.dir).with_name(SHAREABLE_MARK).touch()
    tracker.define_metric(STEP)
    for prefix in ("train", "val"):
        tracker.define_metric(f"{prefix}/*", step_metric=STEP)
    tracked = Tracked(tracker, trouble, personal)
    for row in run.history():  # The epochs from before a resume.
        tracked.log_epoch(row)
    return tracked


def _trouble(error: Exception, settings: WandbSettings, seconds: float) -> str:
    """W&B raises one kind of error for a wrong key, a wrong entity and no network."""
    import wandb

    said = str(error).partition("\n")[0].rstrip(".")
    if seconds >= SECONDS_TO_CONNECT:  # A cluster's node often has a login and no network.
        return f"W&B could not be reached ({said})."
    try:
        _ = wandb.Api(timeout=SECONDS_TO_CONNECT).viewer  # Whose key is it?
    except wandb.Error:
        return f"W&B refused the API key ({said}). Check WANDB_API_KEY, or `wandb login --relogin`."
    entity = settings.entity or os.environ.get("WANDB_ENTITY") or "your default entity"
    return (
        f"W&B refused a run in {entity}, project {settings.project_name()} ({said}). "
        "Check --wandb.entity and --wandb.project."
    )


def _log(
    tracker: "wandb.Run", results: Results, sent: Analysis, drawn: Analysis, personal: bool
) -> None:
    run, sharing = results.run, Sharing(results)
    summary = {
        key: value
        for key, value in run.summary().items()
        if key in sent.summary or key == "format_version"
    }
    streamed = {key for row in run.history() for key in row}
    # W&B makes a panel for each logged key; the bounds and counts go to its summary only.
    logged: dict[str, Any] = {
        key: value
        for key, value in summary.items()
        if isinstance(value, int | float)
        and key not in streamed
        and not key.endswith(("_low", "_high", "_n", "format_version"))
    }
    records = Table("records", "", RECORD_COLUMNS, list(islice(record_rows(run), MOST_ROWS)))
    for table in [*sent.tables(), records if personal else sharing.table(records)]:
        logged[f"tables/{table.name}"] = _table(tracker, table)
    with TemporaryDirectory() as scratch:
        if personal or results.settings.private:
            logged |= _media(sent, run)
        elif run.report_path.exists():
            _draw_shared(results, sent, drawn, Path(scratch))
            logged |= _media(sent, RunFolder(scratch))
        tracker.log(logged)
    tracker.summary.update(summary)


def _media(analysis: Analysis, folder: RunFolder) -> dict[str, Any]:
    import wandb

    media: dict[str, Any] = {}
    for figure in analysis.figures():
        if (path := folder.path / "figures" / f"{figure.name}.png").exists():
            caption = printable(figure.caption)
            media[f"figures/{figure.name}"] = wandb.Image(str(path), caption=caption)
            if figure.film:
                film = str(path.with_suffix(".gif"))
                media[f"clips/{figure.name}"] = wandb.Video(film, caption, format="gif")
    if folder.report_path.exists():
        media["report"] = wandb.Html(str(folder.report_path), inject=False)
    return media


def _table(tracker: "wandb.Run", table: Table) -> "wandb.Table":
    """As a file of the run. W&B would make an artifact too, and record where that lies."""
    import wandb

    rows = [[_plain(cell) for cell in row] for row in table.rows[:MOST_ROWS]]
    titles = [printable(title) for title in table.columns]
    logged = wandb.Table(columns=[*titles], data=rows, allow_mixed_types=True)
    logged.bind_to_run(tracker, f"tables/{table.name}", tracker.step)
    return logged


def _draw_shared(results: Results, sent: Analysis, drawn: Analysis, folder: Path) -> None:
    """The figures and the page that stand in for the run's own, without its single samples."""
    (folder / "figures").mkdir()
    for figure in sent.figures():
        if any(figure is one for one in drawn.figures()):
            for name in (f"figures/{figure.name}.png", f"figures/{figure.name}.svg"):
                if (results.run.path / name).exists():
                    shutil.copyfile(results.run.path / name, folder / name)
        else:
            save_figure(figure, folder / "figures", ["png"])
    write_report(results, sent, None, folder, private=True)


def _log_checkpoint(tracker: "wandb.Run", results: Results) -> list[str]:
    if not (path := results.run.picked_checkpoint()).exists():
        return []
    if results.settings.private:
        return ["The checkpoint stays out of W&B: weights can give away private data."]
    tracker.log_artifact(str(path), name=f"model-{tracker.id}", type="model")
    return []


def _plain(cell: Cell) -> Cell:
    return printable(cell) if isinstance(cell, str) else cell


@contextmanager
def _environment(run: RunFolder) -> Iterator[None]:
    """Keep W&B quiet and its files in the run folder. Only the environment can ask for that."""
    folder = run.path.resolve() / "wandb"
    wanted = {
        "WANDB_DATA_DIR": str(folder / "data"),
        "WANDB_CACHE_DIR": str(folder / "cache"),
        "WANDB_SILENT": "true",
        "WANDB_ERROR_REPORTING": "false",  # It would use the network even when offline.
    }
    added = {name: value for name, value in wanted.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)
