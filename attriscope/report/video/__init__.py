"""The sections of a video report."""
