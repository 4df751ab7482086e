"""A made-up course with three questions to mark, and notebooks as four editors save them."""

import base64
import io
import json
import zipfile

from PIL import Image

PROMPTS = {
    "sketch": "Sketch the residuals that you expect.",
    "why": "Say why this flat is too dear.",
    "plot": "Draw rent against area.",
}
GRADERS = """
from fitgrade.course import Marked

sketch = Marked("sketch", points=5, prompt="Sketch the residuals")
why = Marked("why", points=5, prompt="too dear")
why.award(3, "Compares it with the RMSE.")
why.award(2, "Names what is left out.")
plot = Marked("plot", points=2, prompt="Draw rent")
"""


def png(width):
    """A test tells pictures apart by their width."""
    file = io.BytesIO()
    Image.new("RGB", (width, 20), "teal").save(file, "png")
    return file.getvalue()


def encoded(data):
    return base64.b64encode(data).decode()


def markdown(source, attachments=None):
    cell = {"cell_type": "markdown", "metadata": {}, "source": source.splitlines(keepends=True)}
    return cell | ({"attachments": attachments} if attachments else {})


def pasted(width, source="![image.png](attachment:image.png)", name="image.png"):
    return markdown(source, {name: {"image/png": encoded(png(width))}})


def code(source, outputs=()):
    return markdown(source) | {"cell_type": "code", "execution_count": 1, "outputs": list(outputs)}


def notebook(**answers):
    """Each answer is a list of cells. The others are left as they were handed out."""
    cells = [markdown("# Rents")]
    for name, prompt in PROMPTS.items():
        blank = code("# Your code here") if name == "plot" else markdown("*Your answer here.*")
        cells += [markdown(prompt), *answers.get(name, [blank])]
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4})


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def write_course(folder):
    def solution(source):
        return f"### BEGIN SOLUTION\n{source}\n### END SOLUTION"

    solved = notebook(
        sketch=[pasted(99, solution("A fan: ![model](attachment:image.png)"))],
        why=[markdown(solution("SECRET"))],
        plot=[code(solution("print('a plot')"))],
    )
    files = {
        "graders/course.toml": 'title = "Rents"',
        "graders/test_rents.py": GRADERS,
        "reference/lab.ipynb": solved,
        "exercises/lab.ipynb": notebook(),
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    return folder
