"""The analyses of a text run."""
