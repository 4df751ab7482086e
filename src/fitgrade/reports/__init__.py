"""Step 7: views of the result record."""
