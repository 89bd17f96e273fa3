"""The tests of a pulse model. `running.py` puts them on the runner."""
