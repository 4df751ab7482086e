"""Tells whether a check throws a result away, as the statement `model.fit(x, y)` does.

Students return all sorts of things from such a call. What no check can see need not be read.
"""

import dis
from functools import lru_cache
from itertools import pairwise
from types import CodeType, FrameType


def discards_result(frame: FrameType | None, method: str) -> bool:
    """Whether the frame is in a call of that method which is a statement of its own."""
    return frame is not None and _discards(frame.f_code, frame.f_lasti, method)


@lru_cache(maxsize=1024)
def _discards(code: CodeType, offset: int, method: str) -> bool:
    instructions = list(dis.get_instructions(code))
    call, following = next(pair for pair in pairwise(instructions) if pair[1].offset > offset)
    # In `results.extend(map(model.fit, …))`, the call whose result is dropped is another one.
    is_that_method = any(
        each.opname in ("LOAD_ATTR", "LOAD_METHOD")
        and each.argval == method
        and _start(each) == _start(call)
        for each in instructions
    )
    return is_that_method and following.opname == "POP_TOP"


def _start(instruction: dis.Instruction) -> object:
    place = instruction.positions
    return place and (place.lineno, place.col_offset)
