"""Made-up notebooks with NumPy, pandas, scikit-learn and two plots. Half have wrong answers.

No two students share an answer's source, nor the last digits of a right answer's results, so that
no cache flatters a grader.
"""

import ast
import random
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

import nbformat
from nbformat import NotebookNode, v4

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from corpus import ANSWERS, RIGHT

SET_UP = """\
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression

rng = np.random.default_rng({seed})
x = np.linspace(-10, 10, {n})
y = 5 * x + 10 + rng.normal(0, 4, x.size)"""
SCRIPT = [
    'data = pd.DataFrame({"x": x, "y": y})\ndata.describe()',
    'plt.scatter(x, y)\nplt.xlabel("x")\nplt.ylabel("y")\nplt.show()',
    "theirs = LinearRegression().fit(data[['x']], data.y)\nprint(theirs.coef_, theirs.intercept_)",
    "fitted = theirs.predict(data[['x']])\nprint(MSE(fitted, y), R_squared(fitted, y))",
    "mine = myLinearRegression()\nmine.fit(x, y)\nprint(mine.w, mine.b)",
    'plt.scatter(x, y)\nplt.plot(x, fitted, color="red", label="fit")\nplt.legend()\nplt.show()',
    "print(normal_equation(x[:, None], y))",
]
METRICS = {"MSE", "RMSE", "MAE", "RSS", "R_squared"}
# Their results are proportional to their second argument.
LINEAR = {"fit", "normal_equation", "linear_predict", "polynomial_fit", "sinusoid_fit", "lad_fit"}

ONE_LINERS = """
def MSE(e, y): return np.mean((e - y) ** 2)
def RMSE(e, y): return np.sqrt(np.mean((e - y) ** 2))
def MAE(e, y): return np.mean(np.abs(e - y))
def RSS(e, y): return np.sum((e - y) ** 2)
def R_squared(e, y): return 1 - np.mean((e - y) ** 2) / np.var(y)
class myLinearRegression:
    def fit(self, x, y): self.b, self.w = np.linalg.lstsq(np.vander(x, 2, True), y)[0]
    def predict(self, x): return self.w * x + self.b
    def score(self, x, y): return 1 - np.mean((self.predict(x) - y) ** 2) / np.var(y)
def design_matrix(X): return np.column_stack([np.ones(len(X)), X])
def normal_equation(X, y): return np.linalg.lstsq(design_matrix(X), y)[0]
def linear_predict(X, beta): return beta[0] + X @ beta[1:]
def polynomial_fit(x, y, degree): return np.linalg.lstsq(np.vander(x, degree + 1), y)[0]
def sinusoid_fit(x, y): return np.linalg.lstsq(np.vander(np.sin(x), 2), y)[0]
def lad_fit(x, y): return (
    lines := np.linalg.solve((A := np.vander(x, 2))[ij := np.argwhere(x[:, None] < x)], y[ij, None])
)[np.abs(A @ lines - y[:, None]).sum(axis=1).argmin(), :, 0]
"""
WRONG_ONE_LINERS = """
def MSE(e, y): return np.sum((e - y) ** 2)
def RMSE(e, y): return np.mean((e - y) ** 2)
def MAE(e, y): return np.mean(e - y)
def RSS(e, y): return np.sum(e - y) ** 2
def R_squared(e, y): return 1 - np.mean((e - y) ** 2) / np.var(e)
def normal_equation(X, y): return np.linalg.lstsq(X, y)[0]
def linear_predict(X, beta): return X @ beta[1:]
def polynomial_fit(x, y, degree): return np.linalg.lstsq(np.vander(x, degree + 1, True), y)[0]
def lad_fit(x, y): return np.polyfit(x, y, 1)
"""


@dataclass(frozen=True)
class Style:
    """What a class's answers are drawn from."""

    right: list[str]  # solutions of the whole course
    wrong: list[tuple[str, str]]  # an exercise, and an answer whose mistake has a name


def named_slips() -> list[tuple[str, str]]:
    """Searches that do not converge are left out: their step counts would decide the time."""
    return [
        (answer["exercise"], answer["code"])
        for file in ("more_wrong.toml", "wrong.toml")
        for answer in tomllib.loads((ANSWERS / file).read_text("utf-8"))["answer"]
        if answer.get("mistake") not in (None, "not-converged")
    ]


def definitions(source: str) -> dict[str, str]:
    """Each top-level function or class by name, after the rest of the file under ""."""
    found = {"": ""}
    for node in ast.parse(source).body:
        name = getattr(node, "name", "")
        found[name] = (found.get(name, "") + "\n" + ast.unparse(node)).strip()
    return found


VARIED = Style(list(RIGHT.values()), named_slips())
ONE_LINE = Style(
    [ONE_LINERS], [(name, code) for name, code in definitions(WRONG_ONE_LINERS).items() if name]
)
PASSED_BY_NAME = {
    node.arg
    for source in VARIED.right
    for node in ast.walk(ast.parse(source))
    if isinstance(node, ast.keyword)
}


def rename(function: ast.FunctionDef, number: int) -> None:
    """Give its variables this student's own names. Those that are passed by name keep theirs."""
    nodes = list(ast.walk(function))
    parameters = [each.arg for each in function.args.args]
    stored = [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
    own = {*parameters, *stored} - {"self", *PASSED_BY_NAME}
    for node in nodes:
        if isinstance(node, ast.Name) and node.id in own:
            node.id += f"_{number}"
        elif isinstance(node, ast.arg) and node.arg in own:
            node.arg += f"_{number}"


def nudge(function: ast.FunctionDef, number: int) -> None:
    """Change its last digits, as another order of arithmetic would, with one multiplication."""
    factor = 1 + (number + 1) * 1e-14
    if function.name in METRICS:
        for node in ast.walk(function):
            if isinstance(node, ast.Return):
                node.value = ast.BinOp(node.value, ast.Mult(), ast.Constant(factor))
    elif function.name in LINEAR:
        name = [each.arg for each in function.args.args if each.arg != "self"][1]
        function.body.insert(0, ast.parse(f"{name} = {name} * {factor!r}").body[0])


def personal(code: str, number: int, *, right: bool) -> str:
    """A wrong answer keeps its arithmetic, which may be the very mistake."""
    tree = ast.parse(code)
    for node in tree.body:
        members = node.body if isinstance(node, ast.ClassDef) else [node]
        for function in members:
            if isinstance(function, ast.FunctionDef):
                if right:
                    nudge(function, number)
                rename(function, number)
    return ast.unparse(tree)


def answers(number: int, style: Style = VARIED) -> tuple[dict[str, str], set[str]]:
    """A student's answer cells by name, and the exercises that are wrong in them."""
    rng = random.Random(number)
    right = definitions(style.right[number // 2 % len(style.right)])
    wrong = dict(rng.sample(style.wrong, 2 * (number % 2)))
    cells = {
        name: personal(code, number, right=name not in wrong)
        for name, code in (right | wrong).items()
    }
    return cells, set(wrong)


def notebook(number: int, style: Style = VARIED) -> NotebookNode:
    cells = [v4.new_markdown_cell(f"# Linear regression\n\nMade-up student {number}")]
    cells.append(v4.new_code_cell(SET_UP.format(seed=number, n=80 + number % 40)))
    for name, code in answers(number, style)[0].items():
        cells += [v4.new_markdown_cell(f"## {name}"), v4.new_code_cell(code, id=f"answer-{name}")]
    cells += [v4.new_code_cell(code) for code in SCRIPT]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})


def write_class(folder: Path, students: int, style: Style = VARIED) -> None:
    folder.mkdir()
    for number in range(students):
        nbformat.write(notebook(number, style), folder / f"s{number:04}.ipynb")
