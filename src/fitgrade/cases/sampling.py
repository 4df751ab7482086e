"""Draws from a check's strategies: tuples of arguments, or variations of the data files."""

import random
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import TYPE_CHECKING, Any
from unittest import mock

from fitgrade.course.exercise import Arguments, Data, Varied
from fitgrade.course.folder import Course
from fitgrade.course.growing import size
from fitgrade.course.modules import slip
from fitgrade.errors import CourseError

if TYPE_CHECKING:
    import hypothesis
    from hypothesis.strategies import SearchStrategy


def _settings(**own: Any) -> "hypothesis.settings":
    import hypothesis  # a course without strategies neither waits for it nor installs it

    return hypothesis.settings(
        hypothesis.settings.get_profile("default"),
        database=None,
        deadline=None,
        derandomize=False,
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
        **own,
    )


def draw_arguments(data: Data, seed: int, grader: str, where: str) -> list[Arguments]:
    """The smallest first."""
    drawn = [
        arguments
        for index, (strategy, count) in enumerate(data.shares)
        for arguments in _sample(strategy, count, seed * 100 + index, grader, where)
    ]
    everything = data.ladder + drawn
    if not everything or not all(isinstance(arguments, tuple) for arguments in everything):
        raise CourseError(f"{where} must give tuples of arguments. Use st.tuples(…).")
    return sorted(drawn, key=size)


def search_arguments(data: Data, is_wanted: Callable[[Arguments], bool]) -> None:
    """Offers drawn arguments and, once some are wanted, ever smaller ones."""
    import hypothesis.errors

    strategy = hypothesis.strategies.one_of([each for each, _ in data.shares])
    settings = _settings(max_examples=300)
    with _without_local_constants(), suppress(hypothesis.errors.HypothesisException):
        hypothesis.find(strategy, is_wanted, settings=settings, random=random.Random(0))


def authors_variations(
    course: Course, data: Varied, seed: int, grader: str, where: str
) -> list[dict[str, bytes]]:
    """For each variation that the author's own file or strategy gives, the file that differs."""
    tables = [name for name in course.given if name.lower().endswith((".csv", ".tsv"))]
    names = [data.file.removeprefix("exercises/")] if data.file else tables
    if data.file and names[0] not in course.given:
        raise CourseError(f"{where} varies {data.file}, which is not in exercises/.")
    if data.is_automatic:
        return []
    if len(names) != 1:
        raise CourseError(f'{where} must name the file to replace, as in Varied("data.csv", …).')
    if data.strategy is not None:
        # The first that Hypothesis draws is always the plainest.
        drawn = _sample(data.strategy, data.count + 1, seed, grader, where)[-data.count :]
        return [{names[0]: _as_file(content, where)} for content in drawn]
    if data.using is None or data.using not in course.files:
        raise CourseError(f"{where} uses {data.using}, which the course does not have.")
    return [{names[0]: course.files[data.using]}]


def _as_file(content: Any, where: str) -> bytes:
    content = content.to_csv(index=False) if hasattr(content, "to_csv") else content
    if not isinstance(content, str | bytes):
        raise CourseError(f"{where} must draw a DataFrame, or the text or bytes of a file.")
    return content.encode() if isinstance(content, str) else content


def spread(drawn: list[Any], count: int | None) -> list[Any]:
    """So many of them, of all sizes."""
    if count is None or count >= len(drawn):
        return drawn
    return [drawn[(i + 1) * len(drawn) // count - 1] for i in range(count)]


def _without_local_constants() -> AbstractContextManager[object]:
    """Hypothesis mixes in constants from the loaded modules, which differ between commands.

    It has no setting for that, and calls its interface for backends internal too. If these private
    names go, cases are still drawn, but a seed no longer fixes them. It remembers the constants
    that it has met, so every use of it must come through here. A handout never does.
    """
    providers = sys.modules.get("hypothesis.internal.conjecture.providers")
    no_constants = getattr(providers, "Constants", None)
    if no_constants is None or not hasattr(providers, "_get_local_constants"):
        return nullcontext()
    return mock.patch.object(providers, "_get_local_constants", no_constants)


def _sample(
    strategy: "SearchStrategy[Any]", count: int, seed: int, grader: str, where: str
) -> list[Any]:
    import hypothesis.errors

    found: list[Any] = []

    @hypothesis.seed(seed)
    @_settings(max_examples=count, phases=[hypothesis.Phase.generate])
    @hypothesis.given(strategy)
    def collect(value: Any) -> None:
        found.append(value)

    try:
        with _without_local_constants():
            collect()
    except hypothesis.errors.Unsatisfiable as error:
        raise CourseError(
            f"{where} has a strategy that yields nothing. Construct valid data; do not filter."
        ) from error
    except Exception as error:
        raise slip(error, grader, "Fix the strategy.") from error
    return found
