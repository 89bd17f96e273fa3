"""Texts as cases."""

from collections.abc import Iterator, Mapping
from typing import Any

from attriscope.callbacks.explain import Explain, Prepared
from attriscope.datamodules.text.examples import TextExample
from attriscope.lightning_modules.text.prediction import Predictor
from attriscope.runs.samples import SampleStore
from attriscope.settings.text_explaining import SegmentSettings
from attriscope.xai.plan import Plan


class ExplainTexts(Explain):
    def __init__(
        self,
        store: SampleStore,
        plan: Plan,
        segments: SegmentSettings,
        seed: int,
        classes: Mapping[str, int],
        by_word: bool = False,
    ) -> None:
        """`classes` gives the model's class for each label of the data that has one."""
        super().__init__(store, plan)
        self.predictor = Predictor(segments, seed, classes, by_word, plan.needs("answers"))

    def cases(self, module: Any, batch: list[TextExample], outputs: Any) -> Iterator[Prepared]:
        for example in batch:
            yield Prepared(*self.predictor(module, example), {})
