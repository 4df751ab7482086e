"""A property-based autograder. docs/design.md follows the one path through it."""
