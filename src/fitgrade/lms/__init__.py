"""Downloads, who is who in them, and what goes back: gradebooks and feedback zips."""
