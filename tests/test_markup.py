"""What students write, as the review app shows it."""

import pytest
from bs4 import BeautifulSoup

from fitgrade.review.markup import markdown
from fitgrade.review.notebooks import Cell, cells_of


def shown(text):
    return BeautifulSoup(markdown(text), "html.parser")


@pytest.mark.parametrize(
    "text, tag",
    [
        (r"So $\hat{y}_i = w_1 x_i * 2 * b$.", "msub"),
        (r"So $ a < b $.", "mo"),
        ("$$\n\\frac{1}{n}\\sum_i e_i^2\n$$", "math[display=block] mfrac"),
        (r"It is $$\sqrt{2}$$ here.", "msqrt"),
        ("\\begin{align}a &= b \\\\ c &= d\\end{align}", "mtable"),
        ("$$\\begin{aligned}a &= b \\\\ c &= d\\end{aligned}$$", "mtable"),
        ("| a | b |\n|-|-|\n| 1 | 2 |", "td"),
        ("```python\nimport numpy\n```", "pre span.kn"),
    ],
)
def test_mathematics_tables_and_code(text, tag):
    assert shown(text).select(tag) and "$" not in shown(text).text


@pytest.mark.parametrize(
    "text", ["From $150 to $200.", "If x < 3 and y > 4.", "[notes](https://notes.example)"]
)
def test_plain_text_stays_whole(text):
    assert shown(text).text.strip() == text


@pytest.mark.parametrize(
    "latex", [r"x^", r"\left( x", r"\newcommand{\a}{\a\a}\a", "{" * 2000 + "x"]
)
def test_a_broken_formula_is_shown_as_typed(latex):
    assert shown(f"${latex}$").code.text == latex


@pytest.mark.parametrize(
    "html",
    [
        "<script>document.title = 'run'</script>",
        "<img src=x onerror='document.title = 1'>",
        "![plot](/plot.png)",
        "<svg onload='document.title = 1'><image href='/plot.png'/></svg>",
        "<a href='javascript:1'>a</a><iframe src='/'></iframe><link rel=stylesheet href=/a.css>",
        "<form id=mark><button data-key=n>Save</button></form><meta http-equiv=refresh content=0>",
        "<p style='position: fixed' class=toast>Saved</p><style>p { color: red }</style>",
        r"$\href{javascript:1}{x} \text{<img src=x onerror=1>} \style{color: red}{y}$",
    ],
)
def test_nothing_that_runs_fetches_or_poses_as_the_app_is_left(html):
    [output] = Cell(outputs=[{"data": {"text/html": html, "text/plain": "x"}}]).shown_outputs
    for page in shown(html), BeautifulSoup(output, "html.parser"):
        assert not page.select("script, svg, a, iframe, link, form, button, meta, style")
        assert not page.select("[src], [href], [onerror], [style], [id], .toast")


def test_an_output_that_is_not_strict_json_hides_no_cell():
    output = '{"data": {"application/json": NaN, "text/plain": ["n", "an"]}}'
    [cell] = cells_of(f'{{"cells": [{{"cell_type": "code", "outputs": [{output}]}}]}}')
    assert ">nan<" in cell.shown_outputs[0] and cells_of('{"cells": [') == []
