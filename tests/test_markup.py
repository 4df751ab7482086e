"""What students write, as the review app shows it."""

import pytest
from bs4 import BeautifulSoup

from fitgrade.reports.markup import markdown
from fitgrade.review.notebooks import output_html, whole_notebook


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
        (r"So \\(x^2\\) grows.", "math[display=inline] msup"),
        (r"So \\[x^2\\] grows.", "math[display=block] msup"),
        ("- a *$x_1$*\n- b $y_1 * y_2$ and $z*2$", "li em msub"),
        ("| a |\n|-|\n| $|x|$ |", "td math"),
        ("H<sub>2</sub>O <img alt=dot src='data:image/png;base64,AA'>", "sub + img[src]"),
        ("| a | b |\n|-|-|\n| 1 | 2 |", "td"),
        ("```python\nimport numpy\n```", "pre span.kn"),
    ],
)
def test_mathematics_tables_and_code(text, tag):
    assert shown(text).select(tag) and "$" not in shown(text).text


@pytest.mark.parametrize(
    "text, formulas, rest",
    [
        (
            r"A miss is $\pm$140 euros, and my $R^2$ is 0.8",
            ["±", "R2"],
            "A miss is 140 euros, and my  is 0.8",
        ),
        (r"2$\sigma$", ["σ"], "2"),
        ("$a$$b$", ["a", "b"], ""),
        ("From $150 to $200.", ["150to"], "From 200."),  # as the student saw it
        ("$a\nb$", ["ab"], ""),
        ("It is $5.\n\nSo $x$ it is.", ["x"], "It is $5.\nSo  it is."),
        (r"From \$1 to \\$2, or $x$", ["x"], "From $1 to $2, or"),
        ("`$a` and `$b` and $c$", ["c"], "$a and $b and"),
        ("```python\nprint('$a$')\n```\n$c$", ["c"], "print('$a$')"),
        ("Code:\n\n    $a<b$", [], "Code:\n$a<b$"),
        ("$5\n```\nx\n```\n$6", [], "$5\nx\n\n$6"),
        ("$5, or 10% of $50", [], "$5, or 10% of $50"),
    ],
)
def test_formulas_are_where_jupyterlab_finds_them(text, formulas, rest):
    page = shown(text)
    assert [math.extract().text for math in page.select("math")] == formulas
    assert page.text.strip() == rest


@pytest.mark.parametrize(
    "text",
    [
        "It is $150.",
        "If x < 3 and y > 4.",
        "[notes](https://notes.example)",
        "residual<RMSE and area>100",
        "If a<b and c>d, or a<i or p>0",
        "<class 'float'>",
        "<model>",
    ],
)
def test_plain_text_stays_whole(text):
    assert shown(text).text.strip() == text


@pytest.mark.parametrize(
    "latex", [r"x^", r"\left( x", r"\newcommand{\a}{\a\a}\a", "{" * 2000 + "x"]
)
def test_a_broken_formula_is_shown_as_typed(latex):
    assert shown(f"${latex}$").text.strip() == f"${latex}$"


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
    output = output_html({"data": {"text/html": html, "text/plain": "x"}})
    for page in shown(html), BeautifulSoup(output, "html.parser"):
        assert not page.select("script, svg, a, iframe, link, form, button, meta, style")
        assert not page.select("[src], [href], [onerror], [style], [id], .toast")


def test_an_output_that_is_not_strict_json_hides_no_cell():
    output = '{"data": {"application/json": NaN, "text/plain": ["n", "an"]}}'
    files = {"a": f'{{"cells": [{{"outputs": [{output}]}}]}}'.encode(), "b": b'{"cells": ['}
    [cell] = whole_notebook("a", files, "")
    assert ">nan<" in cell.saved[0] and whole_notebook("b", files, "") == []
