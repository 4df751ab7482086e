"""Makes a question of each answer: compared with the solution's if that is fair, or else marked."""

import ast
import json
from dataclasses import dataclass, field, replace

from fitgrade.authoring.generating.asked import (
    GAP,
    Asked,
    Section,
    asked_in,
    given_text,
    sections_of,
)
from fitgrade.authoring.generating.deciding import UNCALLED, UNSET, decide, decide_on_data
from fitgrade.authoring.generating.observing import Observer
from fitgrade.authoring.generating.probe import Observed
from fitgrade.authoring.generating.writing import CHECKS, graders
from fitgrade.authoring.importing.from_plain import BY_MARKERS
from fitgrade.authoring.importing.original import Block, OriginalFile, Question
from fitgrade.authoring.importing.solved import solved_file, starter
from fitgrade.cases.draw import draw
from fitgrade.course.folder import Course
from fitgrade.files import Files
from fitgrade.sandbox.launch import Launcher


@dataclass
class Generated:
    questions: list[Asked | Question] = field(default_factory=list)  # but for imported ones
    advice: dict[str, list[str]] = field(default_factory=dict)  # by the question's id
    errors: list[str] = field(default_factory=list)  # of the solution's cells
    lacks_answers: bool = False  # for those errors


def generate(originals: list[OriginalFile], files: Files, launcher: Launcher) -> Generated:
    """A plain notebook gains a `check` below each answer, and questions for a person to mark."""
    sections = [section for original in originals for section in sections_of(original)]
    asked = [each for section in sections for each in asked_in(section)]
    scripts = [each for each in originals if each.script is not None]
    observers = {each: Observer(each, scripts, asked, files, launcher) for each in originals}
    kept = []
    for each in asked:
        observer = observers[each.section.original]
        if each.function and each.section.original.script:  # a notebook's calls come first
            observer = next((o for o in observers.values() if o.of(each) != Observed()), observer)
        seen = observer.of(each)
        if not seen.before or seen.before != seen.value:  # or it is only shown, as a table may be
            decide(each, observer)
            kept.append(each)
    result = Generated(errors=[error for each in observers.values() for error in each.errors])
    lacking = [each for each in kept if each.obstacle in (UNSET, UNCALLED) and not each.tested]
    result.lacks_answers = bool(result.errors and lacking)
    taken = {question.id for original in originals for question in original.questions}
    for each in kept:
        each.id = _unused(each.name, taken)
    if compared := [each for each in kept if each.is_compared]:
        _try_out(compared, scripts, files, launcher)
    for section in sections:
        _settle(section, [each for each in kept if each.section is section], taken, result)
    for original in originals:
        for block in original.blocks:
            result.questions += [block.question] if original.is_plain and block.question else []
            own = [each for each in kept if each.block is block]
            result.questions += [each for each in own if each.is_compared or original.script]
    return result


def _try_out(
    asked: list[Asked], scripts: list[OriginalFile], files: Files, launcher: Launcher
) -> None:
    """Draws the cases of a draft. That shows which checks work, and which answers vary."""
    draft = {**files, **graders(asked, is_draft=True)}
    for original in dict.fromkeys([*scripts, *(each.section.original for each in asked)]):
        blocks: list[Block] = []
        for block in original.blocks:
            below = [each for each in asked if each.section.answers[-1] is block]
            blocks += [block, *_checks(below)]
        draft[f"reference/{original.name}"] = solved_file(replace(original, blocks=blocks))
    course, problems = Course(draft), dict[str, str]()
    cases = draw(course, 0, mistakes=False, variations=1, launcher=launcher, problems=problems)
    for each in (each for each in asked if each.id in problems):
        cause = problems[each.id].partition("\n")[0].split(". ")[0].removeprefix(f"{CHECKS}: ")
        each.obstacle = f"its check fails on the solution ({cause[:200]})"
    decide_on_data([each for each in asked if each.is_compared], course, cases)


def _checks(asked: list[Asked]) -> list[Block]:
    lines = [(f"fitgrade.check({json.dumps(e.id)})", False) for e in asked if e.is_compared]
    return [Block("code", lines)] if lines else []


def _unused(name: str, taken: set[str]) -> str:
    names = (name if n == 1 else f"{name}_{n}" for n in range(1, len(taken) + 2))
    id = next(each for each in names if each not in taken)
    taken.add(id)
    return id


def _settle(section: Section, asked: list[Asked], taken: set[str], result: Generated) -> None:
    original = section.original
    for each in (each for each in asked if not each.is_compared):
        if each.tested:
            advice = f"Only its tests judge {each.name}, since {each.obstacle}."
            result.advice.setdefault(each.tested.id, []).append(advice)
        elif original.script is not None:
            advice = f"Not graded, since {each.obstacle}. Write a check for it."
            result.advice[each.id] = [advice]
        else:
            each.block.question = each.block.question or Question(each.id, 1)
            advice = f"A person marks {each.name}, since {each.obstacle}. Or write a check."
            result.advice.setdefault(each.block.question.id, []).append(advice)
    if not original.is_plain:
        return
    for block in dict.fromkeys(each.block for each in asked):
        _add_stubs(block, [each for each in asked if each.block is block])
    if original.script is not None or not section.answers:
        return
    has_gap = original.tool == BY_MARKERS or GAP.search(given_text(section.answers))
    if has_gap and not asked:
        question = section.answers[0].question = Question(_unused("code", taken), 1)
        result.advice[question.id] = ["A person marks this code. To compare it, ask for a name."]
    below = original.blocks.index(section.answers[-1]) + 1
    original.blocks[below:below] = _checks(asked)


def _add_stubs(block: Block, asked: list[Asked]) -> None:
    """Where markers hide a whole function, students get its first line."""
    for each in sorted(asked, key=lambda each: -each.node.lineno):
        node = each.node
        if isinstance(node, ast.FunctionDef) and not each.stub:
            stub = [f"def {each.name}({ast.unparse(node.args)}):", "    raise NotImplementedError"]
            start = (node.decorator_list[0] if node.decorator_list else node).lineno - 1
            block.lines.insert(node.end_lineno or 0, ("", False))
            block.lines[start:start] = [("", False), *map(starter, stub)]
