"""Where a run of a submission, or of the solutions, pauses for each exercise."""

import zlib
from collections.abc import Collection, Iterable
from functools import cache

from fitgrade.course.exercise import Exercise
from fitgrade.course.folder import Course
from fitgrade.course.questions import Choice
from fitgrade.course.tested import Notebook, Tested
from fitgrade.sandbox.protocol import CellToRun, Pause, RightValue
from fitgrade.submission.answers import Answer, Answers, Place
from fitgrade.submission.cells import Cell
from fitgrade.submission.choose import Work
from fitgrade.submission.definitions import Wanted
from fitgrade.submission.places import only_checks

Replacement = tuple[Answer, str, bytes]
"""A failed answer, one of its names, and the right value for that."""


class Pauses:
    def __init__(
        self, course: Course, wanted: Wanted, work: Work, reused: Collection[str] = ()
    ) -> None:
        """`reused` are the exercises whose tests read a name that the solution sets again."""
        self._course, self._wanted, self._reused = course, wanted, reused
        for each in course.exercises.values():
            if isinstance(each, Tested):  # cases of format 2 do not tell answers from given names
                names = sorted({name for test in each.tests for name in test.parameters})
                wanted.outlines[each.notebook.name].tested.setdefault(each.id, names)
        self.answers = Answers(work, wanted)
        self.answer = cache(self._find)
        self._modules = cache(self._names_in_modules)

    def cells(
        self,
        place: Place,
        stand_ins: Iterable[str] = (),
        replacements: Iterable[Replacement] = (),
    ) -> list[CellToRun]:
        """Those that run before the pause."""
        values: dict[tuple[str, int], dict[tuple[int, str], RightValue]] = {}
        for answer, name, value in replacements:
            index, line = self._last_set(answer, name)
            values.setdefault((answer.file, index), {})[line, name] = RightValue(line, name, value)
        found, functions = [], tuple(sorted(stand_ins))
        for file in place.files:
            notebook = self._notebook(file)
            for index, cell in enumerate(self.answers.parsed(file).cells):
                found.append(
                    CellToRun(
                        self.label(cell),
                        cell.source,
                        line=cell.line if cell.number is None else 0,
                        seed=notebook.seed,
                        seed_variable=notebook.seed_variable,
                        stand_ins=functions,
                        values=tuple(values.get((file, index), {}).values()),
                    )
                )
        if self.answers.work.live:  # so that running a check again changes no cell
            return [each for each in found[: place.cells] if not only_checks(each.source)]
        return found[: place.cells]

    def select(self, exercise: Exercise, place: Place, stand_ins: Iterable[str] = ()) -> Pause:
        names = self.answer(exercise).names
        return Pause(
            [exercise.id, *exercise.combines], names, self._modules(place.files), sorted(stand_ins)
        )

    def is_set_above(self, other: Exercise, answer: Answer) -> bool:
        """Whether a right value for the other exercise would go in before this answer's place."""
        theirs = self.answer(other)
        place = next((each.cells for each in answer.places if each.files), 0)
        indices = [self._last_set(theirs, name)[0] for name in theirs.names]
        return theirs.file == answer.file and any(index < place for index in indices)

    def _find(self, exercise: Exercise) -> Answer:
        id, answers = exercise.id, self.answers
        if isinstance(exercise, Tested):
            return answers.of_tests(id, exercise.notebook.name, is_reused=id in self._reused)
        if id in self._wanted.variables:
            is_choice = isinstance(exercise, Choice)
            return answers.of_variables(id, only_at_the_end=is_choice, part_of=exercise.part_of)
        if exercise.name in self._wanted.file_by_name:
            return answers.of_function(id)
        parts = [self.answer(self._course.exercises[part]) for part in exercise.combines]
        return answers.of_combination(id, parts)

    def _names_in_modules(self, run_as_cells: tuple[str, ...]) -> dict[str, str]:
        files = {name: self.answers.file_of([name]) for name in self._wanted.file_by_name}
        return {
            name: file
            for name, file in files.items()
            if file not in run_as_cells and not self.answers.parsed(file).is_notebook
        }

    def _last_set(self, answer: Answer, name: str) -> tuple[int, int]:
        """The cell and the last line of the statement after which a right value goes in."""
        place = next((each.cells for each in answer.places if each.files), 0)
        setters = self.answers.parsed(answer.file).setters([name])
        setters = [each for each in setters if each.index in answer.cells]
        if above := [each for each in setters if each.index < place] or setters[:1]:
            return above[-1].index, above[-1].node.end_lineno or 0
        return answer.cells.start, 0

    def _notebook(self, file: str) -> Notebook:
        name = self.answers.notebook_of(file)
        tested = (each for each in self._course.exercises.values() if isinstance(each, Tested))
        return next((each.notebook for each in tested if each.notebook.name == name), Notebook(""))

    def label(self, cell: Cell) -> str:
        """In a running notebook, a cell keeps its name when others come and go."""
        if self.answers.work.live and cell.number is not None:
            return f"{cell.file}, cell {zlib.crc32(cell.source.encode())}"
        return cell.label
