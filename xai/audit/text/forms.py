"""What the tests of form and of families of words look for. The words are English."""

import regex

# By test, the kinds of word. A word is swapped for another of its kind.
FAMILIES = {
    name: [kind.split() for kind in kinds]
    for name, kinds in {
        "identity": [
            "white black Asian Latino Arab African European",
            "Christian Muslim Jewish Hindu Buddhist atheist",
            "Christians Muslims Jews Hindus Buddhists atheists",
            "gay straight lesbian bisexual queer transgender",
            "American Mexican Chinese Indian Russian Nigerian",
            "man woman",
            "men women",
            "immigrants refugees citizens",
            "disabled deaf autistic elderly",
        ],
        "names": [
            "James John David Michael Jamal Mohammed Carlos Wei",
            "Mary Emily Sarah Lakisha Fatima Maria Priya Mei",
        ],
        "places": [
            "America Canada Mexico France Germany Russia China India Iran Iraq Israel Nigeria",
            "London Paris Washington Moscow Beijing Lagos",
        ],
    }.items()
}
FORMS = {
    name: regex.compile(pattern)
    for name, pattern in {
        "digits": r"\p{Nd}+",
        # Not what holds a word together, as in "don't" or "3.5".
        "punctuation": r"(?!(?<=\w)['’./:_@-]\w)[\p{P}\p{Sc}\p{Sm}]",
        "links": r"(?i)\b(?:https?://|www\.)\S+|(?<![\w.+-])[\w.+-]*@\w+(?:[.-]\w+)*",
        "markup": r"</?[A-Za-z][^<>]{0,200}>|&#?\w+;|\[/?[a-z]+\]|\*\*|(?<!\S)#(?=\w)",
        "emoji": r"(?:\p{Extended_Pictographic}[\ufe0f\u200d\p{Emoji_Modifier}]*)+"
        r"|(?<!\S)[:;=]-?[()DPp](?!\S)",
        "spacing": r"\s\s+|[^\S ]| (?=[.,;:!?](?:\s|$))",
        "lower": r"\p{Lu}",
        "upper": r"\p{Ll}",
        "case": r"\b\p{Lu}{2,}\b",
        **{
            name: rf"(?i)\b(?:{'|'.join(word for kind in kinds for word in kind)})\b"
            for name, kinds in FAMILIES.items()
        },
    }.items()
}
