"""A text's prediction as a sample, with the case that explains it, or the reason to skip it."""

from collections.abc import Mapping
from dataclasses import dataclass

from attriscope.datamodules.text.examples import TextExample
from attriscope.errors import InputError
from attriscope.lightning_modules.text.access import case_of, lacks_question
from attriscope.lightning_modules.text.model import ModelError, TextModel, as_input
from attriscope.lightning_modules.text.truth import judge
from attriscope.settings.text_explaining import SegmentSettings
from attriscope.xai.case import SkipSample
from attriscope.xai.samples import TextSample
from attriscope.xai.score import Record
from attriscope.xai.text.case import TextCase
from attriscope.xai.text.segments import SEPARATOR

NO_ANSWER = "the question has no answer"


@dataclass
class Predictor:
    segments: SegmentSettings
    seed: int
    classes: Mapping[str, int]
    by_word: bool
    needs_gold: bool  # Only texts whose answer is known, and found by the model, are kept.

    def __call__(
        self, model: TextModel, example: TextExample
    ) -> tuple[TextSample, TextCase | None]:
        sample = TextSample(example.id, example.group, source=example.source)
        try:
            return sample, self._case(sample, model, example)
        except SkipSample as reason:
            sample.skipped = str(reason)
        except ModelError:
            raise
        except InputError as error:
            sample.skipped = error.reason
        return sample, None

    def _case(self, sample: TextSample, model: TextModel, example: TextExample) -> TextCase:
        if example.skipped or not example.text.strip():
            raise SkipSample(example.skipped or "the text is empty")
        if lacks_question(model, bool(example.question)):
            raise SkipSample("the model needs a question, and there is none")
        windowed = model.window_note(as_input(example.text, example.question))
        if self.needs_gold and not example.answer_starts:
            raise SkipSample(NO_ANSWER)
        if self.needs_gold and windowed:
            raise SkipSample("the question and its text are longer than the model's limit")

        case = case_of(model, example, self.segments, self.seed)
        case.by_word = self.by_word
        [outputs], [log_odds] = case.box.answers([case.text])
        if self.needs_gold and not case.gold:
            raise SkipSample(NO_ANSWER)
        if self.needs_gold and log_odds[case.label] <= 0:
            raise SkipSample("the model calls the question unanswerable")

        is_binary = len(model.labels) == 2 and model.kind == "classes"
        sample.text, sample.question = case.text.replace(SEPARATOR, "\n"), case.question
        sample.side, sample.columns, sample.note = self.segments.side, example.columns, windowed
        sample.label = model.labels[case.label]
        sample.against = model.labels[1 - case.label] if is_binary else ""
        sample.output, sample.prediction = model.scale, float(outputs[case.label])
        sample.outputs, sample.log_odds = outputs.tolist(), log_odds.tolist()
        sample.spans, sample.gold = list(case.spans), list(case.gold)
        marks = judge(sample, model, example, self.classes)
        if self.segments.side == "both":
            sample.second_starts = case.text.index(SEPARATOR) + 1
        sample.records.append(Record("model", model.scale, sample.prediction, windowed))
        if not self.needs_gold:  # QUACKIE keeps only the right predictions.
            sample.records += [Record("model", name, value) for name, value in marks.items()]
        return case
