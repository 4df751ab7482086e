"""Step 4: student code, run in a process of its own."""
