"""A results folder through a term: opening it, taking work in, and writing its reports."""
