"""Step 1: what an author writes, and how a course folder is read."""
