"""What the judge is told of an answer: where it is, its code, and what bears on it."""

import ast
import importlib.util
import inspect
import re
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import PurePosixPath
from typing import Any

from fitgrade.sandbox.protocol import Definition, Error
from fitgrade.student.failures import NOT_PACKAGES
from fitgrade.student.namespaces import USUAL_IMPORTS, Namespace, supplied_imports
from fitgrade.submission.answers import Answer, Answers, written_method
from fitgrade.submission.definitions import Binding, Kind, fits
from fitgrade.submission.program import Program
from fitgrade.submission.slices import Slice
from fitgrade.submission.statements import DEFINITIONS, IMPORTS, Statement, magic_of

LONGEST_CODE = 10_000
# IPython hands these to the shell, also without a `%` in a cell of one line.
SHELL_MAGICS = "bash", "sh", "sx", "system", "cp", "mv", "mkdir"


def on_absent(answers: Answers, names: Sequence[str]) -> Definition:
    definition = Definition(started=False, missing_packages=missing_packages(answers))
    for program in answers.programs(names[0]):
        for name in names:
            definition.notes += _near_misses(program, name, answers)
        if program.dynamic and not definition.file:  # `exec` may define it all the same
            definition.file = program.dynamic[-1].cell.file
            definition.involved = definition.writers = _labels(program.dynamic)
    return definition


def on_function(
    answers: Answers, name: str, method: str, part: Slice, space: Namespace, value: Any
) -> Definition:
    answer = answers.answer(name)
    assert answer
    statement = answer.binding.statement
    definition = _on_slice(answers, part, space, statement)
    definition.line = max(statement.line, answer.binding.node.lineno)
    if value is None:
        definition.started, definition.error = False, space.errors.get(statement)
    elif method:
        _narrow_to_method(definition, answer, f"{name}.{method}", value)
    definition.code = _with_own_modules(answers, part, definition.code)
    definition.places = 2 if part.changed_later else 1
    for used, writer in part.changed_later.items():
        if used != name:
            definition.changes.append(f"{name} uses {used}, which {writer.place} changes.")
    definition.rivals = [place(rival) for rival in answers.rivals(name)]
    _on_later_uses_of_the_name(definition, answers, name, answer)
    return definition


def on_variables(
    answers: Answers, names: Sequence[str], position: int, part: Slice, space: Namespace
) -> Definition:
    setters = [s for s in part.statements if not s.effects.binds.isdisjoint(names)]
    definition = _on_slice(answers, part, space, (setters or part.statements)[-1])
    definition.troubles = [error for error in space.errors.values() if error]
    for name in names:
        later = part.program.writers_around(name, position)[1]
        if again := [writer for writer in later if _replaces(writer, name)]:
            definition.changes.append(f"{name} is given another value in {again[0].place}.")
    return definition


def _replaces(statement: Statement, name: str) -> bool:
    """Adding a column to a table does not, but fitting a model again does."""
    calls = [call.function for call in statement.effects.calls if call.receiver == name]
    return name in statement.effects.binds or any("fit" in function for function in calls)


def place(binding: Binding) -> str:
    return f"{binding.statement.cell.label}, line {binding.node.lineno}"


def _on_slice(answers: Answers, part: Slice, space: Namespace, last: Statement) -> Definition:
    errors = [space.errors.get(statement) for statement in part.statements]
    return Definition(
        started=True,
        file=last.cell.file,
        label=last.cell.label,
        line=last.line,
        code=_code(part),
        troubles=[error for error in errors if error],
        involved=_labels(part.involved),
        writers=_labels(part.other_writers),
        shell=next(_shell_lines(answers, part.program, last), ""),
        notes=list(_rescues(part)),
        missing_packages=missing_packages(answers),
    )


def _narrow_to_method(definition: Definition, answer: Answer, id: str, kind: Any) -> None:
    method, statement = id.partition(".")[2], answer.binding.statement
    is_attached = any(method in each.text for each in answer.additions)
    if node := written_method(answer.binding.node, method):
        definition.line = node.lineno
    elif not is_attached and (loose := answer.loose_methods.get(method)):
        definition.label, definition.line = loose.statement.cell.label, loose.node.lineno
        definition.notes.append(f"{place(loose)}: {method} is outside its class, but counts.")
    elif not _comes_from_elsewhere(answer, kind, method):
        definition.started = False
        for broken in statement.cell.broken:
            if broken.defines == id:
                error, _, text = broken.error.partition(": ")
                source = broken.text.strip()[:200]
                definition.error = Error(error, text, statement.cell.label, broken.line, source)


def _comes_from_elsewhere(answer: Answer, kind: Any, method: str) -> bool:
    """Whether the method is inherited or assigned, and not a stub in the class itself."""
    if not inspect.isclass(kind):  # a factory, of whose products nothing is known yet
        return True
    if not hasattr(kind, method):
        return False
    found = inspect.unwrap(getattr(kind, method))
    if not inspect.isfunction(found):
        return True
    code, statement = found.__code__, answer.binding.statement
    lines = range(statement.line, (statement.node.end_lineno or 0) + 1)
    is_inside = code.co_filename == statement.cell.label and code.co_firstlineno in lines
    is_stub = is_inside and code.co_name == method
    return not is_stub and not found.__module__.startswith("fitgrade.")


def _on_later_uses_of_the_name(
    definition: Definition, answers: Answers, name: str, answer: Answer
) -> None:
    bindings = answer.program.bindings[name]
    later = bindings[bindings.index(answer.binding) + 1 :]
    counts = f"The one in {place(answer.binding)} counts."
    for binding in later:
        if binding.kind is Kind.OWN and not fits(binding, answers.wanted.argument_counts.get(name)):
            flag = f"{name} in {place(binding)} cannot take the exercise's arguments. {counts}"
            definition.notes.append(flag)
            definition.flags.append(flag)
        elif binding.kind is Kind.FOREIGN:
            definition.changes.append(f"{name} is given to something else in {place(binding)}.")
        elif binding.kind is Kind.DATA:
            definition.notes.append(f"{name} is given a value in {place(binding)}. {counts}")
            break
    files = {rival.statement.cell.file for rival in answers.rivals(name)} - {definition.file}
    for other in sorted(files):
        if answers.program(other) is not answer.program:
            definition.notes.append(
                f"{name} is started in both {definition.file} and {other}. "
                f"{definition.file} is the one that is graded."
            )


def _rescues(part: Slice) -> Iterator[str]:
    for name in supplied_imports(part):
        yield f"{name} is not imported. It counts as {USUAL_IMPORTS[name]}."
    for statement in part.statements:
        cell = statement.cell
        if cell.stray:
            yield f"{cell.label} is not a code cell, but it holds the only answer, so it counts."
        lines = range(statement.line, (statement.node.end_lineno or 0) + 1)
        if any(broken.retyped and broken.line in lines for broken in cell.broken):
            yield f"{cell.label}: pasted characters and tabs are read as plain ones."


def _near_misses(program: Program, name: str, answers: Answers) -> Iterator[str]:
    def plain(word: str) -> str:
        return word.lower().replace("_", "")

    is_variable = name in answers.wanted.variable_names
    for other, bindings in program.bindings.items():
        is_answer = any(b.kind is (Kind.DATA if is_variable else Kind.OWN) for b in bindings)
        if other not in answers.wanted.homes and plain(other) == plain(name) and is_answer:
            yield f"{other} is defined, but the exercise is named {name}."
    nested = re.compile(rf"(?m)^[ \t]+(def|class) +{re.escape(name)}\b")
    for statement in program.statements:
        if isinstance(statement.node, DEFINITIONS) and nested.search(statement.text):
            outer = statement.node.name
            yield f"{statement.place}: {name} is indented within {outer}, so nothing can call it."


def _shell_lines(answers: Answers, program: Program, last: Statement) -> Iterator[str]:
    for statement in program.opaque:
        calls = {call.function for call in statement.effects.calls}
        if "system" in calls or magic_of(statement.node)[0] in SHELL_MAGICS:
            yield statement.place
    for cell in answers.sources[last.cell.file]:
        if cell.broken and cell.source.partition(" ")[0] in SHELL_MAGICS:
            yield cell.label


def _labels(statements: Sequence[Statement]) -> list[str]:
    return list(dict.fromkeys(statement.cell.label for statement in statements))


def _code(part: Slice) -> str:
    blocks = dict.fromkeys(_written(statement) for statement in part.statements)
    spaced = (f"\n{block}\n" if "\n" in block else block for block in blocks)
    code = "\n".join(spaced).replace("\n\n\n", "\n\n").strip()
    return code if len(code) <= LONGEST_CODE else "# …\n" + code[-LONGEST_CODE:]


def _with_own_modules(answers: Answers, part: Slice, code: str) -> str:
    """After the helpers that it takes from the student's other files."""
    modules = {m.rpartition(".")[2] for each in part.statements for m in each.effects.imports}
    words = {word for each in part.statements for word in each.words}
    for file in answers.sources:
        if file.endswith(".py") and PurePosixPath(file).stem in modules:
            program = answers.program(file)
            names = [name for name in sorted(words) if _is_helper(answers, program, name)]
            if names and program is not part.program:
                helpers = _code(answers.imported(program, names))
                code = f"# In {file}:\n{helpers}\n\n{code}"
    return code[-2 * LONGEST_CODE :]


def _is_helper(answers: Answers, program: Program, name: str) -> bool:
    """A function or a value of that file's own, unless it is an exercise's answer."""
    answer = answers.answer(name) if name in answers.wanted.homes else None
    kinds = {binding.kind for binding in program.bindings.get(name, [])}
    return bool(kinds & {Kind.OWN, Kind.DATA}) and not (answer and answer.program is program)


def _written(statement: Statement) -> str:
    """As the student wrote it, with the lines that do not parse."""
    lines, blanks = statement.cell.source.splitlines(), statement.cell.lines
    first, last = statement.line, statement.node.end_lineno or statement.line
    if not statement.cell.broken or len(lines) > len(blanks):
        return statement.text
    while statement.broken and first > 1 and not blanks[first - 2]:
        first -= 1
    while last < len(lines) and not blanks[last] and lines[last].startswith((" ", "\t")):
        last += 1
    return "\n".join(lines[first - 1 : last]).strip("\n")


@cache
def missing_packages(answers: Answers) -> list[str]:
    """What the chosen files import that is neither installed nor handed in."""
    files = [*answers.sources, *answers.wanted.given, *answers.wanted.homes.values()]
    own = {part.removesuffix(".py") for file in files for part in PurePosixPath(file).parts}
    nodes = [s.node for file in answers.chosen for s in answers.program(file).statements]
    modules = {
        (node.module or "") if isinstance(node, ast.ImportFrom) else node.names[0].name
        for node in nodes
        if isinstance(node, IMPORTS) and not getattr(node, "level", 0)
    }
    names = {module.partition(".")[0] for module in modules} - own - NOT_PACKAGES
    return sorted(n for n in names if n not in sys.modules and not importlib.util.find_spec(n))
