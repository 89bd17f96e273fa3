"""The text metrics, a family to a file."""
