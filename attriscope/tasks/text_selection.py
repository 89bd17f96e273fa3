"""Which texts of a corpus a run covers, with a note on all that it leaves out."""

from collections import Counter
from collections.abc import Callable, Container
from contextlib import suppress
from itertools import islice
from pathlib import Path

from attriscope.datamodules.sampling import spread_sample
from attriscope.datamodules.text.corpus import Corpus
from attriscope.datamodules.text.examples import as_number
from attriscope.errors import InputError
from attriscope.lightning_modules.text.access import spans_of
from attriscope.lightning_modules.text.labels import match_labels
from attriscope.lightning_modules.text.loading import FIRST_TEXTS
from attriscope.lightning_modules.text.model import Input, TextModel, as_input
from attriscope.lightning_modules.text.prediction import NO_ANSWER
from attriscope.settings.text_explaining import SegmentSettings

FIRST_CHARACTERS = 10_000


def data_identity(corpus: Corpus, data: str | None) -> dict[str, str]:
    """For texts that no path pins down: those in memory, or from the Hub."""
    return {"texts": corpus.digest} if data and not Path(data).exists() else {}


class Selection:
    def __init__(self, corpus: Corpus, name: str) -> None:
        self.corpus, self.name = corpus, name
        self.indices = list(range(len(corpus)))
        self.notes: list[str] = []

    def has(self, field: str) -> bool:
        """Whether any selected text has a value in this field."""
        values = self.corpus.column(field)
        return any(values[index] for index in self.indices)

    def require_usable(self) -> None:
        reasons = self.corpus.column("skipped")
        if all(reasons[index] for index in self.indices):
            cause = f"no text can be used: {reasons[self.indices[0]]}"
            raise InputError(self.name, cause, "Check the data")

    def first_inputs(self, paired: bool) -> list[Input]:
        """The same few whatever the limit, so that a black box's outputs are read alike."""
        usable = (one for one in self.corpus if not one.skipped and (paired or not one.question))
        first = islice(usable, FIRST_TEXTS)
        return [as_input(one.text[:FIRST_CHARACTERS], one.question) for one in first]

    def classes(self, model: TextModel) -> dict[str, int]:
        """The model's class for each label of the data, if all of them have one."""
        single, several = self.corpus.column("label"), self.corpus.column("labels")
        named = {name for index in self.indices for name in several[index] or [single[index]]}
        found = sorted(named - {""})
        if model.kind == "score":
            if model.seeks_match and set(found) <= {"0", "1"}:
                return {name: int(name) for name in found}
            if found and (len(model.labels) > 1 or None in map(as_number, found)):
                self.notes.append("No error is given: the labels are not the model's one score.")
            return {}
        if model.kind == "classes" and self.corpus.label_kind == "multi":
            self.notes.append(
                "No accuracy is given: a text has several labels, and the model chooses one class. "
                "Give --classifier.outputs labels, or --corpus.label_kind class."
            )
            return {}
        classes = match_labels(model.labels, found)
        if classes and self._is_two_way_by_index(model):
            self.notes.append(
                "No accuracy is given: the labels are 0 and 1, and the model has "
                f"{len(model.labels)} outputs ({', '.join(model.labels[:10])}). Write the labels "
                "as those names, or say which outputs are 0 and 1 with --classifier.classes."
            )
            return {}
        if found and not classes:
            self.notes.append(
                f"No accuracy is given: the data's labels ({', '.join(found[:10])}) are neither "
                f"the names nor the indices of the model's classes ({', '.join(model.labels[:10])})"
                ". --classifier.classes renames those."
            )
        return classes

    def _is_two_way_by_index(self, model: TextModel) -> bool:
        """Such data's 1 is seldom the second of three outputs, which is usually "neutral"."""
        labels = set(self.corpus.column("label")) - {""}
        if self.corpus.label_kind == "multi" or len(model.labels) <= 2:
            return False
        return labels <= {"0", "1"} and not labels <= set(model.labels)

    def keep_built_in(self, with_questions: bool) -> None:
        """The built-in texts serve two kinds of model."""
        questions = self.corpus.column("question")
        self.indices = [index for index in self.indices if bool(questions[index]) == with_questions]
        self.notes.append("The texts are the built-in ones. Give your own with --data or --text.")

    def keep_unseen(self, trained_on: Container[str]) -> None:
        unseen = set(self.corpus.unseen(trained_on))
        self._leave_out(
            lambda index: "" if index in unseen else "the checkpoint was trained on them",
            "Give other texts, or --include_trained",
        )

    def keep_long(self, segments: SegmentSettings) -> None:
        at_least = segments.at_least

        def reason(index: int) -> str:
            with suppress(InputError):  # The run will say why it skips this one.
                if len(spans_of(self.corpus[index], segments)) < at_least:
                    return f"they have fewer than {at_least} {segments.unit}s"
            return ""

        if at_least > 1:
            self._leave_out(reason, "Lower --segments.at_least")

    def sample(self, limit: int, seed: int, needs_gold: bool) -> None:
        """A sample of the usable texts, shared equally between data sets and then their groups."""
        skipped, answers = self.corpus.column("skipped"), self.corpus.column("answer_starts")
        self._leave_out(
            lambda index: (
                skipped[index] or (NO_ANSWER if needs_gold and not answers[index] else "")
            ),
            "Check the data",
        )
        usable, sources = self.indices, self.corpus.column("source")
        by_source = spread_sample([sources[index] for index in usable], limit, seed)
        self.indices = []
        for source, share in Counter(sources[usable[place]] for place in by_source).items():
            own = [index for index in usable if sources[index] == source]
            groups = [self.corpus.groups[index] for index in own]
            self.indices += [own[place] for place in spread_sample(groups, share, seed)]
        if len(self.indices) < len(usable):
            self.notes.append(f"This is a sample of {limit:,} from {len(usable):,} texts.")

    def _leave_out(self, reason_for: Callable[[int], str], remedy: str) -> None:
        reasons = [reason_for(index) for index in self.indices]
        self.indices = [index for index, why in zip(self.indices, reasons, strict=True) if not why]
        if not self.indices:
            raise InputError(self.name, f"no text is left: {reasons[0]}", remedy)
        for reason, count in Counter(filter(None, reasons)).items():
            self.notes.append(f"Left out {count:,} of {len(reasons):,} texts: {reason}.")
