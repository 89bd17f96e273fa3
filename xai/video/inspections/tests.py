"""Names in `--metrics` that ask for the audit's tests, which run once every clip is explained."""

from attriscope.xai.samples import ClipSample
from attriscope.xai.video.case import ClipCase
from attriscope.xai.video.catalogue import VIDEO

audit = {"needs": ("pictures",), "among": "audit"}


@VIDEO.inspection("The tests of interference and of degraded video.", **audit)
def probes(case: ClipCase, sample: ClipSample) -> None: ...


@VIDEO.inspection("The test `cue`: each cue's share, measured by delaying it alone.", **audit)
def cue_tests(case: ClipCase, sample: ClipSample) -> None: ...


@VIDEO.inspection("The test `region`: the rate with only each region, and without it.", **audit)
def region_tests(case: ClipCase, sample: ClipSample) -> None: ...
