"""Step 6: the one result record, and where it is kept."""
