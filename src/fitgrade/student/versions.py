"""Recognises errors that another version of a library would not have raised."""

import re
import sys
import traceback
from collections import Counter
from types import ModuleType

# The words of errors that recent versions raise where earlier ones gave a result.
_NEW_ERRORS = {
    "numpy": re.compile(
        r"arrays can be converted to Python scalars|setting an array element with a sequence\.$"
        r"|Unable to avoid copy|Python integer \S+ out of bounds|to stack must be passed as a"
    ),
    "matplotlib": re.compile(r"^'seaborn.* is not a valid .*style|keyword grid_b is not"),
    "pandas": re.compile(r"is read-only|Invalid value .* for dtype"),
}
_REMOVAL = re.compile(r"removed|deprecated|no longer|renamed", re.IGNORECASE)
_SIGNATURE = re.compile(r"([\w.]+)\(\) (got an unexpected keyword|takes .* positional argument)")
# Any other attribute that an object lacks is far more likely to be a slip.
_FORMER_METHODS = {
    "numpy": {"ptp", "itemset", "newbyteorder", "tostring"},
    "pandas": {"append", "applymap", "as_matrix", "backfill", "iteritems", "ix", "lookup", "mad"},
}


def library_behind(error: BaseException, text: str) -> str:
    """The library and its version, as in "numpy 2.4.1", or nothing."""
    return with_version(_library(error, text).partition(".")[0])


def with_version(library: str) -> str:
    if library in sys.stdlib_module_names:
        return "Python {}.{}".format(*sys.version_info)
    version = getattr(sys.modules.get(library), "__version__", None)
    return f"{library} {version}" if isinstance(version, str) else ""


def _library(error: BaseException, text: str) -> str:
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    raiser = str(frames[-1].f_globals.get("__name__")) if frames else ""
    if isinstance(error, ImportError) and error.name:
        return error.name
    if isinstance(error, AttributeError):
        if isinstance(error.obj, ModuleType):
            is_typo = any(_is_slip_for(str(error.name), name) for name in vars(error.obj))
            return "" if is_typo and not _REMOVAL.search(text) else error.obj.__name__
        owner = type(error.obj).__module__.partition(".")[0]
        if error.name in _FORMER_METHODS.get(owner, ()):
            return owner
    for library, words in _NEW_ERRORS.items():
        if words.search(text):
            return library
    if isinstance(error, KeyError) and re.fullmatch(r"-?\d+", text):  # once taken for a position
        modules = {frame.f_globals.get("__name__") for frame in frames}
        return "pandas" if "pandas.core.series" in modules else ""
    if isinstance(error, TypeError) and (call := _SIGNATURE.match(text)):
        home = _home_of(call[1].partition(".")[0], frames[-1].f_globals) or raiser
        # Others have made positional arguments keyword-only. With NumPy it is a slip.
        return "" if home.startswith("numpy") and "positional" in call[2] else home
    if isinstance(error, TypeError) and "unexpected keyword" in text:
        libraries = [str(frame.f_globals.get("__name__")) for frame in frames]
        return next((name for name in libraries[::-1] if name != "inspect"), "")
    return raiser if _REMOVAL.search(text) else ""


def _is_slip_for(typed: str, name: str) -> bool:
    """The same letters, or one that is wrong, missing or extra. `int0` was a name of its own."""
    if abs(len(typed) - len(name)) > 1:
        return False
    one, other = Counter(typed.lower()), Counter(name.lower())
    is_near = (one - other).total() <= 1 and (other - one).total() <= 1 and typed[:2] == name[:2]
    return one == other or (is_near and typed.isalpha())


def _home_of(name: str, names: dict[str, object]) -> str:
    """The module of the function or class of that name, among those that the caller can see."""
    if name in names:
        return str(getattr(names[name], "__module__", ""))
    imported = [value.__name__ for value in names.values() if isinstance(value, ModuleType)]
    packages = {module.partition(".")[0] for module in imported}
    within = [module for module in list(sys.modules) if module.partition(".")[0] in packages]
    return next((m for m in within if name in getattr(sys.modules[m], "__dict__", {})), "")
