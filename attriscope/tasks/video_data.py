"""Which clips a video task gets: real recordings, or rendered ones."""

from collections.abc import Container
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

from attriscope.datamodules.render.clips import rendered_clips
from attriscope.datamodules.render.faces import Part, is_photo_folder
from attriscope.datamodules.sampling import spread_sample
from attriscope.datamodules.video.clips import ClipSet
from attriscope.datamodules.video.layouts import find_sources
from attriscope.datamodules.video.metadata import first_names
from attriscope.datamodules.video.prepare import open_sources
from attriscope.datamodules.video.source import Source, all_of
from attriscope.datamodules.video.splits import (
    WHO_IS_WHO,
    check_who_is_who,
    guessed_subjects,
    split_subjects,
)
from attriscope.errors import InputError
from attriscope.files import content_digest, digest
from attriscope.runs.folder import Manifest, RunFolder
from attriscope.runs.format_1 import format_1_digest, format_1_identity
from attriscope.settings import Settings
from attriscope.xai.statistics import MIN_GROUPS

NO_LABEL = "it has no usable pulse label, which training needs"
FIXED_CROP = "This run began with a fixed crop, and keeps it. To follow faces, give another --out."
GUESSED = (
    "Each folder (without folders, each video) was taken as another person. If one person is in "
    "several, intervals may be too narrow: give --video.metadata."
)


class Parts(NamedTuple):
    train: ClipSet
    validation: ClipSet | None
    test: ClipSet | None
    trained_on: set[str]  # What the checkpoint remembers.


def is_rendered(settings: Settings) -> bool:
    return settings.data is None or is_photo_folder(Path(settings.data))


def _rendered(settings: Settings, part: Part) -> ClipSet:
    photographs = Path(settings.data) if settings.data else None
    return rendered_clips(settings.render, settings.video, part, settings.seed, photographs)


def _rendering_note(settings: Settings) -> str:
    faces = "the given photographs" if settings.data else "built-in faces, as no --data was given"
    return f"The video is rendered from {faces}. Figures on it say little about real video."


def chosen_clips(clips: ClipSet, settings: Settings) -> list[int]:
    groups = [recording.group for recording, _ in clips.entries]
    return spread_sample(groups, settings.limit, settings.seed)


def training_parts(settings: Settings, manifest: Manifest) -> Parts:
    if is_rendered(settings):
        manifest.notes.append(_rendering_note(settings))
        train, validation = _rendered(settings, "train"), _rendered(settings, "validation")
        test = None if settings.split.test_data else _rendered(settings, "test")
        parts = Parts(train, validation, test, _subjects(train) | _subjects(validation))
    else:
        parts = _split_recordings(settings, manifest)
    for role, clips in (("training", parts.train), ("validation", parts.validation)):
        if clips is not None:
            _keep_labelled(clips, role, settings, manifest)
    parts.train.entries = [parts.train.entries[i] for i in chosen_clips(parts.train, settings)]
    if data := settings.split.test_data:
        people = _stated_subjects(settings)
        test = _unseen_clips(data, parts.trained_on, settings, manifest, people)
        parts = parts._replace(test=test)
    if parts.test is not None:
        list_recordings(parts.test, manifest)
    return parts


def _subjects(clips: ClipSet) -> set[str]:
    return {recording.group for recording, _ in clips.entries}


def _stated_subjects(settings: Settings) -> set[str]:
    """The people whom --video.metadata names in --data. Other videos of them are no test."""
    if is_rendered(settings) or not settings.data:
        return set()
    return {one.group.casefold() for one in _find(settings.data, settings) if one.layout_group}


def _split_recordings(settings: Settings, manifest: Manifest) -> Parts:
    """Only usable subjects are dealt out, so that a bad video cannot empty a part."""
    assert settings.data is not None
    sources = _sources(settings.data, settings, manifest)
    if settings.fix:
        sources = _not_audited(sources, settings.fix, manifest)
    if not _has_begun(settings):
        check_who_is_who(sources, settings.split)  # A run that has begun keeps its split.
    clips = open_sources(sources, settings.data, settings.video)
    usable = _subjects(clips)
    sources = [one for one in sources if one.group in usable]
    split = split_subjects(sources, settings.split, settings.seed)
    for name, subjects in split._asdict().items():
        if subjects:
            verb = name.replace("ation", "ate")
            manifest.notes.append(f"Subjects to {verb} on: {_list(subjects)}.")
    held_out = split.validation | split.test
    return Parts(
        clips.of({recording.group for recording in clips.recordings} - held_out),
        clips.of(split.validation) if split.validation else None,
        clips.of(split.test) if split.test else None,
        {source.known_as() for source in sources if source.group not in split.test},
    )


def _has_begun(settings: Settings) -> bool:
    return bool(settings.out) and RunFolder(str(settings.out)).manifest_path.exists()


def check_subjects(settings: Settings, has_tests: bool, manifest: Manifest) -> None:
    """A person is one piece of evidence, so their five videos must not confirm a fault."""
    if is_rendered(settings):
        return
    sources = _find(str(settings.data), settings)
    if not (guessed := guessed_subjects(sources, settings.split, MIN_GROUPS)):
        return
    if has_tests and not (settings.baseline or _has_begun(settings)):
        cause = (
            f"nothing says who is in {first_names(guessed)}, so one person's videos could count "
            "as several people's in a test"
        )
        raise InputError("--data", cause, WHO_IS_WHO)
    manifest.notes.append(GUESSED)


def _not_audited(sources: list[Source], fix: str, manifest: Manifest) -> list[Source]:
    """The audit's people stay out of training, so that replaying it proves something."""
    audited = {one.group for one in RunFolder(fix).samples} & {one.group for one in sources}
    if all(one.group in audited for one in sources):
        cause = "the audit used all of its people, and these must stay out of training"
        raise InputError("--data", cause, "Give videos of other people")
    if audited:
        manifest.notes.append(f"Left out, since the audit used them: {_list(audited)}.")
    return [one for one in sources if one.group not in audited]


def _keep_labelled(clips: ClipSet, role: str, settings: Settings, manifest: Manifest) -> None:
    for one in clips.recordings:
        if one.status == "done" and not one.labelled:
            one = replace(one, status="skipped", note=f"{NO_LABEL}. {one.note}".strip())
        if one.status == "skipped":
            manifest.skipped_inputs[one.name] = one.note
            manifest.recordings.append(asdict(one))
        elif not is_rendered(settings):
            manifest.recordings.append(asdict(replace(one, status=role)))
    clips.entries = [one for one in clips.entries if one[0].labelled and clips.shows_face(*one)]
    if not clips.entries:
        raise InputError(
            settings.data or "--data",
            "none of the videos to train or validate on has a usable pulse label",
            "Put a .csv or .txt of the same name beside each video",
        )


def evaluation_clips(settings: Settings, trained_on: Container[str], manifest: Manifest) -> ClipSet:
    if is_rendered(settings):
        manifest.notes.append(_rendering_note(settings))
        clips = _rendered(settings, "test")
        if seen := {one for one in _subjects(clips) if one in trained_on}:  # In another folder.
            manifest.notes.append(f"The model was trained on faces of these names: {_list(seen)}.")
    else:
        assert settings.data is not None
        clips = _unseen_clips(settings.data, trained_on, settings, manifest)
    list_recordings(clips, manifest)
    return clips


def _unseen_clips(
    data: str,
    trained_on: Container[str],
    settings: Settings,
    manifest: Manifest,
    people: Container[str] = (),
) -> ClipSet:
    sources = _sources(data, settings, manifest)
    subjects = {source.group for source in sources}
    seen = {source.group for source in sources if source.is_among(trained_on)}
    seen |= {subject for subject in subjects if subject.casefold() in people}
    if seen and settings.include_trained:
        manifest.notes.append(f"The model was trained on these subjects: {_list(seen)}.")
        return open_sources(sources, data, settings.video)
    offer = ", or add --include_trained" if manifest.command == "evaluate" else ""
    if seen == subjects:
        cause = "the model is trained on every subject there"
        if all_of(name := sources[0].data_set()) in trained_on:
            cause = f"these weights were trained on {name}, so their errors there would be too low"
        raise InputError(data, cause, f"Give other data{offer}")
    if seen:
        manifest.notes.append(f"Left out, since the model was trained on them: {_list(seen)}.")
    return open_sources([one for one in sources if one.group not in seen], data, settings.video)


def list_recordings(clips: ClipSet, manifest: Manifest) -> None:
    manifest.recordings += [asdict(one) for one in clips.recordings]
    manifest.skipped_inputs |= {r.name: r.note for r in clips.recordings if r.status == "skipped"}


def data_identity(settings: Settings) -> dict[str, str]:
    """A single video's label lies beside `--data`, and the test data apart from it."""
    paths = [settings.split.test_data, None if is_rendered(settings) else settings.data]
    sources = [source for path in paths if path for source in _find(path, settings)]
    if not sources:
        return {}
    content = content_digest([file for one in sources for file in one.files()])
    identity = {"recording files": digest([(one.name, one.group) for one in sources], content)}
    if format_1_identity(settings):
        files = [file for one in sources for file in (one.label_path, one.path) if file]
        identity["recordings"] = format_1_digest(files)
    return identity


def _find(data: str, settings: Settings) -> list[Source]:
    """With two paths of data, the metadata may be for only one of them."""
    return find_sources(data, settings.video.metadata, settings.split.test_data is None)


def _sources(data: str, settings: Settings, manifest: Manifest) -> list[Source]:
    sources = _find(data, settings)
    if format_1_identity(settings):  # It goes on with the crop and the split that it began with.
        if settings.video.track:
            manifest.notes.append(FIXED_CROP)
        settings.video.track = False
        return [replace(source, group=source.format_1_group()) for source in sources]
    return sources


def _list(subjects: set[str]) -> str:
    return ", ".join(sorted(subjects, key=lambda name: (len(name), name)))
