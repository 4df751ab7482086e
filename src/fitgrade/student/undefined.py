"""Notes the operation that makes an inf or a nan, from NumPy's warning of it."""

import re
import sys
import traceback
import warnings
from typing import Any

from fitgrade.sandbox.protocol import Error, Step
from fitgrade.student.failures import Failures

WARNING = ".*(encountered in|empty slice|Degrees of freedom)"


class Undefined:
    def __init__(self, failures: Failures) -> None:
        self._failures, self._show_other = failures, warnings.showwarning
        self.in_case: Error | None = None  # the first since this was cleared
        self._by_name: dict[str, Error] = {}  # on a line that assigns that name
        warnings.filterwarnings("always", WARNING, RuntimeWarning)
        vars(warnings)["showwarning"] = self._show

    def of(self, steps: list[Step]) -> Error | None:
        read = (self._by_name.get(step.name) for step in steps if step.target is None)
        return self.in_case or next(filter(None, read), None)

    def _show(self, message: Any, category: type[Warning], *rest: Any) -> None:
        if category is not RuntimeWarning:
            return self._show_other(message, category, *rest)
        in_cell = sys._getframe(2).f_code.co_name == "<module>"
        if (in_cell or not self.in_case) and re.match(WARNING, text := str(message)):
            frames = list(traceback.walk_stack(sys._getframe()))[::-1]
            error = self._failures.locate(Error("RuntimeWarning", ascii(text[:100])[1:-1]), frames)
            if error.label:
                self.in_case = self.in_case or error
                self._by_name.setdefault(error.source.partition("=")[0].strip(), error)
