"""The audit: a test, the runner that tries it, and the finding that comes of it."""
