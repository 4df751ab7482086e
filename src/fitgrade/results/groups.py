"""Answers that are wrong in one way: by a named mistake, the same repair, or behaving alike."""

import builtins
import hashlib
import keyword
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from fitgrade.results.record import LineEdit, Result, Verdict, parts_of


class Membership(NamedTuple):
    student: str
    work: str
    part: str
    label: str


class Member(NamedTuple):
    result: Result
    verdict: Verdict


@dataclass
class Group:
    part: str  # an exercise, or Class.method
    label: str
    members: list[Member] = field(default_factory=list)

    @property
    def exercise(self) -> str:
        return self.part.partition(".")[0]

    @property
    def example(self) -> Verdict:
        return self.samples()[0].verdict

    def samples(self) -> list[Member]:
        """Members whose code differs. The shortest is the easiest to read, so it is first."""
        distinct = {member.verdict.code: member for member in reversed(self.members)}
        return [distinct[code] for code in sorted(distinct, key=len)[:3]]


def label_of(verdict: Verdict) -> str | None:
    return verdict.mistake or verdict.group or verdict.behaviour


def wrong_answers(result: Result) -> Iterator[tuple[str, str, Verdict]]:
    """The part, label and verdict of each. Each method of a class counts on its own."""
    for name, verdict in result.exercises.items():
        for part, own in parts_of(name, verdict).items():
            label = label_of(own)
            if label and result.status == "graded":
                yield part, label, own


def wrong_alike(results: Iterable[Result]) -> list[Group]:
    """The largest first."""
    groups: dict[tuple[str, str], Group] = {}
    for result in results:
        for part, label, verdict in wrong_answers(result):
            group = groups.setdefault((part, label), Group(part, label))
            group.members.append(Member(result, verdict))
    return sorted(groups.values(), key=lambda group: -len(group.members))


def with_groups(result: Result, settle: Callable[[str, str], str]) -> Result:
    """Answers that behave alike stay together, under the repair of the first of them.

    `settle` takes a behaviour's key and a label, and gives the label that the key first had.
    """

    def grouped(part: str, verdict: Verdict) -> Verdict:
        if verdict.methods:
            methods = {m: grouped(f"{part}.{m}", own) for m, own in verdict.methods.items()}
            return replace(verdict, methods=methods)
        if verdict.mistake or not (verdict.behaviour or verdict.repair):
            return verdict
        label = _label_of_repair(verdict.repair) if verdict.repair else str(verdict.behaviour)
        return replace(verdict, group=settle(f"group {part} {verdict.behaviour or label}", label))

    return replace(result, exercises={n: grouped(n, v) for n, v in result.exercises.items()})


def _label_of_repair(repair: Sequence[LineEdit]) -> str:
    """Equal for repairs that drop and add the same, whatever the student's names and numbers."""
    before = Counter(word for edit in repair for word in _words(edit.before))
    after = Counter(word for edit in repair for word in _words(edit.after))
    dropped, added = sorted((before - after).elements()), sorted((after - before).elements())
    marked = [
        _words(edit.before[: edit.columns[0]])[-1:] + _words(edit.before[slice(*edit.columns)])
        for edit in repair
    ]
    change = (dropped, added) if dropped or added else marked  # as when two steps change places
    topics = sorted({edit.topic for edit in repair})
    return hashlib.sha256(ascii([topics, change]).encode()).hexdigest()[:12]


def _words(code: str) -> list[str]:
    def plain(word: str) -> str:
        is_known = keyword.iskeyword(word) or hasattr(builtins, word)
        is_free = word[0].isdigit() or (word.isidentifier() and not is_known)
        return ("0" if word[0].isdigit() else "name") if is_free else word.lstrip(".")

    pattern = r"""\d[\d.e]*|\.?\w+|"[^"]*"|'[^']*'|[-+*/<>=!@%^&|]+"""
    return [plain(word.replace("'", '"')) for word in re.findall(pattern, code.replace("np.", "."))]
