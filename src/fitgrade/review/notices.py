"""Notices are worded for the command line. In the app, they point to the button instead."""

import re

from fitgrade.results import corrections
from fitgrade.results.upkeep import standing

THEIR_PAGE = "on the student's page"
REMEDIES = {
    corrections.KEEP_OR_DROP: f"Press “Keep it” or “Drop it” {THEIR_PAGE}.",
    corrections.CHANGE_OR_KEEP: f"Change it, or press “Keep it” {THEIR_PAGE}.",
    standing.CHOOSE_OR_KEEP: f"Else press “Count this one” or “Keep it” {THEIR_PAGE}.",
    standing.KEEP: f"To accept it, press “Keep it” {THEIR_PAGE}.",
    standing.CHOOSE: f"“Count this one” {THEIR_PAGE} changes which counts.",
}


def for_the_app(line: str) -> str:
    for command, button in REMEDIES.items():
        line = line.replace(command, button)
    return re.sub(r'add --overwrite ".*"', f"press “Replace it” {THEIR_PAGE}", line)
