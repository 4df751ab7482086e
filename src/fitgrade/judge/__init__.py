"""Step 5: from replies to verdicts."""
