"""`fitgrade init --from` on made-up solutions that bring no tests, and the audit of them."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from assignments import answer, as_notebook, cell
from assignments import tests as graded
from helpers import replace_in, run, write

from fitgrade.authoring.audited import Audited
from fitgrade.authoring.mutants import mutants_of
from fitgrade.authoring.stubs import handed_out
from fitgrade.authoring.survivors import run_mutants
from fitgrade.cases.draw import draw
from fitgrade.commands.importer import import_course
from fitgrade.course.folder import Course
from fitgrade.errors import Refusal
from fitgrade.judge.submission import grade
from fitgrade.sandbox.limits import Containment

TREES = "kind,girth,height\n" + "".join(
    f"{['oak', 'ash', 'elm'][n % 3]},{90 + n * 37 % 211},{15 + n * 53 % 167 / 10}\n"
    for n in range(36)
)
SET_UP = "import time\nimport numpy as np\nimport pandas as pd\nfrom tools import load\nt = load()"
# Each prompt, with the blank cell and the solved one.
LAB = {
    "average": ("Set `average` to the mean height.", "average = ...", "average = t.height.mean()"),
    "table": (
        "Put each kind's mean girth in `table`, with the seconds that it took as `'took'`.",
        "table = ...",
        "start = time.time()\ntable = t.groupby('kind').agg(mine=('girth', 'mean'))\n"
        "table['took'] = time.time() - start",
    ),
    "best": (
        "Read the tallest kind off the means, and store it in `best`.",
        "best = ...",
        "best = t.groupby('kind').height.mean().idxmax()",
    ),
    "girth": (
        "Set `girth` to that kind's mean girth.",
        "girth = None",
        "girth = t.girth[t.kind == best].mean()",
    ),
    "spread": (
        "Now a function.",
        'def spread(v, *, power=2):\n    """The mean power of the deviations."""\n    ...\n'
        "print(spread(t.height.to_numpy()), spread(np.array([1.5, 2, 4.5]), power=1))",
        'def spread(v, *, power=2):\n    """The mean power of the deviations."""\n'
        "    return np.mean(abs(v - v.mean()) ** power)\n"
        "print(spread(t.height.to_numpy()), spread(np.array([1.5, 2, 4.5]), power=1))",
    ),
    "told": (
        "Draw five heights into `told`, with a random_state of 7.",
        "told = ...",
        "told = t.height.sample(5, random_state=7)",
    ),
    "free": (
        "Draw five more into `free`.",
        "free = ...",
        "free = t.height.sample(5, random_state=3)",
    ),
}


def lab(side, **own):
    cells = [cell(SET_UP)]
    for name, (prompt, *sides) in LAB.items():
        cells += [cell(prompt, "markdown"), cell(own.get(name, sides[side]))]
    prose = ["*Your answer here.*", "The ages are unknown."][side]
    return as_notebook([*cells, cell("Which grows fastest?", "markdown"), cell(prose, "markdown")])


class Made:
    def __init__(self, root, launcher, files, source, student=None):
        self.root, self.launcher = root / "hw", launcher
        write(root, files)
        import_course(self.root, root / source, student and root / student)
        self.load()

    def load(self):
        self.course = Course.read(self.root)
        self.cases = draw(self.course, 3, launcher=self.launcher)

    def verdicts(self, files):
        files = {name: text.encode() for name, text in files.items()}
        result = grade("s", files, self.course, self.cases, self.launcher, Containment())
        assert result.status == "graded", result.notes
        return result.exercises

    def failed(self, files):
        return {
            id for id, v in self.verdicts(files).items() if v.status not in ("passed", "unmarked")
        }


@pytest.fixture(scope="module")
def trees(tmp_path_factory, launcher):
    files = {"solved.ipynb": lab(1), "lab.ipynb": lab(0), "data/trees.csv": TREES, "key.txt": "x"}
    files["tools.py"] = "import pandas as pd\ndef load():\n    return pd.read_csv('data/trees.csv')"
    return Made(tmp_path_factory.mktemp("trees"), launcher, files, "solved.ipynb", "lab.ipynb")


def test_the_open_names_are_the_questions(trees):
    assert trees.course.points == dict.fromkeys([*LAB, "written_1"], 1)
    exercises = trees.course.exercises
    assert exercises["average"].rule == LAB["average"][0]
    assert exercises["spread"].rule == "The mean power of the deviations."
    assert exercises["table"].ignore_columns == ["took"]
    assert [id for id, each in exercises.items() if not each.checks] == ["free", "written_1"]
    assert [id for id, each in exercises.items() if getattr(each, "hidden", 0)] == ["best", "girth"]


def test_students_get_the_blank_copy_and_its_files(trees):
    files = handed_out(trees.course)
    assert sorted(files) == [f"exercises/{n}" for n in ("data/trees.csv", "lab.ipynb", "tools.py")]
    copy = files["exercises/lab.ipynb"].decode()
    assert "girth = None" in copy and 'check(\\"girth\\")' in copy
    assert not any(word in copy for word in (".mean(", "sample", "ages"))


def test_other_right_work_passes(trees):
    right = lab(
        1,
        table="table = t.groupby('kind')[['girth']].mean()[::-1].assign(took=1)",
        best="best = 'oak'",
        spread="def spread(v, power=2):\n"
        "    return sum(abs(x - sum(v) / len(v)) ** power / len(v) for x in v)",
    )
    assert trees.failed({"lab.ipynb": right}) == set()


def test_wrong_work_fails_in_the_questions_own_words(trees):
    import pandas as pd

    typed = pd.read_csv(trees.root / "exercises/data/trees.csv").height.mean()
    wrong = lab(
        1,
        average=f"average = {typed}",
        table="table = t.groupby('kind')[['girth']].max()",
        best="best = 'elm'",
        spread="def spread(v, power=2):\n"
        "    return sum(abs(v - v.mean()) ** power) / (3 if len(v) < 9 else len(v))",
    )
    verdicts = trees.verdicts({"lab.ipynb": wrong})
    failed = {id for id, verdict in verdicts.items() if verdict.status == "failed"}
    assert failed == {"average", "table", "best", "spread"}
    assert "oak" not in verdicts["best"].message
    assert "The mean power of the deviations." in verdicts["spread"].message


def test_past_work_is_grouped_by_how_it_fails(trees, tmp_path):
    median = lab(1, average="average = t.height.median()")
    write(tmp_path, {"al/lab.ipynb": median, "bo/lab.ipynb": median, "cy/lab.ipynb": lab(1)})
    said = run("fitgrade", "audit", "--against", tmp_path, "--jobs", 1, cwd=trees.root)
    assert "average: 2 of 3 fail\n  2 fail: al; bo" in said
    assert said.count("t.height.median()") == 1 and "table: none fails" in said


SOLVED = '''def total(xs: list[int]) -> int:
    """Add them up."""
    print("adding", len(xs) + 1)
    ### BEGIN SOLUTION
    return sum(xs)
    ### END SOLUTION


def nameless(x):
    ### BEGIN SOLUTION
    return x * 2
    ### END SOLUTION
'''


def test_a_marked_script_ends_with_the_table(tmp_path):
    write(tmp_path, {"sums.py": SOLVED})
    said = " ".join(run("fitgrade", "init", "hw", "--from", "sums.py", cwd=tmp_path).split())
    assert "total 1 function, 25 cases yes" in said
    assert "nameless 0 Not graded, since nothing calls it" in said
    stubs = (tmp_path / "hw/exercises/sums.py").read_text()
    assert "sum(" not in stubs and stubs.count("raise NotImplementedError") == 2
    assert "The course is sound." in run("fitgrade", "audit", "--seeds", 1, cwd=tmp_path / "hw")


def test_a_notebook_that_imports_the_answers(tmp_path, launcher):
    notebook = as_notebook([cell("from tools import top\ntop([4, 9, 2, 7], 2)")])
    files = {f"{folder}/use.ipynb": notebook for folder in ("solved", "blank")}
    files["solved/tools.py"] = "def top(xs, k):\n    return sorted(xs)[::-1][:k]\n"
    files["blank/tools.py"] = "def top(xs, k):\n    raise NotImplementedError\n"
    made = Made(tmp_path, launcher, files, "solved/use.ipynb", "blank/use.ipynb")
    assert b"sorted" not in b"".join(handed_out(made.course).values())
    right = "import heapq\ndef top(xs, k):\n    return heapq.nlargest(k, xs)"
    assert made.failed({"tools.py": right}) == set()
    assert made.failed({"tools.py": right.replace("(k,", "(2,")}) == {"top"}


def test_a_helper_with_a_stub_is_still_given(tmp_path, launcher):
    def notebook(body, pair):
        code = (
            f"import costs\ndef cost(x):\n    {body}\ndef both(x):\n    {pair}\ncost(2.5), both(3)"
        )
        return as_notebook([cell(code)])

    files = {"s.ipynb": notebook("return costs.RATE * x", "return x, -x")}
    files |= {"a.ipynb": notebook("pass", "pass"), "costs.py": "RATE = 3\ndef cost(x):\n    pass"}
    made = Made(tmp_path, launcher, files, "s.ipynb", "a.ipynb")
    assert made.failed({"a.ipynb": files["s.ipynb"]}) == set()
    assert [id for id, each in made.course.exercises.items() if each.checks] == ["cost"]


def test_a_plot_is_compared_and_a_cell_that_fails_is_named(tmp_path, launcher, capsys):
    def notebook(line):
        codes = "import matplotlib.pyplot as plt", f"fig, ax = plt.subplots()\n{line}", "1 / 0"
        return as_notebook([*map(cell, codes)])

    files = {"s.ipynb": notebook("ax.scatter([1, 2], [3, 4])"), "a.ipynb": notebook("# TODO")}
    made = Made(tmp_path, launcher, files, "s.ipynb", "a.ipynb")
    assert "a.ipynb, cell 4: ZeroDivisionError" in capsys.readouterr().out
    assert made.failed({"a.ipynb": notebook("ax.plot([2, 1], [4, 3], 'o')")}) == set()
    assert made.failed({"a.ipynb": notebook("ax.scatter([3, 4], [1, 2])")}) == {"ax"}


def test_markers_ask_only_for_names_that_students_are_told(tmp_path, launcher):
    def marked(code):
        return cell(f"### BEGIN SOLUTION\n{code}\n### END SOLUTION")

    cells = [
        cell("Set `area` for a radius of 3.", "markdown"),
        marked("square = 3 * 3\narea = 3.14159 * square"),
        cell("Double a number.", "markdown"),
        marked("def double(x):\n    return 2 * x"),
        cell("double(1.5)"),
    ]
    made = Made(tmp_path, launcher, {"a.ipynb": as_notebook(cells)}, "a.ipynb")
    assert list(made.course.points) == ["area", "double"]
    assert made.course.exercises["area"].hidden
    assert b"def double(x):" in handed_out(made.course)["exercises/a.ipynb"]


def test_one_setting_makes_a_question_need_our_check(tmp_path, launcher):
    cells = [
        answer("a", "def square(n):\n    return n * n\ndef cube(n):\n    return n**3"),
        graded("square", 1, "assert square(1) == 1"),
        graded("cubed", 2, "assert cube(0) == 0"),
    ]
    made = Made(tmp_path, launcher, {"source/hw.ipynb": as_notebook(cells)}, "source")
    wrong = {"hw.ipynb": as_notebook([cell("def square(n): return 1\ndef cube(n): return 0")])}
    assert made.failed(wrong) == set()
    said = run("fitgrade", "audit", "--seeds", 1, "--jobs", 1, cwd=made.root, expect=1)
    assert "+ return n / n" in said and "require_checks catches" in said
    write(tmp_path, {"class/al/hw.ipynb": wrong["hw.ipynb"]})
    said = run("fitgrade", "audit", "--against", tmp_path / "class", "--jobs", 1, cwd=made.root)
    assert said.count("1 pass the tests, but fail our check: al") == 2

    replace_in(made.root / "graders/course.toml", "= false", "= true")
    made.load()
    assert made.course.points == {"square": 1, "cubed": 2}
    assert [verdict.score for verdict in made.verdicts(wrong).values()] == [0, 0]
    assert made.failed({"hw.ipynb": as_notebook(cells[:1])}) == set()


@pytest.mark.parametrize(
    ("student", "message"),
    [(None, "Give their blank copy with --student"), ("a.ipynb", "is the same as the blank copy")],
)
def test_what_cannot_be_a_course_gets_its_cause(tmp_path, student, message):
    write(tmp_path, {"a.ipynb": as_notebook([cell("x = 1")])})
    with pytest.raises(Refusal, match=message):
        import_course(tmp_path / "hw", tmp_path / "a.ipynb", student and tmp_path / student)


@pytest.mark.parametrize("base", ["k", "2"], ids=["needs it", "does not"])
def test_mutants_leave_out_marked_code_only_if_the_solution_can(tmp_path, launcher, base):
    edges = "### BEGIN SOLUTION\n{}\n### END SOLUTION"
    cells = [cell("Pick a small number.", "markdown"), cell(edges.format("k = 2"))]
    cells += [cell("Now scale it by one.", "markdown"), cell(edges.format(f"x = {base} * 1"))]
    grader = (
        "from fitgrade.course import Marked, Variable\n"
        "k = Marked('pick', points=1, prompt='Pick a small')\nx = Variable('x', points=1)"
    )
    files = {"graders/course.toml": 'title = "Made up"', "graders/test_a.py": grader}
    write(tmp_path, files | {"reference/a.ipynb": as_notebook(cells)})
    audited = Audited(Course.read(tmp_path).files, launcher)
    mutants = list(mutants_of(audited.course))
    with ThreadPoolExecutor(1) as pool:
        run_mutants(audited, mutants, pool)
    outcomes = {mutant.now: mutant.outcome for mutant in mutants}
    assert outcomes[f"x = {base} / 1"] == "survives" and outcomes[f"x = {base} * 2"] == "caught"
