"""From an audit's run folder to the augmentation that trains against its failed tests."""

from collections.abc import Callable, Sequence
from typing import Any

from attriscope.errors import InputError
from attriscope.files import digest
from attriscope.importing import code_digest
from attriscope.runs.baseline import finished_audit
from attriscope.runs.folder import Manifest, RunFolder
from attriscope.xai.audit.augmentation import Augmentation, failed_tests, require_own_named
from attriscope.xai.declarations import name_of


def augmentation(path: str, own: Sequence[Callable[..., Any]], flag: str = "--fix") -> Augmentation:
    """`own` are the user's tests, which a run folder never names for import."""
    audit, run = finished_audit(path, flag), RunFolder(path)
    tests = failed_tests(audit)
    functions = {name_of(one): one for one in own}
    require_own_named(tests, functions, path)
    if run.manifest().task == "text":
        from attriscope.xai.audit.text.augmentation import TextAugmentation
        from attriscope.xai.audit.text.edits import phrases_of
        from attriscope.xai.audit.text.words import Phrase

        fair = [Phrase(one) for one in run.config()["phrases"]["fair"]]
        expected = (one.test for one in audit.outcomes.values() if one.test.expected)
        fair += [one for test in expected for one in phrases_of(test.spec)]
        return TextAugmentation(tests, functions, [*dict.fromkeys(fair)])

    from attriscope.xai.audit.video.augmentation import ClipAugmentation

    video = run.config()["video"]
    return ClipAugmentation(tests, functions, fps=video["fps"], band=tuple(video["band"]))


def record_fix(change: Augmentation, path: str, manifest: Manifest) -> None:
    if not change.tests:
        cause = "it failed no test that training can mend"
        raise InputError(path, cause, "See its findings' remedies, or train without --fix")
    ids = dict.fromkeys(one.id for one in change.tests)
    manifest.notes.append(f"Trained against these failed tests: {', '.join(ids)}.")
    code = [code_digest(one) for one in change.functions.values()]
    manifest.identity["failed tests"] = digest([vars(one) for one in change.tests], code)
