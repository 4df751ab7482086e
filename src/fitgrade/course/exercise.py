"""Exercises, their checks, their data and their named mistakes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any

from fitgrade.course.modules import is_secret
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
class Varied:
    """The course's data as it is given, and then a variation of it, with a spare if `count` > 1.

    With no `file`, every table varies. A `strategy` draws `count` whole tables in the file's place.
    """

    file: str | None = None
    strategy: "SearchStrategy[Any] | None" = None
    _: KW_ONLY
    count: int = 3
    using: str | None = None  # another file of the course, as the one variation

    @property
    def is_automatic(self) -> bool:
        return self.strategy is None and self.using is None


GIVEN = Varied(count=0)


@dataclass(frozen=True, eq=False)
class Check:
    function: Function  # (student, reference, *arguments); its docstring is the rule
    data: Data | Varied
    cases: int | None = None
    may_miss: int = 0
    points: float | None = None
    hidden: bool = False
    names: tuple[str, ...] = ()  # of the arguments, if the function takes them as *arguments

    @property
    def rule(self) -> str:
        return " ".join((self.function.__doc__ or self.function.__name__).split())

    @property
    def parameters(self) -> tuple[str, ...]:
        code = self.function.__code__
        return self.names or code.co_varnames[2 : code.co_argcount]


@dataclass(eq=False)
class Exercise:
    """A function, one method of a class ("Class.method"), or a check that `combines` others.

    `forbid` holds patterns of "module.function" that a graded call may not use. With
    `keep_arguments`, a call that changes one of its arguments is wrong.
    """

    id: str
    _: KW_ONLY
    points: float
    forbid: Sequence[str] = ()
    keep_arguments: bool = False
    combines: Sequence[str] = ()
    part_of: str = ""  # the question with fixed tests that needs this too, if the course says so
    checks: list[Check] = field(default_factory=list, init=False)
    symptoms: list[Symptom] = field(default_factory=list, init=False)
    grader: str = field(default="", init=False)

    @property
    def name(self) -> str:
        """What the student defines, and the id under which its parts are reported together."""
        return self.id.partition(".")[0]

    def check(
        self,
        data: Data | Varied | None = None,
        *,
        cases: int | None = None,
        may_miss: int = 0,
        points: float | None = None,
    ) -> Callable[[Function], Function]:
        """Add a check, on the ladder and all drawn cases, or only so many of them.

        `may_miss` forgives a wrong value on that many drawn cases, for numerical searches.
        With `points`, the check earns that many of the exercise's points on its own.
        """
        if callable(data):
            raise TypeError(f"write @….check(), with its brackets, above {data.__name__}")

        def add(function: Function) -> Function:
            hidden = is_secret(function.__code__.co_filename)
            chosen = data or self.default_data()
            self.checks.append(Check(function, chosen, cases, may_miss, points, hidden))
            return function

        return add

    def default_data(self) -> Data | Varied:
        return Data(ladder=[()])

    def complete(self) -> None:
        """Called once every grader is loaded, to add the checks that need no writing."""

    def earned(self, failed: set[Check]) -> float:
        """The checks that have no points of their own earn the rest together."""
        if not failed:
            return self.points
        own = {check: check.points for check in self.checks if check.points is not None}
        shared = [check for check in self.checks if check not in own]
        rest = self.points - sum(own.values()) if shared and failed.isdisjoint(shared) else 0
        return rest + sum(points for check, points in own.items() if check not in failed)


def methods_among(ids: Iterable[str]) -> dict[str, list[str]]:
    """For each class, its methods that are exercises."""
    methods: dict[str, list[str]] = {}
    for name, _, method in (id.partition(".") for id in ids if "." in id):
        methods.setdefault(name, []).append(method)
    return methods


@dataclass
class Mistake:
    """A named way to be wrong, recognised by behaving like one of its variants."""

    id: str
    hint: str
    share: float = 0
    variants: list[tuple[str, Function]] = field(default_factory=list, init=False)

    def of(self, exercise: str, *variants: Function) -> "Mistake":
        """Add wrong functions. For a part of a class: wrong methods, or whole wrong classes.

        For a variable: functions that make the wrong value from `reference`.
        """
        self.variants += [(exercise, variant) for variant in variants]
        return self
