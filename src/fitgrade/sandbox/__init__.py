"""Processes for code that is not trusted: starting, confining, limiting and ending them."""
