"""Reads a student's files, chooses among them, and slices out each answer."""
