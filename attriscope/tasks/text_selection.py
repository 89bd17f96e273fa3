"""Which texts of a corpus a run covers, with a note on all that it leaves out."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence

from attriscope.callbacks.texts import NO_ANSWER
from attriscope.datamodules.sampling import spread_sample
from attriscope.datamodules.text.corpus import Corpus
from attriscope.errors import InputError
from attriscope.lightning_modules.text.labels import match_labels
from attriscope.settings.text_explaining import Unit
from attriscope.xai.text.segments import split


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

    def classes(self, names: Sequence[str]) -> dict[str, int]:
        """The model's class for each label of the data, if all of them have one."""
        labels = self.corpus.column("label")
        found = sorted({labels[index] for index in self.indices} - {""})
        if found and not match_labels(names, found):
            self.notes.append(
                f"No accuracy is given: the data's labels ({', '.join(found[:10])}) are neither "
                f"the names nor the indices of the model's classes ({', '.join(names[:10])})."
            )
        return match_labels(names, found)

    def keep_built_in(self, with_questions: bool) -> None:
        """The built-in texts serve two kinds of model."""
        questions = self.corpus.column("question")
        self.indices = [index for index in self.indices if bool(questions[index]) == with_questions]
        self.notes.append("The texts are the built-in ones. Give your own with --data or --text.")

    def keep_unseen(self, trained_on: Collection[str]) -> None:
        unseen = set(self.corpus.unseen(trained_on))
        self._leave_out(
            lambda index: "" if index in unseen else "the checkpoint was trained on them",
            "Give other texts, or --include_trained",
        )

    def keep_long(self, at_least: int, unit: Unit) -> None:
        def reason(index: int) -> str:
            short = len(split(self.corpus[index].text, unit)) < at_least
            return f"they have fewer than {at_least} {unit}s" if short else ""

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
