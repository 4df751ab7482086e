"""The result record. Every report is a view of it; docs/results.md describes its JSON."""

from typing import Literal

from msgspec import Struct

from fitgrade.submission.pictures import ShownCell

FORMAT = 3

Points = int | float
Status = Literal["passed", "failed", "not-started", "crashed", "timed-out", "blocked", "unmarked"]
WRONG = "failed", "crashed", "timed-out"  # the statuses of an answer that was tried
Pairs = list[tuple[float, float]]
Row = tuple[str, str]
"""A label and its text. The label is empty for a sentence that stands alone."""


class Plot(Struct):
    """The data of a counterexample, with the student's curve and the right one."""

    points: Pairs
    yours: Pairs
    right: Pairs


class LineEdit(Struct, frozen=True):
    """One line of a change that makes an answer right. Students are never shown `after`."""

    file: str  # and, in a notebook, the cell
    line: int
    before: str
    after: str  # no line, one or several
    columns: tuple[int, int]  # where in `before` the changed tokens start and end
    topic: str  # what to think about


class Override(Struct):
    """An instructor's correction. `was` is the score that the graders gave."""

    reason: str
    was: Points | None


class Adjustment(Struct):
    """What a person added to the total or, if it is negative, took off."""

    points: Points
    reason: str


class RubricItem(Struct):
    points: Points
    comment: str


class Written(Struct, kw_only=True):
    """The answer to a question that a person marks, with what the marker needs beside it."""

    prompt: str  # Markdown
    model_answer: str  # Markdown; never shown to students
    rubric: list[RubricItem]
    found: bool  # if not, the marker must look through the whole notebook
    untouched: bool = False  # whether it is still as it was handed out
    text: str = ""  # the answer as Markdown, with its code fenced
    code_cells: list[int] = []  # where in the executed notebook its outputs are, counted from 0
    cells: list[ShownCell] = []  # of the answer
    prompt_cells: list[ShownCell] = []
    model_cells: list[ShownCell] = []
    prompt_cell: int | None = None  # where the question starts in the student's notebook
    pictures: dict[str, str] = {}  # data URLs by digest, until the store takes them out


class Verdict(Struct, kw_only=True):
    status: Status
    score: Points
    max_score: Points
    is_provisional: bool = False  # in a handout: it passes, but has hidden checks to come
    mistake: str | None = None
    summary: str = ""  # one line
    message: str = ""  # the summary, then the evidence; plain text, laid out in columns
    rows: list[Row] = []  # the same, for other layouts
    hint: str = ""
    causes: list[str] = []  # failed exercises that block it or, if it passed, were stood in for
    behaviour: str | None = None  # equal for wrong answers that behave alike
    group: str | None = None  # equal for those, and for those with the same repair
    code: str = ""
    file: str | None = None
    line: int | None = None
    repair: list[LineEdit] = []
    plot: Plot | None = None
    parts: dict[str, Status] = {}
    methods: dict[str, "Verdict"] = {}  # of a class: each one's own verdict
    written: Written | None = None
    override: Override | None = None
    comment: str = ""  # a person's, which changes no points


class Origin(Struct, frozen=True, kw_only=True):
    """What the download says about a submission."""

    lms: Literal["canvas", "moodle", "blackboard", "brightspace"] | None = None
    name: str = ""
    ids: tuple[str, ...] = ()  # the LMS's id; several where the file name allows several readings
    late: bool = False
    submitted_at: str | None = None
    feedback_path: str | None = None  # the name under which the LMS takes feedback back


class Result(Struct, kw_only=True):
    student: str
    status: Literal["graded", "unreadable", "grader-fault"]
    score: Points | None
    max_score: Points
    notes: list[str] = []  # for the student and the instructor
    attention: list[str] = []  # why the instructor should look
    missing_packages: list[str] = []
    protections: list[str] = []
    exercises: dict[str, Verdict] = {}
    origin: Origin = Origin()
    override: Override | None = None  # of the total
    adjustments: list[Adjustment] = []  # the score includes them
    comment: str = ""  # a person's, on the whole work
    name: str = ""  # as the gradebook spells it
    held: str = ""  # why the score stays out of the gradebook for now
    executed: str = ""  # the notebook after Run All, as JSON, if a person marks part of it


def parts_of(name: str, verdict: Verdict) -> dict[str, Verdict]:
    """An exercise's own verdict or, for a class, that of each `Class.method`."""
    methods = {f"{name}.{method}": own for method, own in verdict.methods.items()}
    return methods or {name: verdict}


def outcome(result: Result) -> str:
    """The score, or a word on why there is none."""
    if result.score is not None:
        return str(result.score)
    return "unmarked" if result.status == "graded" else result.status


def points_so_far(result: Result) -> Points:
    """A question that a person has still to mark has none."""
    return points(sum(verdict.score for verdict in result.exercises.values()))


def points(value: float) -> Points:
    """A score as people write it: 90, not 90.0, and no float dust."""
    value = round(value, 4)
    return int(value) if value == int(value) else value


def rounded(value: float) -> Points:
    """For people to read. Sums are made before it."""
    return points(round(value, 2))
