"""Step 3: from a download to each student's files, and from files to code."""
