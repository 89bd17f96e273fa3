"""The video metrics, a family to a file."""
