"""The text part of a report."""
