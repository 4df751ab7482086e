"""Writes a check for each answer of a solution, from what the solution is seen to do."""
