"""Exercises, their checks, their data and their named mistakes."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any

from fitgrade.course.symptom import Symptom

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

Function = Callable[..., Any]
Arguments = tuple[Any, ...]


class Data:
    """Tuples of arguments: a `ladder` of tiny ones, then `count` from each strategy.

    A strategy may come as a pair (strategy, count), to give it a share of its own.
    """

    def __init__(
        self,
        *strategies: "SearchStrategy[Arguments] | tuple[SearchStrategy[Arguments], int]",
        ladder: Sequence[Arguments] = (),
        count: int = 100,
    ) -> None:
        self.shares = [s if isinstance(s, tuple) else (s, count) for s in strategies]
        self.ladder = list(ladder)


@dataclass(frozen=True)
class Check:
    function: Function  # (student, reference, *arguments); its docstring is the rule
    data: Data
    cases: int | None
    may_miss: int

    @property
    def rule(self) -> str:
        return " ".join((self.function.__doc__ or self.function.__name__).split())

    @property
    def parameters(self) -> tuple[str, ...]:
        code = self.function.__code__
        return code.co_varnames[2 : code.co_argcount]


@dataclass
class Exercise:
    """A function, one method of a class ("Class.method"), or a check that `combines` others.

    `forbid` holds patterns of "module.function" that a graded call may not use.
    """

    id: str
    _: KW_ONLY
    points: float
    forbid: Sequence[str] = ()
    combines: Sequence[str] = ()
    checks: list[Check] = field(default_factory=list, init=False)
    symptoms: list[Symptom] = field(default_factory=list, init=False)
    grader: str = field(default="", init=False)

    @property
    def name(self) -> str:
        """What the student defines, and the id under which its parts are reported together."""
        return self.id.partition(".")[0]

    def check(
        self, data: Data, *, cases: int | None = None, may_miss: int = 0
    ) -> Callable[[Function], Function]:
        """Add a check, on the ladder and all drawn cases, or only so many of them.

        `may_miss` forgives a wrong value on that many drawn cases, for numerical searches.
        """

        def add(function: Function) -> Function:
            self.checks.append(Check(function, data, cases, may_miss))
            return function

        return add


@dataclass
class Mistake:
    """A named way to be wrong, recognised by behaving like one of its variants."""

    id: str
    hint: str
    share: float = 0
    variants: list[tuple[str, Function]] = field(default_factory=list, init=False)

    def of(self, exercise: str, *variants: Function) -> "Mistake":
        """Add wrong functions. For a part of a class: wrong methods, or whole wrong classes."""
        self.variants += [(exercise, variant) for variant in variants]
        return self
