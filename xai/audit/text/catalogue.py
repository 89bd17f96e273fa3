"""What `--tests` takes for a text model. Importing this needs nothing."""

TESTS = {
    "phrase": "Adds and removes the phrases that seem to matter, or the one of `phrase:WORDS`",
    "digits": "Removes the digits, and adds some numbers",
    "punctuation": "Removes the punctuation, and adds some",
    "case": "Writes the text in lower case, and in capitals",
    "links": "Removes links, e-mail addresses and @names, and adds some",
    "markup": "Removes tags, entities and the # of hashtags, and adds some",
    "emoji": "Removes emoji and emoticons, and adds neutral ones",
    "spacing": "Tidies spaces and line breaks, and adds some",
    "start": "Removes the header or first words, and puts another text's in front",
    "end": "Removes the signature or last words, and appends another text's",
    "length": "Repeats a short text, and keeps either half of any",
    "typos": "Swaps two letters in a tenth of the words",
    "lookalikes": "Writes a tenth of the words with look-alike Cyrillic letters",
    "irrelevant": "Appends a sentence that says nothing",
    "identity": "Swaps a term for a group of people for another, and adds such terms",
    "names": "Swaps a first name for another, and adds such names",
    "places": "Swaps a country or city for another, and adds such places",
    "one_side": "Pairs: takes one text away, or from another row, which should change the answer",
    "shuffled": "Pairs: makes the second text of the first one's words, shuffled",
    "copy": "Pairs: appends a copy of the first text to the second",
}
