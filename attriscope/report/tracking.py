"""The copy of a run in Weights & Biases. The run folder never depends on it."""

import os
import shlex
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from attriscope.analysis.scores import Results
from attriscope.report.blocks import Analysis, Cell, Table
from attriscope.report.csv_files import RECORD_COLUMNS, record_rows
from attriscope.report.formatting import printable
from attriscope.report.privacy import without_texts
from attriscope.runs.folder import RunFolder
from attriscope.settings.reporting import WandbSettings

if TYPE_CHECKING:
    import wandb

MOST_ROWS = 2000  # W&B checks every cell's type, which is slow.
STEP = "trainer/global_step"  # Lightning's name.
SECONDS_TO_CONNECT = 30


class Tracked(NamedTuple):
    tracker: "wandb.Run"
    trouble: str  # Why it is offline, where the user had reason to expect otherwise.


_open_runs: dict[Path, Tracked] = {}


def open_wandb(run: RunFolder, settings: WandbSettings) -> "wandb.Run | None":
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
            return tracked.tracker
    return None


def log_results(results: Results, settings: WandbSettings, analysis: Analysis) -> list[str]:
    """Copy the results to W&B, and give the lines that tell the user where they are."""
    run = results.run
    try:
        with _environment(run):
            tracked = _open_runs.pop(run.path.resolve(), None) or _start(run, settings)
            if tracked is None:
                return []
            with tracked.tracker as tracker:  # Finishes the run, also on an error.
                _log(tracker, run, analysis)
                lines = _log_checkpoint(tracker, results) if settings.log_checkpoint else []
                if not tracker.offline:
                    return [*lines, f"W&B: {tracker.url}"]
                sync = f"wandb sync {shlex.quote(str(Path(tracker.dir).parent))}"
                if tracked.trouble:
                    return [
                        *lines,
                        tracked.trouble,
                        f"Nothing was uploaded. Then run: {sync}",
                    ]
                return [*lines, f"W&B logged offline. To upload, log in and run: {sync}"]
    except Exception as error:  # Whatever W&B raises, the results are already on disk.
        return [f"W&B failed, but the run folder is complete. {type(error).__name__}: {error}"]


def is_logged_in() -> bool:
    import wandb

    return wandb.run is not None or wandb.login(prompt=False, verify=False)


def _start(run: RunFolder, settings: WandbSettings) -> Tracked | None:
    mode = os.environ.get("WANDB_MODE") if settings.mode == "auto" else settings.mode
    if mode == "disabled":
        return None
    import wandb

    manifest, config = run.manifest(), run.config()
    private = config.get("report", {}).get("private", False)

    def init(mode: Any) -> "wandb.Run":
        return wandb.init(
            mode=mode,
            project=settings.project_name(),
            entity=settings.entity,
            name=settings.name or printable(run.path.resolve().name),
            job_type=f"{manifest.command}-{manifest.task}",
            config=without_texts(config) if private else config,
            dir=run.path.resolve(),
            reinit="create_new",  # Leaves a run of the caller's own alone.
            settings=wandb.Settings(
                silent=True,
                console="off",
                disable_git=True,
                init_timeout=SECONDS_TO_CONNECT,
                x_disable_meta=private,  # It holds the command line, and so any --text.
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
    tracker.define_metric(STEP)
    for prefix in ("train", "val"):
        tracker.define_metric(f"{prefix}/*", step_metric=STEP)
    for row in run.history():  # The epochs from before a resume.
        tracker.log({STEP if key == "step" else key: value for key, value in row.items()})
    return Tracked(tracker, trouble)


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


def _log(tracker: "wandb.Run", run: RunFolder, analysis: Analysis) -> None:
    import wandb

    summary = run.summary()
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
    for table in [*analysis.tables(), records]:
        rows = [[_plain(cell) for cell in row] for row in table.rows[:MOST_ROWS]]
        logged[f"tables/{table.name}"] = wandb.Table(
            columns=[printable(title) for title in table.columns], data=rows, allow_mixed_types=True
        )
    for figure in analysis.figures():
        if (path := run.path / "figures" / f"{figure.name}.png").exists():
            caption = printable(figure.caption)
            logged[f"figures/{figure.name}"] = wandb.Image(str(path), caption=caption)
            if figure.film:
                film = str(path.with_suffix(".gif"))
                logged[f"clips/{figure.name}"] = wandb.Video(film, caption, format="gif")
    if run.report_path.exists():
        logged["report"] = wandb.Html(str(run.report_path), inject=False)
    tracker.log(logged)
    tracker.summary.update(summary)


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
