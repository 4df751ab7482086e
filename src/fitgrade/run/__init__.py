"""Student code, run in a process of its own."""
