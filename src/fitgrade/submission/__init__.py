"""Reads a student's files, chooses among them, and finds the place of each answer."""
