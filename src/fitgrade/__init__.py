"""A property-based autograder. docs/design.md follows the one path through it."""


def check(exercise: str) -> None:
    """In a notebook: show the verdict on the definition of `exercise` that is live now."""
    # Imported late, since students' processes import this package and must not hold the judge.
    from fitgrade.commands.live import show_verdict

    show_verdict(exercise)
