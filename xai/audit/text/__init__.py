"""The tests of a text model. `edits.change` applies a saved one, and `trials.py` tries it."""
