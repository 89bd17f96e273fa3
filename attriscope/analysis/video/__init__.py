"""The analyses of a video run."""
