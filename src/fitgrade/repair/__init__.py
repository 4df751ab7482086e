"""Small edits of source text, and the search for one that makes a wrong answer right."""
