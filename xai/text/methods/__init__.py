"""The text methods, a family to a file."""
