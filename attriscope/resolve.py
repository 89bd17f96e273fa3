"""From flags to settings: defaults, then the checkpoint's recipe, `--config`, and the flags.

Whatever can be refused without importing torch is refused first, so that a typo costs no wait.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any

from attriscope.datamodules.text.layouts import could_be_hub_name, looks_like_text
from attriscope.errors import InputError
from attriscope.importing import call_named, names_code
from attriscope.launchers import check_launch
from attriscope.lightning_modules.video.toolbox_config import ToolboxConfig
from attriscope.settings import Objects, Settings
from attriscope.settings.parser import build_settings
from attriscope.settings.recipes import experiment_recipe, merge, read_recipe
from attriscope.settings.video_data import BAND, FILE_SETTINGS, stored_reading
from attriscope.settings.video_models import DEMOS, ESTIMATORS

RUNS = Path("runs")


def checkpoint_file(ckpt: str) -> Path | None:
    """None for a Hugging Face name or folder."""
    path = DEMOS.get(ckpt, Path(ckpt))
    return path if path.is_file() else None


def resolve(command: str, flags: dict[str, Any], objects: Objects | None = None) -> Settings:
    flags, objects = dict(flags), objects or Objects()
    config = flags.pop("config", None)
    given = merge(read_recipe(config) if config else {}, flags)
    for name in ("ckpt", "data", "out", "baseline", "fix"):
        if isinstance(given.get(name), str) and given[name].startswith("~"):
            given[name] = str(Path(given[name]).expanduser())
    if command == "evaluate" and given.get("baseline"):
        given = _on_baseline(given, objects)
    source = str(config or command)
    needs = given.pop("needs", None) or []
    first = build_settings(given, source)
    first.objects = objects
    if command == "train" and first.fix and not first.resume:
        inherited = _fixing_base(first)
    elif command == "train":
        inherited = _training_base(first, bool(config))
    else:
        inherited = _checkpoint_base(first, given)
        _check_task(first, given.get("task"), inherited["task"], source)
        inherited = merge(inherited, experiment_recipe(first.experiment, inherited["task"]))
    inherited = merge(inherited, _reading_as_begun(inherited.get("out", first.out)))
    settings = build_settings(merge(inherited, given), source) if inherited else first
    settings.objects = objects
    check_launch(settings.trainer)
    if command == "train" and settings.task == "text" and settings.ckpt and not settings.fix:
        cause = "a text training starts from a Hugging Face name or folder"
        raise InputError("--ckpt", cause, "Give it as --classifier.encoder, or add --fix")
    for name in needs:
        if _setting(settings, name) is None:
            raise InputError(source, "this recipe has no data of its own", f"Give --{name}")
    _check_data(settings, is_video=settings.task == "video")
    _check_path("--split.test_data", settings.split.test_data, may_be_name=False)
    return settings


def _reading_as_begun(out: str | None) -> dict[str, Any]:
    """A run that is resumed goes on reading rates as it did."""
    with suppress(InputError):
        if out and (Path(out) / "run.json").is_file():
            return {"video": stored_reading(read_recipe(Path(out) / "config.yaml")["video"])}
    return {}


def _on_baseline(given: dict[str, Any], objects: Objects) -> dict[str, Any]:
    from attriscope.runs.baseline import IN_MEMORY, inherited_settings

    baseline = str(given["baseline"])
    inherited = inherited_settings(baseline)
    if given.get("seed", inherited["seed"]) != inherited["seed"]:
        raise InputError("--seed", "the baseline's changes come from its own seed", "Leave it out")
    if str(inherited["data"]).endswith(IN_MEMORY) and "data" not in given:
        from attriscope.tasks.replaying import baseline_corpus

        objects.data = baseline_corpus(baseline)
    return merge(inherited, given)


def _setting(section: object, name: str) -> object:
    for key in name.split("."):
        section = getattr(section, key, None)
    return section


def _check_data(settings: Settings, is_video: bool) -> None:
    if settings.objects.data is None:
        _check_path("--data", settings.data, may_be_name=not is_video)
    elif is_video:
        raise InputError("data", "a video model reads files", "Give the path of a video or folder")


def _check_path(flag: str, value: str | None, may_be_name: bool) -> None:
    if value is None or (value and Path(value).exists()):
        return
    if not (may_be_name and could_be_hub_name(value)):
        raise InputError(value or flag, "there is no such file or folder", f"Check {flag}")


def _training_base(settings: Settings, has_config: bool) -> dict[str, Any]:
    if settings.resume:
        out = Path(settings.out) if settings.out else _latest_training()
        if not (out / "checkpoints" / "last.ckpt").is_file():
            raise InputError(
                out, "it has no checkpoint to resume from", "Leave out --resume to start afresh"
            )
        return {**read_recipe(out / "config.yaml"), "out": str(out)}
    if not has_config and _has_texts(settings):
        return read_recipe("text")
    return {}


def _fixing_base(settings: Settings) -> dict[str, Any]:
    """The model's own settings, as evaluation finds them, and a short training."""
    from attriscope.runs.baseline import finished_audit
    from attriscope.runs.folder import RunFolder

    finished_audit(fix := str(settings.fix), "--fix")
    if settings.ckpt is None:
        raise InputError("--fix", "no model is named", "Give the audited model as --ckpt")
    if _task_without_checkpoint(settings, settings.ckpt):
        cause = "only our checkpoints and Hugging Face classifiers are trained here"
        raise InputError("--fix", cause, "Use attriscope.augment(run) in your own training")
    base = _checkpoint_base(settings, {})
    _check_task(settings, RunFolder(fix).manifest().task, base["task"], fix)
    if base["task"] == "text" and settings.data is None and "data" not in base:
        raise InputError("--fix", "there are no texts to train on", "Give --data")
    return merge(base, experiment_recipe("fix", base["task"]))


def _has_texts(settings: Settings) -> bool:
    in_memory = settings.objects.data is not None
    return in_memory or bool(settings.data and looks_like_text(settings.data))


def _latest_training() -> Path:
    checkpoints = list(RUNS.glob("*/checkpoints/last.ckpt"))
    if not checkpoints:
        raise InputError("--resume", f"no training is under {RUNS}/", "Name its folder with --out")
    return max(checkpoints, key=lambda path: path.stat().st_mtime).parent.parent


def _checkpoint_base(settings: Settings, given: dict[str, Any]) -> dict[str, Any]:
    """The part of the checkpoint's recipe that evaluation follows."""
    if settings.ckpt is None:
        if settings.task not in ("video", "text", "shift"):
            return {"task": settings.task}  # An experiment that fits a model of its own.
        raise InputError("evaluate", "no model is named", "Give --ckpt, such as `--ckpt demo`")
    if (task := _task_without_checkpoint(settings, settings.ckpt)) is not None:
        return {"task": task, "video": _own_video(settings, given) if task == "video" else {}}
    _check_path("--ckpt", None if settings.ckpt in DEMOS else settings.ckpt, may_be_name=True)
    is_video = settings.ckpt in DEMOS or settings.ckpt.endswith(".pth")
    _check_data(settings, is_video)
    if (trained := Path(settings.ckpt) / "checkpoints" / "last.ckpt").is_file():
        raise InputError(settings.ckpt, "this is a run folder", f"Give --ckpt {trained}")
    path = checkpoint_file(settings.ckpt)
    if path is None:
        return {"task": "text"}

    from attriscope.lightning_modules.checkpoints import KEY, own_recipe, read_checkpoint

    stamp = read_checkpoint(path)[KEY]
    recipe = own_recipe(path, stamp["recipe"])
    base = {name: recipe.get(name, {}) for name in ("model", "video", "classifier")}
    base["video"] = {k: v for k, v in base["video"].items() if k not in FILE_SETTINGS}
    # The band that a model was trained on does not bound the rates of new data.
    low, high = base["video"].pop("band", BAND)
    base["video"] |= {"band": [min(low, BAND[0]), max(high, BAND[1])], "estimator": "fundamental"}
    if settings.ckpt in DEMOS:  # Trained on rendered faces, which are held in place either way.
        base["video"]["track"] = True
    own_data = recipe.get("split", {}).get("test_data") or recipe.get("data")
    if own_data and settings.text is None and _is_own_data(settings.data, own_data):
        base |= {"data": own_data, **{name: recipe[name] for name in ("video", "corpus")}}
        base["video"] = base["video"] | stored_reading(base["video"])
    return {"task": stamp["task"], **base}


def _task_without_checkpoint(settings: Settings, ckpt: str) -> str | None:
    """For a classical estimator, a Toolbox model, or one that the user's code makes."""
    objects = settings.objects
    if objects.model is None and names_code(ckpt):
        if (model := call_named(ckpt)) is None:
            raise InputError(ckpt, "it returns nothing", "Let it return your model")
        objects.model = model
    if objects.model is not None:
        # A PulseModel says so itself. Texts come with too many kinds of model for a list.
        task = getattr(type(objects.model), "attriscope_task", "text")
        is_file = objects.data is None and settings.data and Path(settings.data).exists()
        if task == "text" and is_file and not _has_texts(settings):
            cause = (
                f"{settings.data} holds no texts, and a pulse model must say what clips it takes"
            )
            raise InputError(ckpt, cause, "Give attriscope.PulseModel(model, size=72, frames=160)")
        return task
    is_toolbox = settings.toolbox.path or settings.toolbox.config
    return "video" if ckpt in ESTIMATORS or is_toolbox else None


def _own_video(settings: Settings, given: dict[str, Any]) -> dict[str, Any]:
    """The clips that a pulse model without a checkpoint of ours asks for."""
    if settings.objects.model is not None:
        return settings.objects.model.video()
    if settings.ckpt in ESTIMATORS:
        return {"normalise": "none"}
    fps = settings.video.fps if "fps" in (given.get("video") or {}) else None
    return ToolboxConfig(settings.toolbox).video(Path(str(settings.ckpt)), fps)


def _is_own_data(data: str | None, own: str) -> bool:
    if data is None:
        return Path(own).exists()
    return Path(data).resolve() == Path(own).resolve()


def _check_task(settings: Settings, wanted: str | None, actual: str, source: str) -> None:
    model = settings.ckpt or source
    if wanted is not None and (wanted == "video") != (actual == "video"):
        raise InputError(
            model, f"this is a {actual} model, and {source} is for {wanted}", "Change one of them"
        )
    has_text = settings.text is not None or _has_texts(settings)
    if actual == "video" and has_text:
        raise InputError(
            model,
            "this is a video model, and it was given text",
            "Give videos, or a text model such as a Hugging Face name",
        )
    if settings.question is not None and settings.text is None:
        raise InputError("--question", "it has no text to go with", "Add --text")
