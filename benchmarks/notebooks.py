"""Made-up notebooks with NumPy, pandas, scikit-learn and two plots. Half have wrong answers."""

import ast
import random
import sys
from pathlib import Path

import nbformat
from nbformat import NotebookNode, v4

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from corpus import RIGHT, WRONG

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


def definitions(source: str) -> dict[str, str]:
    """Each top-level function or class by name, after the rest of the file under ""."""
    found = {"": ""}
    for node in ast.parse(source).body:
        name = getattr(node, "name", "")
        found[name] = (found.get(name, "") + "\n" + ast.unparse(node)).strip()
    return found


def answers(number: int) -> tuple[dict[str, str], set[str]]:
    """A student's answer cells by name, and the exercises that are wrong in them."""
    rng = random.Random(number)
    cells = definitions(list(RIGHT.values())[number // 2 % len(RIGHT)])
    named = [answer for answer in WRONG if "mistake" in answer]
    wrong = {a["exercise"]: a["code"] for a in rng.sample(named, 2 * (number % 2))}
    return cells | wrong, set(wrong)


def notebook(number: int) -> NotebookNode:
    cells = [v4.new_markdown_cell(f"# Linear regression\n\nMade-up student {number}")]
    cells.append(v4.new_code_cell(SET_UP.format(seed=number, n=80 + number % 40)))
    for name, code in answers(number)[0].items():
        cells += [v4.new_markdown_cell(f"## {name}"), v4.new_code_cell(code, id=f"answer-{name}")]
    cells += [v4.new_code_cell(code) for code in SCRIPT]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})


def write_class(folder: Path, students: int) -> None:
    folder.mkdir()
    for number in range(students):
        nbformat.write(notebook(number), folder / f"s{number:04}.ipynb")
