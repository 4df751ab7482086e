"""One run of a submission: its cells from the top, with a pause wherever an answer is tested."""

import ast
import contextlib
import functools
import importlib
import linecache
import random
import re
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec.structs import replace

from fitgrade import wire
from fitgrade.sandbox import protocol as p
from fitgrade.student.calls import seed
from fitgrade.student.failures import Failures
from fitgrade.student.imports import OwnModules
from fitgrade.student.outputs import Outputs
from fitgrade.student.watch import Watcher
from fitgrade.submission.cells import Cell, first_line
from fitgrade.submission.mend import mend
from fitgrade.submission.names import bound_by
from fitgrade.submission.statements import DEFINITIONS, IMPORTS, pieces

if TYPE_CHECKING:
    from fitgrade.student.shell import Shell

# A deleted import lives on in the student's kernel, so they cannot see that it is gone.
USUAL_IMPORTS = {"np": "numpy", "pd": "pandas", "math": "math", "plt": "matplotlib.pyplot"}
_USUAL_NAME = re.compile(rf"\b({'|'.join(USUAL_IMPORTS)})\.")
MOST_ERRORS = 200
Names = dict[str, Any]


class Run:
    def __init__(
        self, channel: p.Channel, setup: p.Setup, failures: Failures, shell: "Shell | None"
    ) -> None:
        self._channel, self._failures, self._shell = channel, failures, shell
        self.names: Names = shell.user_ns if shell else {}
        self._watcher = Watcher(channel, setup)
        self._modules = OwnModules(setup, self._run_module)
        self._paused = p.Paused([])
        self._stopped: dict[str, p.Error] = {}
        self._place = ""  # of the cell that is running
        self._selected = p.Pause()
        self._replaced: dict[str, tuple[Any, bytes]] = {}  # the student's value, and the right one
        self._before_checks: tuple[Any, Any, list[tuple[Names, Names]]] | None = None
        self._outputs = Outputs(shell) if shell and setup.role == "outputs" else None
        sys.meta_path.insert(0, self._modules)
        seed(setup.seed)

    def pause(self, request: p.Pause) -> p.Paused:
        self._restore_state()
        self._selected, self._stopped = request, request.stopped
        self._paused = paused = p.Paused([])
        for cell in request.cells:
            self._watcher.begin(cell.stand_ins, request.timed_out)
            self.reseed(cell)
            self._run_cell(cell)
            paused.used |= self._watcher.called
        for cell in request.cells[-1:]:  # the tests at one place are as one more cell
            self.reseed(cell)
        timed_out = [each for each in request.timed_out if each not in request.exercises]
        self._watcher.begin(request.stand_ins, timed_out)
        for name in request.modules.keys() & request.names:
            self._modules.load(request.modules[name])
        for names in self._namespaces():
            self._watcher.watch(names)
        self._watcher.begin(request.stand_ins, timed_out)  # only the checks' calls count
        self._put_back_own_values()
        if request.wants_outputs and self._outputs:
            paused.outputs = self._with_pictures(self._outputs)
        self._announce("")
        del paused.errors[MOST_ERRORS:]
        return paused

    def _with_pictures(self, outputs: Outputs) -> list[p.Output]:
        """Each picture has a cell's time, and one that hangs is left out."""
        for number, figure in enumerate(outputs.figures):
            self._execute(f"picture {number}", functools.partial(outputs.draw, *figure))
        return [each for each in outputs.kept if each.data]

    def value(self, name: str) -> Any:
        file = self._selected.modules.get(name)
        names = vars(self._modules.load(file)) if file else self.names
        if name in names:
            return names[name]
        if name in self._watcher.stubs:
            return self._watcher.stubs[name]
        raise NameError(f"name {name!r} is not defined", name=name)

    def names_of(self, label: str) -> Names:
        """Where the code of this file or cell runs."""
        return vars(self._modules.loaded[label]) if label in self._modules.loaded else self.names

    def watch(self, names: Names) -> None:
        self._watcher.watch(names)

    def read(self, name: str) -> p.Answer:
        """Empty unless a copy is of the same kind."""
        with contextlib.suppress(Exception):
            value, objects = self.value(name), list[object]()
            data = wire.encode(value, objects)
            if not objects and (type(wire.decode(data)) is type(value) or np.isscalar(value)):
                return p.Answer(data)
            return p.Answer(p.Error("function" if callable(value) else "object", ""))
        return p.Answer(p.Error("NameError", ""))

    def remember_state(self) -> None:
        """Before a check's calls, so that the cells below run as if there had been none."""
        if self._before_checks is None:
            copies = [(names, dict(names)) for names in self._namespaces()]
            self._before_checks = random.getstate(), np.random.get_state(), copies

    def _restore_state(self) -> None:
        if self._before_checks:
            python_state, numpy_state, copies = self._before_checks
            random.setstate(python_state)
            np.random.set_state(numpy_state)
            for names, before in copies:
                for name in names.keys() - before.keys():
                    del names[name]
                names.update(before)
            self.close_figures()
        self._before_checks = None

    def _put_back_own_values(self) -> None:
        """An answer is judged on the student's value, though later cells get the right one."""
        for name in self._replaced.keys() & self._selected.names & self.names.keys():
            self.remember_state()
            own, right = self._replaced[name]
            # If it differs, the student's code went on with it after we had replaced it.
            if wire.encode(self.names[name]) == wire.encode(wire.decode(right)):
                self.names[name] = own

    def _namespaces(self) -> list[Names]:
        return [self.names, *map(vars, self._modules.loaded.values())]

    def _announce(self, place: str) -> None:
        """So that the judge knows what to leave out, should the process hang or die."""
        if place != self._place:
            self._place = place
            self._channel.send(p.At(place))

    def reseed(self, cell: p.CellToRun) -> None:
        if cell.seed is not None and cell.seed_variable:
            self.names[cell.seed_variable] = cell.seed
        elif cell.seed is not None:
            seed(cell.seed)

    def _run_cell(self, cell: p.CellToRun) -> None:
        shell, values = self._shell, list(cell.values)
        assert shell
        done = 0  # the last line that has run

        def after_statement(line: int, has_failed: bool) -> bool:
            nonlocal done
            due = [value for value in values if 0 < value.line <= line]
            if has_failed and not due:
                return True
            done = line
            for value in due:
                self._replace(value)
                values.remove(value)
            self._watcher.watch(self.names)
            self._draw_as_jupyter_does()
            return False

        def on_shell_line(is_used: bool) -> None:
            self._paused.shell_line = self._paused.shell_line or cell.label
            if is_used:  # as in `files = !ls`
                denial = "the sandbox denied it a shell line"
                self._failures.caught = p.Error(
                    "PermissionError", denial, cell.label, denial=denial
                )

        shell.after_statement, shell.on_shell_line = after_statement, on_shell_line
        self._make_known(cell)
        if self._outputs:
            sys.stdout, self._outputs.label = self._outputs, cell.label
        error = self._execute(
            cell.place, lambda: shell.run(cell.source, cell.label, cell.line or 1)
        )
        if error:
            read = Cell(cell.label, None, cell.source, *mend(cell.source)[::2])
            ast.increment_lineno(read.tree, max(cell.line - 1, 0))
            self._after_failure(read, cell, done, error, self.names)
            if self._outputs:
                self._outputs.add("error", {"ename": error.kind, "evalue": error.text})
        for value in values:  # no statement that sets it was reached
            self._replace(value)
        self.close_figures()
        if self._outputs:
            self._outputs.label = ""

    def _make_known(self, cell: p.CellToRun) -> None:
        self._failures.labels.add(cell.label)
        if cell.line:
            self.names["__file__"] = self._modules.path_of(cell.label)
            return
        linecache.cache[cell.label] = 0, None, cell.source.splitlines(keepends=True), cell.label
        for name in set(_USUAL_NAME.findall(cell.source)) - self.names.keys():
            with contextlib.suppress(ImportError):
                self.names[name] = importlib.import_module(USUAL_IMPORTS[name])
        self._draw_as_jupyter_does()

    def close_figures(self) -> None:
        """As Jupyter does after each cell, and at `plt.show()`."""
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            with contextlib.suppress(Exception):
                if self._outputs:
                    self._outputs.add_figures()
            with contextlib.suppress(Exception):
                pyplot.close("all")

    def _draw_as_jupyter_does(self) -> None:
        """No back end that the student chooses may need a screen."""
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            # Not a method, since pyplot sets attributes on it when it first loads a back end.
            vars(pyplot)["show"] = lambda *arguments, **keywords: self.close_figures()
        if matplotlib := sys.modules.get("matplotlib"):
            vars(matplotlib)["use"] = lambda *arguments, **keywords: None

    def _replace(self, right: p.RightValue) -> None:
        self._replaced[right.name] = self.names.get(right.name), right.value
        self.names[right.name] = wire.decode(right.value)

    def _run_module(self, file: Cell, names: Names) -> None:
        """It may be imported in the middle of a graded call, which it is no part of."""
        trace, outer = sys.gettrace(), self._place
        sys.settrace(None)
        futures = [node for node in file.tree.body if getattr(node, "module", "") == "__future__"]
        for part in file.parts:
            cell = p.CellToRun(part.label, part.source, part.line)

            def run(part: Cell = part) -> None:
                if part.broken:
                    raise SyntaxError
                exec(compile(ast.Module(futures + part.tree.body, []), part.label, "exec"), names)

            if error := self._execute(cell.place, run):
                self._after_failure(part, cell, 0, error, names)
            self._watcher.watch(names)
            self._draw_as_jupyter_does()
        self._announce(outer)
        sys.settrace(trace)

    def _execute(self, place: str, run: Callable[[], BaseException | None]) -> p.Error | None:
        if place in self._stopped:
            return replace(self._stopped[place])
        self._announce(place)
        self._failures.caught = None
        try:
            raised = run()
        except BaseException as error:
            raised = error
        if isinstance(raised, MemoryError):
            self._channel.send(p.OutOfMemory())
        if raised is None:
            self._paused.errors += filter(None, [self._failures.caught])
            return None
        found = self._failures.describe(raised)
        if isinstance(raised, SyntaxError) and not found.label:
            found.text, found.line = str(raised.msg), raised.lineno or 0
        return found

    def _after_failure(
        self, read: Cell, cell: p.CellToRun, done: int, error: p.Error, names: Names
    ) -> None:
        """A cell that fails still gives its whole imports and definitions, for undefined names."""
        if not error.label:
            _place_in(read, cell, done, error)
        self._paused.errors.append(error)
        rest = [node for node in pieces(read.tree.body) if (node.end_lineno or 0) > done]
        others = [node for node in rest if not isinstance(node, IMPORTS)]
        error.cost_nothing = all(isinstance(n, DEFINITIONS) and n.name not in names for n in others)
        lost = dict.fromkeys(bound_by(*rest), error)
        lost |= {broken.defines: error for broken in read.broken if broken.defines}
        for node in rest:
            if isinstance(node, DEFINITIONS + IMPORTS) and not bound_by(node) <= names.keys():

                def run(node: ast.stmt = node) -> None:
                    exec(compile(ast.Module([node], []), cell.label, "exec"), names)

                if again := self._execute(f"{cell.label}, line {first_line(node)}", run):
                    lost |= dict.fromkeys(bound_by(node), again if again.label else error)
        self._watcher.watch(names)
        self._failures.lost |= {name: cause for name, cause in lost.items() if name not in names}


def _place_in(read: Cell, cell: p.CellToRun, done: int, error: p.Error) -> None:
    """For an error that none of the student's frames raised: it did not parse, or was stopped."""
    below = [node.lineno for node in read.tree.body if node.lineno > done]
    error.label, error.line = cell.label, error.line or min(below, default=cell.line or 1)
    if cell.line and read.broken:
        error.kind, _, error.text = read.broken[0].error.partition(": ")
        error.line = read.broken[0].line + (0 if read.line == cell.line else cell.line - 1)
    error.source = linecache.getline(cell.label, error.line).strip()[:200]
