"""The two passes of a text audit: explaining some texts, then trying phrases on the others."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict
from typing import Any

from attriscope.callbacks.explain import Explain, Explained, Prepared, SampleWriter
from attriscope.runs.samples import SampleStore
from attriscope.xai.samples import PhraseTrial
from attriscope.xai.text.audit.nominating import Cue
from attriscope.xai.text.audit.trials import Bench


class ExplainSome(Explain):
    """Predicts every text, and explains the chosen ones and those that the model gets wrong."""

    def __init__(self, texts: Explain, chosen: Collection[str]) -> None:
        super().__init__(texts.store, texts.plan)
        self.texts, self.chosen = texts, chosen

    def cases(self, module: Any, batch: Any, outputs: Any) -> Iterator[Prepared]:
        for prepared in self.texts.cases(module, batch, outputs):
            sample = prepared.sample
            is_wrong = any(one[:3] == ("model", "accuracy", 0) for one in sample.records)
            yield prepared if is_wrong or sample.id in self.chosen else prepared._replace(case=None)


class TryPhrases(SampleWriter):
    def __init__(self, store: SampleStore, bench: Bench, samples: int) -> None:
        """`samples` is the size of the run, which tells these trials from a smaller run's."""
        super().__init__(store)
        self.bench, self.samples = bench, samples

    def explain(
        self, module: Any, batch: Sequence[tuple[str, Cue]], outputs: Any
    ) -> Iterator[Explained]:
        for name, cue in batch:
            evidence = asdict(self.bench.try_out(cue))
            yield PhraseTrial(name, "", samples=self.samples, evidence=evidence), {}
