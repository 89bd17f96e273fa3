"""SQuAD 1.1 and 2.0, SQuADShifts and XQuAD, nested or in Hugging Face's flat layout."""

from collections.abc import Iterator
from typing import Any

from attriscope.datamodules.text.examples import (
    ANSWERABILITY,
    TextExample,
    fingerprint,
    plain_line_breaks,
)
from attriscope.errors import InputError


def is_flat(row: dict[str, Any]) -> bool:
    return "context" in row and "question" in row and isinstance(row.get("answers"), list | dict)


def is_nested(content: Any) -> bool:
    articles = content.get("data") if isinstance(content, dict) else None
    first = articles[0] if isinstance(articles, list) and articles else None
    return isinstance(first, dict) and "paragraphs" in first


def flatten(content: dict[str, Any], source: str) -> Iterator[dict[str, Any]]:
    """A row a question, as in the flat layout."""
    for number, article in enumerate(content["data"], start=1):
        try:
            title = article.get("title") or f"article {number}"
            for paragraph in article["paragraphs"]:
                for question in paragraph["qas"]:
                    yield {
                        "answers": [],
                        **question,
                        "title": title,
                        "context": paragraph["context"],
                    }
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(
                source,
                f"article {number} is not in SQuAD's layout",
                "Give each article `paragraphs`, each with a `context` and its `qas`",
            ) from error


def question_example(row: dict[str, Any], fallback_id: str) -> TextExample:
    name = fallback_id if row.get("id") in (None, "") else str(row["id"])
    try:
        context, question = row["context"], row["question"].strip()
        text, answers = plain_line_breaks(context), _answers(row["answers"])
        misplaced = any(start < 0 or not context.startswith(said, start) for said, start in answers)
    except (KeyError, TypeError, AttributeError, ValueError, OverflowError):
        skipped = "its context, question or answers are not in SQuAD's layout"
        return TextExample(name, name, "", skipped=skipped)

    skipped = ""
    if not text.strip():
        skipped = "the text is empty"
    elif not question:
        skipped = "the question is empty"
    elif misplaced:
        skipped = "an answer's offset does not match its text"
    starts = {len(plain_line_breaks(context[:start])) for _, start in answers}
    return TextExample(
        id=name,
        group=str(row.get("title") or fingerprint(text)),
        text=text,
        question=question,
        label=ANSWERABILITY[bool(answers)],
        answer_starts=[] if skipped else sorted(starts),
        skipped=skipped,
        is_question=True,
    )


def _answers(answers: Any) -> list[tuple[str, int]]:
    """Each answer's text and offset, from a list of answers or from two parallel lists."""
    if isinstance(answers, dict):
        pairs = list(zip(answers["text"], answers["answer_start"], strict=True))
    else:
        pairs = [(answer["text"], answer["answer_start"]) for answer in answers]
    return [(said, int(start)) for said, start in pairs]
