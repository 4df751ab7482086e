"""Views of the result record."""
