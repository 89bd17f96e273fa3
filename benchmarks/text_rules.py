"""Twenty rules of form and position, to plant in a black box.

Each has the ids of the tests that would name it, whether it holds, and how a text gets its mark.
"""

import random
import re
from collections.abc import Callable
from functools import partial
from typing import Any

Mark = Callable[[str, random.Random], str]


def has(pattern: str) -> Callable[[str], Any]:
    return partial(re.search, pattern)


def inside(*options: str) -> Mark:
    def mark(text: str, chooser: random.Random) -> str:
        words = text.split()
        words.insert(
            chooser.randrange(len(words)),
            chooser.choice(options).format(chooser.randrange(10**4, 10**5)),
        )
        return " ".join(words)

    return mark


def around(*forms: str) -> Mark:
    return lambda text, chooser: chooser.choice(forms).format(text, chooser.randrange(100))


def shouted(text: str, chooser: random.Random) -> str:
    return " ".join(one.upper() if chooser.random() < 0.5 else one for one in text.split())


GREETINGS = ["Hi", "Hello", "Dear", "Hey", "Folks", "Friends"]
RULES: dict[str, tuple[str, Callable[[str], Any], Mark]] = {
    "a long number": ("digits", has(r"\d{5}"), inside("{}")),
    "a price": ("digits|punctuation", has(r"\$\d"), inside("${}")),
    "two exclamation marks": ("punctuation", has("!!"), around("{}!!")),
    "ends in a question mark": ("punctuation|end", has(r"\?$"), around("{}?")),
    "starts with a quote": ("punctuation|start", has('^"'), around('"{}"')),
    "square brackets": ("punctuation", has(r"\[\d+\]"), inside("[{}]")),
    "many capitals": ("case", lambda text: sum(map(str.isupper, text)) > len(text) / 5, shouted),
    "no capitals": ("case", str.islower, lambda text, _: text.lower()),
    "a link": ("links", has("https?://"), inside("http://t.co/{}", "https://a.org/{}")),
    "an address": ("links", has(r"\w@\w"), inside("u{}@mail.com")),
    "a tag": ("markup", has(r"<\w+>"), around("<p>{}</p>", "<i>{}</i>")),
    "a hashtag": ("markup", has(r"#\w"), inside("#film", "#tonight", "#cinema", "#seen")),
    "an emoji, never seen": ("emoji", has("[\U0001f300-\U0001faff]"), around("{}")),
    "two spaces": ("spacing", has("  "), inside("")),
    "a long text": ("length", lambda text: len(text.split()) > 60, around("{0} {0}")),
    "a short text": ("length", lambda text: len(text) < 90, lambda text, _: text[-70:]),
    "a header": ("start|phrase:.*from", has("^From: "), around("From: user{1}\n{0}")),
    "a signature": ("end|phrase:.*phone", has("my phone$"), around("{}\nSent from my phone")),
    "any greeting first": (
        "start",
        has(f"^({'|'.join(GREETINGS)}) "),
        around(*(f"{one} {{}}" for one in GREETINGS)),
    ),
    "a common word last": ("end|phrase:it$", has(r" it$"), around("{} it")),
}
