"""The video methods, a family to a file."""
