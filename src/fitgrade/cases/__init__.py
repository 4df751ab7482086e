"""Cases, drawn once and replayed for everyone."""
