"""The result record, where it is kept, and the corrections to it."""
