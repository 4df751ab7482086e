import json

import pytest
from lab_class import LAB, STUDENTS, TIDY, notebook_of
from written_class import pasted

from fitgrade.errors import CourseError
from fitgrade.submission.ipynb import all_cells
from fitgrade.submission.pictures import as_markdown
from fitgrade.submission.prompts import MOST_LINES, find_answer, read_question
from fitgrade.submission.released import LAST_CELL
from fitgrade.submission.solutions import YOUR_ANSWER, students_copy


def md(source):
    return ("markdown", source)


def code(source):
    return ("code", source)


def solution(source):
    return f"### BEGIN SOLUTION\n{source}\n### END SOLUTION"


def saved(*cells):
    return json.dumps({"cells": [{"cell_type": k, "source": s} for k, s in cells]}).encode()


WHY = "### Why\n\nWhy does the error on the training rows flatter the model that we fitted?"
SOLVED = saved(
    md("# Lab\n\nWork from the top down."),
    code("import numpy as np\nimport pandas as pd\nhomes = load()\nplt.show()"),
    md(WHY),
    md(solution("It was tuned to them.")),
    md("### Plot\n\nDraw rent against area, and label both axes."),
    code(solution("plt.scatter(x, y)")),
    md(
        f"### Two more\n\nName one input that is missing.\n\n{solution('District.')}\n\n"
        f"Say what a bend in the residuals would mean.\n\n{solution('A curve.')}"
    ),
    md("## The end\n\nSave and hand in."),
)
HANDED_OUT = students_copy("lab.ipynb", SOLVED)
TITLE, SETUP, PROMPT, BLANK, *REST = all_cells(HANDED_OUT)
PLOT, NO_CODE, TWO, END = REST
ANSWER = "The fit has seen those rows already."
OWN = md(ANSWER)


def find(words, *cells):
    return find_answer(read_question(SOLVED, HANDED_OUT, words), saved(*cells))


def gist(found):
    code_cells = [cell.number for cell in found.cells if cell.kind == "code"]
    return as_markdown(found.cells), found.untouched, code_cells


def test_a_question_has_its_prompt_and_model_answer():
    why = read_question(SOLVED, HANDED_OUT, "Training  rows, flatter")
    assert (why.text, as_markdown(why.model_cells)) == (WHY, "It was tuned to them.")
    bend = read_question(SOLVED, HANDED_OUT, "a bend")
    assert bend.text == "Say what a bend in the residuals would mean."
    assert as_markdown(bend.model_cells) == "A curve."
    plot = read_question(SOLVED, HANDED_OUT, "Draw rent")
    assert as_markdown(plot.model_cells) == "```python\nplt.scatter(x, y)\n```"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("zebra", "No Markdown"),
        ("", "No Markdown"),
        ("that", "cells 3, 7"),
        ("hand in", "no place"),
    ],
)
def test_words_must_name_one_question(words, message):
    with pytest.raises(CourseError, match=message):
        read_question(SOLVED, HANDED_OUT, words)


@pytest.mark.parametrize(
    "cells",
    [
        [PROMPT, OWN],
        [PROMPT, BLANK, OWN],
        [PROMPT, OWN, BLANK],
        [PROMPT, md(f"{YOUR_ANSWER} {ANSWER}")],
        [PROMPT, md(f"{YOUR_ANSWER}\n\n{ANSWER}")],
        [PROMPT, ("raw", ANSWER)],
        [md(f"{WHY}\n\n{ANSWER}"), BLANK],
        [md(f"{WHY} {ANSWER}"), BLANK],
        [md(WHY.replace("flatter", "flatters").replace("### Why", "**Why**")), OWN],
        [md(WHY.replace(" flatter", "\nflatter")), OWN],
        [md("### Why"), md(WHY[9:]), code(""), OWN],
        [code(WHY), OWN],
        [OWN],
        [PROMPT, BLANK, PROMPT, OWN],
    ],
)
def test_prose_is_found_however_it_is_put(cells):
    assert gist(find("flatter", TITLE, SETUP, *cells, *REST)) == (ANSWER, False, [])


def test_cells_may_be_moved_merged_and_added():
    merged = md("\n\n".join(source for _, source in [PROMPT, OWN, PLOT]))
    assert as_markdown(find("flatter", TITLE, SETUP, merged, *REST[1:]).cells) == ANSWER
    assert (
        as_markdown(find("flatter", md("My name"), TITLE, SETUP, *REST, PROMPT, OWN).cells)
        == ANSWER
    )


@pytest.mark.parametrize("source", [f"# {ANSWER}", f'"""{ANSWER}"""', ANSWER])
def test_prose_may_be_in_code_and_in_several_cells(source):
    found = find("flatter", TITLE, SETUP, PROMPT, BLANK, code(source), md("- a\n\n- b"), *REST)
    assert gist(found) == (f"```python\n{source}\n```\n\n- a\n\n- b", False, [4])


def test_code_is_found_though_it_repeats_given_lines():
    first, second = code("import numpy as np\nplt.plot(x)\nplt.show()"), code("print('```')")
    found = find("Draw rent", TITLE, SETUP, PROMPT, OWN, PLOT, first, second, TWO, END)
    assert [cell.number for cell in found.cells] == [5, 6]
    assert (
        as_markdown(found.cells) == f"```python\n{first[1]}\n```\n\n````python\n{second[1]}\n````"
    )


def test_questions_that_share_a_cell_are_told_apart():
    cells = [
        TITLE,
        SETUP,
        PROMPT,
        BLANK,
        PLOT,
        NO_CODE,
        md(TWO[1].replace(YOUR_ANSWER, "Floor", 1)),
    ]
    assert as_markdown(find("is missing", *cells, END).cells) == "Floor"
    assert find("a bend", *cells, END).untouched


@pytest.mark.parametrize("words", ["flatter", "Draw rent", "is missing", "a bend"])
def test_the_handout_is_untouched(words):
    assert gist(find(words, *all_cells(HANDED_OUT))) == ("", True, [])


@pytest.mark.parametrize(
    "cells",
    [
        [TITLE, SETUP, OWN, PROMPT, BLANK, *REST],
        [TITLE, SETUP, PROMPT, BLANK, *REST, OWN],
        [TITLE, SETUP, PROMPT, BLANK, *REST, code(f"# {ANSWER}")],
        [TITLE, SETUP, PROMPT, BLANK, code("x = 1"), *REST, OWN],
        [TITLE, SETUP, PROMPT, BLANK, PLOT, NO_CODE, OWN, TWO, END],
        [TITLE, SETUP, md(f"{WHY} Overfitting"), BLANK, *REST],
        [TITLE, SETUP, PROMPT, *REST],
        [TITLE, SETUP, *REST],
        [TITLE, SETUP, OWN, code("plt.plot(x)"), TWO, END],
        [OWN],
        [],
    ],
)
def test_work_that_may_be_elsewhere_is_not_called_untouched(cells):
    assert find("flatter", *cells) is None


def test_a_plot_in_a_stray_cell_is_not_called_untouched():
    assert find("Draw rent", *all_cells(HANDED_OUT), code("plt.plot(x)")) is None


def test_two_answers_under_one_prompt_are_not_guessed_at():
    cells = [TITLE, SETUP, PROMPT, PLOT, OWN, code("plt.plot(x)"), TWO, END]
    assert find("flatter", *cells) is None
    assert find("Draw rent", *cells) is None


def test_a_damaged_or_huge_notebook_is_not_searched():
    prompt = read_question(SOLVED, HANDED_OUT, "flatter")
    assert find_answer(prompt, HANDED_OUT[:-50]) is None
    assert find_answer(prompt, saved(PROMPT, md("x\n" * MOST_LINES), *REST)) is None


def test_every_interpretation_in_the_lab_is_found():
    solved, handed_out = (LAB / folder / "lab.ipynb" for folder in ("reference", "exercises"))
    prompt = read_question(solved.read_bytes(), handed_out.read_bytes(), "being overcharged")
    assert as_markdown(prompt.model_cells).startswith("The model cannot show that.")
    for student in STUDENTS:
        written = (TIDY | student.cells)["interpretation"].replace(YOUR_ANSWER, "")
        found = find_answer(prompt, notebook_of(student).encode())
        assert gist(found) == (written, not written, []), student.name


def test_a_pasted_picture_is_not_taken_for_the_prompts_of_the_same_name():
    line = "![image.png](attachment:image.png)"
    asked = pasted(1, f"Sketch the residuals of this fit.\n\n{line}")

    def notebook(answer):
        return json.dumps({"cells": [asked, answer]}).encode()

    solved = notebook(pasted(2, solution(line)))
    handed_out = students_copy("lab.ipynb", solved)
    prompt = read_question(solved, handed_out, "Sketch the residuals")
    assert as_markdown(prompt.model_cells) == line and find_answer(prompt, handed_out).untouched
    [cell] = find_answer(prompt, notebook(pasted(3))).cells
    assert (cell.source, cell.number) == (line, 1)


def test_the_handouts_closing_check_is_no_part_of_the_last_answer():
    solved = saved(TITLE, PROMPT, md(solution("It was tuned to them.")))
    question = read_question(solved, students_copy("lab.ipynb", solved), "flatter the model")
    for answer, expected in (OWN, (ANSWER, False, [])), (BLANK, ("", True, [])):
        found = find_answer(question, saved(TITLE, PROMPT, answer, code(LAST_CELL)))
        assert gist(found) == expected
