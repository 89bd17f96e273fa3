"""What `--tests` takes for a text model. Importing this needs nothing."""

TESTS = {
    "phrase": "Adds and removes the words and phrases that seem to matter",
}
