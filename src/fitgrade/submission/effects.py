"""Which names a statement reads, binds and changes, as far as its text shows."""

import ast
from dataclasses import dataclass, field

from fitgrade.submission.paths import files_used

# State that no name holds. No Python name can be spelt like these.
FIGURE, SEED, ENVIRONMENT = "<figure>", "<seed>", "<environment>"

PLOTTERS = {"plt", "pyplot", "pylab", "matplotlib", "sns", "seaborn"}
DRAWING = {"plot", "scatter", "hist", "boxplot", "bar"}
SHUFFLING = set(
    """random rand randn randint uniform normal choice sample shuffle permutation
    train_test_split""".split()  # noqa: SIM905
)
# A call whose result is thrown away is taken to change something, unless it is one of these.
LOOKING = set(
    """print display check help len type head tail info describe corr mean sum min max std count
    value_counts unique isna isnull predict score summary""".split()  # noqa: SIM905
)
# A call whose result is used is taken to change nothing, unless it is one of these.
CHANGING = set(
    """fit partial_fit fit_transform fit_predict set_params pop popitem setdefault append extend
    insert update add remove sort set""".split()  # noqa: SIM905
)
GENERATORS = {"default_rng", "RandomState", "Random", "Generator"}  # of random numbers
# With these, code can bind or read names that its text does not show.
DYNAMIC = {"exec", "eval", "globals", "locals", "vars", "builtins", "__builtins__"}

_ENVIRONMENT_NAMES = {"environ", "getenv"}
_FUNCTIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda
_COMPREHENSIONS = ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp


@dataclass
class Call:
    function: str  # its last name: `fit`, in `model.fit(x)`
    receiver: str | None  # `model`
    arguments: set[str]  # `x`
    discarded: bool


@dataclass
class Effects:
    reads: set[str] = field(default_factory=set)
    binds: set[str] = field(default_factory=set)
    stores_into: set[str] = field(default_factory=set)  # as `table[c] = …` does
    calls: list[Call] = field(default_factory=list)
    imports: set[str] = field(default_factory=set)  # modules, also within functions
    # What the functions that it defines do to global names, once they are called.
    later_reads: set[str] = field(default_factory=set)
    later_writes: set[str] = field(default_factory=set)
    later_calls: set[str] = field(default_factory=set)
    changers: set[str] = field(default_factory=set)  # those functions that change an argument
    arities: set[tuple[str, int]] = field(default_factory=set)  # each called name, with how many
    declared_global: set[str] = field(default_factory=set)
    changes_unnamed: bool = False  # as `settings()["rate"] = 1` does
    changes_later: bool = False  # whether any of its functions changes anything at all

    @property
    def called(self) -> set[str]:
        return {call.receiver or call.function for call in self.calls}

    @property
    def changes(self) -> set[str]:
        """The names whose objects it changes, whatever the functions that it calls may be."""
        receivers = {call.receiver for call in self.calls if call.receiver and is_changing(call)}
        return self.stores_into | receivers


def is_changing(call: Call) -> bool:
    return call.function in CHANGING or (call.discarded and call.function not in LOOKING)


def root(node: ast.AST) -> str | None:
    """`a`, in `a.b[c].d`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Starred):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None


def effects_of(*nodes: ast.AST) -> Effects:
    effects = Effects()
    waiting = list(nodes)
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Name):
            names = effects.binds if isinstance(node.ctx, ast.Store) else effects.reads
            names.add(node.id)
            if node.id in _ENVIRONMENT_NAMES:
                effects.reads.add(ENVIRONMENT)
        elif not isinstance(node, ast.Constant | ast.expr_context | ast.operator):
            waiting += _visit(node, effects)
    return effects


def _visit(node: ast.AST, effects: Effects) -> list[ast.AST]:
    """Adds what one node does, and returns the nodes within it that are still to be visited."""
    if isinstance(node, _FUNCTIONS):
        return _function(node, effects)
    if isinstance(
        node, ast.ClassDef | ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
    ):
        _inner_scope(node, effects)
        return []
    match node:
        case ast.Expr(ast.Call() as call):
            return _call(call, effects, discarded=True)
        case ast.Assign([ast.Name("_") as target], ast.Call() as call):
            return [target, *_call(call, effects, discarded=True)]
        case ast.Call():
            return _call(node, effects, discarded=False)
        case ast.Subscript(ast.Attribute(attr="environ") | ast.Name("environ"), ctx=ast.Store()):
            effects.stores_into.add(ENVIRONMENT)
        case ast.Attribute(attr=name, ctx=ast.Load()) if name in _ENVIRONMENT_NAMES:
            effects.reads.add(ENVIRONMENT)
        case (
            ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del())
        ):
            effects.stores_into |= _roots(node)
            effects.changes_unnamed |= root(node) is None
        case ast.AugAssign(target=ast.Name(name)):
            effects.reads.add(name)
            effects.stores_into.add(name)
        case ast.AnnAssign(target, _, value):  # annotations are never evaluated
            return [target, value] if value else []
        case ast.Import(aliases):
            effects.imports |= {alias.name for alias in aliases}
        case ast.ImportFrom(module):
            effects.imports.add(module or "")
        case ast.alias(name, other_name):
            effects.binds.add(other_name or name.partition(".")[0])
        case ast.ExceptHandler(name=str(name)) | ast.MatchAs(name=str(name)):
            effects.binds.add(name)
        case ast.Global(names):
            effects.declared_global.update(names)
        case ast.Nonlocal():
            effects.changes_unnamed = True
    return list(ast.iter_child_nodes(node))


def _call(node: ast.Call, effects: Effects, discarded: bool) -> list[ast.AST]:
    path = []
    part = node.func
    while isinstance(part, ast.Attribute):
        path.append(part.attr)
        part = part.value
    receiver = root(node.func) if path else None
    path.append(root(part) or "")
    given = [*node.args, *(keyword.value for keyword in node.keywords)]
    if path[-1] in PLOTTERS or not DRAWING.isdisjoint(path[:-1]):
        effects.stores_into.add(FIGURE)
        effects.calls.append(Call(path[0], receiver, set(), discarded=False))
    elif path[0] == "seed":
        effects.stores_into.add(SEED)
    else:
        effects.calls.append(Call(path[0], receiver, _roots(*given), discarded))
        effects.changes_unnamed |= len(path) > 1 and not receiver and path[0] in CHANGING
        has_own_seed = path[0] in GENERATORS or any(k.arg == "random_state" for k in node.keywords)
        if not SHUFFLING.isdisjoint(path) and not has_own_seed:
            effects.reads.add(SEED)
    read, written = files_used(node, path[0])
    effects.reads |= read
    effects.stores_into |= written
    for keyword in node.keywords:
        if keyword.arg in ("out", "ax"):
            effects.stores_into |= _roots(keyword.value)
        elif keyword.arg == "inplace":
            effects.stores_into |= _roots(node.func)
    is_unpacked = any(isinstance(a, ast.Starred) for a in node.args) or any(
        not k.arg for k in node.keywords
    )
    if isinstance(node.func, ast.Name) and not is_unpacked:
        effects.arities.add((node.func.id, len(given)))
    if path == ["setattr"]:
        effects.stores_into |= _roots(*node.args[:1])
    return [node.func, *given]


def _roots(*nodes: ast.AST) -> set[str]:
    return {name for name in map(root, nodes) if name}


def _function(
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda, effects: Effects
) -> list[ast.AST]:
    given = node.args
    every = [*given.posonlyargs, *given.args, *given.kwonlyargs, given.vararg, given.kwarg]
    parameters = {parameter.arg for parameter in every if parameter}
    body = effects_of(*node.body) if isinstance(node.body, list) else effects_of(node.body)
    local = (parameters | body.binds) - body.declared_global
    effects.later_reads |= (body.reads | body.later_reads | body.declared_global) - local
    effects.later_writes |= (body.changes | body.later_writes | body.binds) - local
    effects.later_calls |= (body.called | body.later_calls) - local
    effects.imports |= body.imports
    effects.arities |= body.arities
    outer = (body.changes - {FIGURE} - (body.binds - parameters)) | body.declared_global
    effects.changes_later |= bool(outer) or body.changes_unnamed or body.changes_later
    defaults: list[ast.AST] = [each for each in (*given.defaults, *given.kw_defaults) if each]
    if isinstance(node, ast.Lambda):
        return defaults
    effects.binds.add(node.name)
    passed_on = [call.arguments for call in body.calls if is_changing(call)]
    if parameters & body.changes.union(body.later_writes, *passed_on):
        effects.changers.add(node.name)
    return [*_decorators(node, effects), *defaults]


def _decorators(node: ast.FunctionDef | ast.AsyncFunctionDef, effects: Effects) -> list[ast.AST]:
    """Each is a call, and may well keep the function somewhere."""
    for given in node.decorator_list:
        decorator = given.func if isinstance(given, ast.Call) else given
        if isinstance(decorator, ast.Name):
            effects.calls.append(Call(decorator.id, None, set(), discarded=False))
        elif isinstance(decorator, ast.Attribute):
            effects.calls.append(Call(decorator.attr, root(decorator), set(), discarded=True))
    return list(node.decorator_list)


def _inner_scope(node: ast.AST, effects: Effects) -> None:
    """A class's body and a comprehension run at once, but their names are their own."""
    inner = effects_of(*ast.iter_child_nodes(node))
    if isinstance(node, _COMPREHENSIONS):
        outside = effects_of(node.generators[0].iter).reads
        effects.reads |= (inner.reads - inner.binds) | outside
        effects.later_reads |= inner.later_reads - inner.binds
    elif isinstance(node, ast.ClassDef):
        effects.binds.add(node.name)
        effects.reads |= inner.reads
        effects.later_reads |= inner.later_reads
    effects.stores_into |= inner.stores_into - inner.binds
    effects.calls += [call for call in inner.calls if call.receiver not in inner.binds]
    effects.imports |= inner.imports
    effects.arities |= inner.arities
    effects.later_writes |= inner.later_writes
    effects.later_calls |= inner.later_calls
    effects.changers |= inner.changers
    effects.changes_later |= inner.changes_later
