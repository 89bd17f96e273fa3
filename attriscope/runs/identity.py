"""What makes two runs the same, so that a folder is never resumed with another run."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from attriscope.errors import InputError
from attriscope.files import content_digest, digest, file_digest, visible_files
from attriscope.resolve import checkpoint_file
from attriscope.runs.folder import RunFolder
from attriscope.runs.format_1 import format_1_digests, format_1_identity
from attriscope.settings import Settings
from attriscope.settings.video_models import DEMOS

if TYPE_CHECKING:
    from torch.nn import Module

# These change where and how fast a run goes, or add to it, but not its samples.
FREE_SETTINGS = (
    *("ckpt", "data", "out", "resume", "verbose", "wandb.", "ablate.", "skin."),
    *("baseline", "fix", "require"),  # What those runs hold is recorded, and not where they lie.
    *("trainer.accelerator", "trainer.devices", "trainer.nodes", "trainer.workers"),
    *("classifier.batch_tokens", "report.", "toolbox.path"),
    *("explain.flow_solver", "explain.memory_mb"),
    *("video.metadata", "split.by_folder"),  # The task records who is who.
    "segments.splitter",  # The task records the one that was used.
)
# These may name files or folders whose content shapes the results, besides --ckpt and --data.
PATH_SETTINGS = ("classifier.encoder", "shift.encoders", "skin.weights", "toolbox.config")
DIGESTS = {
    **dict.fromkeys(("ckpt", "ckpt files"), "another checkpoint"),
    **dict.fromkeys(("data", "data files", "recordings", "recording files", "texts"), "other data"),
    **{f"{name} files": f"other content in --{name}" for name in PATH_SETTINGS},
    "baseline": "another baseline",
    "failed tests": "other tests to train against",
    "model": "another model",
    "weights": "other weights",
}
FORMAT_1_NOTE = (
    "An earlier release began this run, and it recorded only the beginning of each data file. "
    "If you have changed the data since, give another --out."
)


def recipe_of(settings: Settings) -> dict[str, Any]:
    """The settings as plain values, with paths that hold from any working folder."""
    recipe = {**asdict(settings), "resume": False}
    places = [(recipe, "ckpt"), (recipe, "data"), (recipe, "out"), (recipe["split"], "test_data")]
    places += [(recipe, "baseline"), (recipe, "fix")]
    for section, name in [*places, (recipe["video"], "metadata")]:
        if section[name] not in (None, *DEMOS) and Path(section[name]).exists():
            section[name] = str(Path(section[name]).resolve())
    return recipe


def _flatten(recipe: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in recipe.items():
        inner = value if isinstance(value, dict) else None
        flat |= {f"{name}.{key}": one for key, one in inner.items()} if inner else {name: value}
    return flat


def identity_of(settings: Settings, command: str) -> dict[str, Any]:
    flat = _flatten(recipe_of(settings))
    identity = {name: value for name, value in flat.items() if not name.startswith(FREE_SETTINGS)}
    checkpoint = checkpoint_file(settings.ckpt or "")
    model = file_digest(checkpoint) if checkpoint else _content(settings.ckpt)
    identity |= {"command": command, "ckpt files": model, "data files": _content(settings.data)}
    for name in PATH_SETTINGS:
        paths = flat[name] if isinstance(flat.get(name), list) else [flat.get(name)]
        if found := [_content(path) for path in paths if path and Path(path).exists()]:
            identity[f"{name} files"] = found
    return identity | (format_1_digests(settings) if format_1_identity(settings) else {})


def _content(source: str | None) -> str:
    """A name as it is; for a path, the names and bytes of its files."""
    if not source or not (path := Path(source)).exists():
        return source or ""
    return content_digest(list(visible_files(path)), path if path.is_dir() else None)


def weights_digest(network: "Module") -> str:
    """For a model that no path pins down: one from the Hub, from a function or in memory."""
    import torch

    state = {name: one for name, one in network.state_dict().items() if torch.is_tensor(one)}
    flat = (one.detach().cpu().contiguous().flatten().view(torch.uint8) for one in state.values())
    return digest(list(state), [digest(one.numpy().data) for one in flat])


def check_same_run(run: RunFolder, identity: dict[str, Any]) -> list[str]:
    """Refuse another run than the one in the folder. Gives a note where that cannot be told."""
    stored = run.manifest().identity
    earlier = _flatten(recipe_of(Settings())) | stored  # A later release's setting had its default.
    earlier["video.estimator"] = stored.get("video.estimator", "published")  # The default then.
    if not run.manifest().task.startswith("video"):
        earlier |= {name: one for name, one in identity.items() if name.startswith("video.")}
    if "data" in stored:
        earlier["video.track"] = identity["video.track"]  # The video tasks keep its fixed crop.
    for name in sorted(earlier.keys() & identity.keys(), key=lambda name: ("." in name, name)):
        before, now = earlier[name], identity[name]
        if before == now or (name in DIGESTS and name not in stored):
            continue
        difference = DIGESTS.get(name, f"{name} = {before}, not {now}")
        code = name.partition("code of ")[2]
        difference = f"other code for {code}" if code else difference
        remedy = "Give another --out, or delete it"
        # A training's limit picks what is learned; an evaluation's only adds samples.
        if name == "limit" and identity["command"] == "evaluate":
            if before is not None and (now is None or now > before):
                continue
            difference = f"a larger sample ({f'limit = {before}' if before else 'no limit'})"
            remedy = "A run can only grow: keep or raise --limit, or give another --out"
        raise InputError(run.path, f"it holds a run with {difference}", remedy)
    return [FORMAT_1_NOTE] if stored.get("data") and "data files" not in stored else []
