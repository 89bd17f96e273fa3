"""The report of a distribution-shift run."""
