"""The summary's keys and the settings that may be shared. What is not listed here stays at home.

A key may hold a user's content, as `test/phrase:<word>/rate` and `condition/<column>/<value>/...`
do. So a pattern has `\\w+` only where nothing but a name from code can stand.
"""

import re
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

from attriscope.runs.folder import Manifest
from attriscope.settings.shareable import typed_settings
from attriscope.settings.video_models import DEMOS, ESTIMATORS
from attriscope.xai.audit.test import Test
from attriscope.xai.audit.text.catalogue import TESTS as TEXT_TESTS

# What records measure, besides the run's methods and its metrics.
SUBJECTS = r"model|mask|planted|cue|cue_test|motion cue|leakage(_top\d+)?|(region|probe)/\w+"
MEASURES = (
    r"hr_(pred|true|error|quality)|snr|macc|waveform_\w+|colour|brightness|motion"
    r"|lost_at|distance|share|share_per_area|area|(only|without)(_keeps_rate)?"
    r"|zeros_\w+|(flow_)?restored_\w+|kept_median|flow_trivial_cut_share"
)
INTERVAL = "(_low|_high|_n)?"
# Keys whose value is a number. `{method}` and `{metric}` are the run's, and `{test}` those of its
# tests that have an id of ours.
NUMBERS = [
    r"format_version|epoch|step|run/unfinished",
    r"samples/(done|skipped|groups)|inputs/skipped|model/(inputs|errors|not_a_number)",
    r"{method}/{metric}(_margin|_over_gutek)?|{method}/checks_(passed|run)",
    r"train/(loss|loss_time|loss_freq|learning_rate|epochs|steps|clips)",
    r"val/(loss|accuracy|waveform_pearson|hr_\w+)",
    r"test/(n|accuracy|micro_f1|majority_share|error|constant_error)",
    r"test/{test}/rate|tests/\w+|require/(met|not_met)|change/\w+",
    r"(known_pulse|hr|waveform|doubt|ablation|decomposition|correlation|planted)/\w+",
    r"condition/(true_rate|movement|brightness|face_size)/(under|over|[\d.]+ to) [\d.]+/\w+",
    r"probe/\w+/\w+",
    r"phrases/(tried|confirmed)",
    r"twins/(planned|planted|proven|audit_top3|audit_clean|(lamp|nod|cheek)/proven)",
    r"shift/texts|\w+/(wasserstein|wasserstein_without_twins|forest_random|forest_paired)",
]
# Keys whose value is in our own words.
WORDS = [
    r"task|command|run/version|train/picked_on|segments/splitter|mask/name",
    r"model/(kind|outputs|scale)",
    r"verdict/(text|metric|control|best)|{method}/verdict|planted/best|probe/\w+/unit",
]
OUR_MODELS = (*DEMOS, *ESTIMATORS)
# A user's own network is named for its class, or as they like.
ARCHITECTURES = re.compile(
    r"RhythmFormer|Green|CHROM|POS|PhysNet|FactorizePhys(Big)?|TS-?CAN|DeepPhys|EfficientPhys"
    r"|PhysFormer|iBVPNet",
    re.IGNORECASE,
)


class ShareableKeys:
    def __init__(self, manifest: Manifest | None = None, tests: Iterable[Test] = ()) -> None:
        methods, metrics = (manifest.methods, manifest.metrics) if manifest else ({}, {})
        method = "|".join([SUBJECTS, *map(re.escape, methods)])
        metric = "|".join([MEASURES, *map(re.escape, metrics)])
        test = "|".join(re.escape(one.id) for one in tests if has_our_id(one))
        parts = {"method": f"({method})", "metric": f"({metric})", "test": f"({test})"}
        self._names = re.compile(f"{method}|{metric}")
        self._titles = {info.title for info in metrics.values()}
        self._numbers, self._words = (
            re.compile(f"({'|'.join(keys)}){end}".format(**parts))
            for keys, end in [(NUMBERS, INTERVAL), (WORDS, "")]
        )

    def is_name(self, text: str) -> bool:
        """Whether it names a method or a metric."""
        return text in self._titles or bool(self._names.fullmatch(text))

    def of(self, summary: Mapping[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in summary.items() if self._may_go(key, value)}

    def _may_go(self, key: str, value: object) -> bool:
        if key == "model/architecture":
            return bool(ARCHITECTURES.fullmatch(str(value)))
        return bool(
            self._words.fullmatch(key) or (is_number(value) and self._numbers.fullmatch(key))
        )


def has_our_id(test: Test) -> bool:
    """A built-in text test's words may name a class, while its id, such as `digits`, cannot."""
    return test.shareable or test.id in TEXT_TESTS


def is_number(value: object) -> bool:
    return value is None or isinstance(value, Real)


def shareable_row(row: Mapping[str, Any]) -> dict[str, Any]:
    """Of a training's history."""
    return ShareableKeys().of(row)


def shareable_config(config: Mapping[str, Any], manifest: Manifest) -> dict[str, Any]:
    """Numbers, switches, choices from a fixed list, and the names of methods and of our models."""
    named = {"task": manifest.task, "methods": [*manifest.methods], "metrics": [*manifest.metrics]}
    model = {"ckpt": config["ckpt"]} if config.get("ckpt") in OUR_MODELS else {}
    return typed_settings(config) | named | model
