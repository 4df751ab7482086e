"""Step 2: cases, drawn once and replayed for everyone."""
