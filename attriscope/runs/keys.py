"""The numbers that `summary.json` may hold, so that `--require` refuses a mistyped key at once."""

from collections.abc import Iterable
from difflib import get_close_matches
from fnmatch import fnmatchcase
from itertools import product

from attriscope.errors import InputError
from attriscope.runs.baseline import MEASURES, own_functions
from attriscope.runs.folder import Manifest
from attriscope.settings import Settings
from attriscope.settings.requirements import bounds
from attriscope.xai.audit.choosing import OUR_TESTS
from attriscope.xai.audit.finding import CHECKS
from attriscope.xai.declarations import name_of

ERRORS = ("mae", "rmse", "bias", "mape", "pearson", "loa", "within_5_bpm")
# By task, each section's names. A `*` stands for what only the data or the results can tell.
KEYS = {
    "": {
        "samples": "done skipped groups",
        "inputs": "skipped",
        "model": "inputs errors not_a_number",
        "tests": "failed passed not_run",
        "test/slice:*": "rate",
        "change": f"new worse not_run better fixed same {' '.join(MEASURES)}",
    },
    "text": {"phrases": "tried confirmed", "test/phrase:*": "rate", "model": "score error"},
    "video": {
        "hr": " ".join(f"{one} clip_{one} window_{one}" for one in ERRORS)
        + " recordings confident pred quality toolbox_mae confident_mae confident_clip_mae",
        "model": "hr_error hr_pred hr_true hr_quality snr waveform_pearson",
        "waveform": "pearson macc lag",
        "condition/*": "hr_mae clip_mae",
        "known_pulse": "lowest highest weakest read_at_*",
        **dict.fromkeys(("cue", "cue_test"), "colour brightness motion"),
        **dict.fromkeys(("test/region:*", "test/known_pulse:*"), "rate"),
        "region/*": "area share share_per_area only only_keeps_rate without without_keeps_rate",
        "probe/*": "threshold pos_threshold chrom_threshold lost_at captured doubted right_cause",
        **dict.fromkeys(("doubt", "decomposition", "correlation", "ablation", "planted"), "*"),
        **dict.fromkeys(("leakage*", "mask"), "*"),
    },
}
INTERVAL = ("", "_low", "_high", "_n")


def known_keys(manifest: Manifest, own_tests: Iterable[str] = ()) -> list[str]:
    """As patterns. Any of them may be followed by an interval's suffix."""
    sections = [*KEYS[""].items(), *KEYS.get(manifest.task, {}).items()]
    keys = [f"{section}/{name}" for section, names in sections for name in names.split()]
    scores = [*map("".join, product(manifest.metrics, ("", "_margin", "_over_gutek")))]
    # A method may score parts of its map, such as `rollout_pre` and `bi_feedback`.
    methods = ["model", *manifest.methods, *(f"{one}_pre" for one in manifest.methods), "bi_*"]
    keys += map("/".join, product(methods, [*scores, "checks_passed", "checks_run"]))
    if ours := OUR_TESTS.get(manifest.task):
        keys += [f"test/{one}/rate" for one in [*ours, *own_tests, *CHECKS]]
    return keys


def is_known(key: str, known: Iterable[str]) -> bool:
    return any(fnmatchcase(key, one + suffix) for one, suffix in product(known, INTERVAL))


def check_keys(settings: Settings, manifest: Manifest) -> None:
    for key, _, _ in bounds(settings.require):
        known = known_keys(manifest, map(name_of, own_functions(settings)))
        if not is_known(key, known):
            near = get_close_matches(key, known, n=1)
            remedy = f"Perhaps you mean {near[0]}" if near else "See an earlier summary.json"
            raise InputError("--require", f"this run's summary will have no key {key}", remedy)
