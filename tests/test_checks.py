"""What an author's checks can pass to a student, and get back. The courses are made up."""

import zlib
from pathlib import Path

import pytest

from fitgrade.authoring.mutants import mutants
from fitgrade.authoring.stubs import stub_problems
from fitgrade.cases.draw import draw
from fitgrade.course.folder import Course
from fitgrade.errors import CourseError
from fitgrade.judge.submission import grade
from fitgrade.sandbox.limits import Containment, Limits

IMPORTS = "import numpy as np\nimport pandas as pd\n"
GRADER = f"{IMPORTS}from hypothesis import strategies as st\nfrom fitgrade.course import *\n"
NUMBERS = "Data(ladder=[([1, 2, 3],), ([4, 0],)])"


def course_of(reference, grader, **others):
    files = {
        "graders/course.toml": 'title = "Made up"',
        "reference/a.py": IMPORTS + reference,
        "graders/test_a.py": GRADER + grader,
    }
    files |= {name.replace("_", "/", 1).replace("__", "."): text for name, text in others.items()}
    return Course({name: text.encode() for name, text in files.items()})


@pytest.fixture
def grader_of(launcher):
    def grader_of(*texts, **others):
        course = course_of(*texts, **others)
        cases = draw(course, 0, launcher=launcher)

        def graded(code, **limits):
            files, containment = (
                {"a.py": (IMPORTS + code).encode()},
                Containment(limits=Limits(**limits)),
            )
            result = grade("s", files, course, cases, launcher, containment)
            assert result.status == "graded", result.notes
            return result

        return graded

    return grader_of


def one_check(body, data=NUMBERS):
    return (
        f"f = Exercise('f', points=1)\n@f.check({data})\ndef c(student, reference, x):\n    {body}"
    )


def test_one_result_is_passed_into_another_call(grader_of):
    reference = "def f(x): return np.array(x) * 2.0\ndef g(packed): return packed / 2"
    graded = grader_of(
        reference,
        one_check("close(student.g(student.f(x)), x)")
        + "\n"
        + one_check("close(student.g(reference.f(x) * 0), np.zeros(len(x)))")
        .replace("f = Exercise('f'", "g = Exercise('g'")
        .replace("@f", "@g"),
    )
    pairs = {
        "def f(x): return {'v': x}\ndef g(p): return p['v']": 1,
        "class Box: pass\ndef f(x):\n    b = Box(); b.x = x; return b\ndef g(p): return p.x": 1,
        "def f(x): return 0\ndef g(packed): return packed / 2": 0,
    }
    assert {code: graded(code).exercises["f"].score for code in pairs} == pairs


def test_a_number_that_is_computed_from_a_result_is_passed_on_too(grader_of):
    graded = grader_of(
        "def f(x): return np.sum(x) * 1.0",
        one_check("close(student.f([student.f(x) + 1]), student.f(x) + 1)"),
    )
    assert graded("def f(x): return np.max(x)").score == 1
    assert graded("def f(x): return np.sum(x) + 1").score == 0


@pytest.mark.parametrize(
    "body",
    [
        "close(reference.f(student.f(x)), 2 * student.f(x))",
        "close(student.f(x), reference.f(student.f(x) / 2))",
    ],
)
def test_a_check_that_the_reference_cannot_follow_is_refused(body):
    with pytest.raises(CourseError, match="passes on what the student returned"):
        draw(course_of("def f(x): return 2.0 * np.array(x)", one_check(body)), 0)


def test_a_column_that_differs_between_two_runs_is_refused_with_its_remedy(launcher):
    reference = "import time\nt = pd.DataFrame({'n': [1], 'at': [str(time.time_ns())]})"
    with pytest.raises(CourseError, match="ignore_columns"):
        draw(course_of(reference, "t = Variable('t', points=1)"), 0, launcher=launcher)
    grader = "t = Variable('t', points=1, ignore_columns='at')"
    assert draw(course_of(reference, grader), 0, launcher=launcher).exercises["t"].checks[0]


def test_tables_keep_their_labels(grader_of):
    reference = "def f(t): return pd.DataFrame({'sum': t.a + t.b, 'gap': t.a - t.b})"
    table = "Data(ladder=[(pd.DataFrame({'a': [1, 5, 2], 'b': [2, 3, 9]}, index=list('xyz')),)])"
    graded = grader_of(reference, one_check("close(student.f(x), reference.f(x))", table))
    assert graded(reference + "[['gap', 'sum']].iloc[::-1]").score == 1
    swapped = graded(reference + ".rename(columns={'sum': 'gap', 'gap': 'sum'})").exercises["f"]
    assert swapped.score == 0 and "row 'x', column 'sum': -1, not 3" in swapped.message
    assert graded(reference + ".set_axis(list('zyx'))").score == 0
    assert graded(reference + ".to_numpy()").score == 0
    in_order = grader_of(
        reference, one_check("close(student.f(x), reference.f(x), ordered=True)", table)
    )
    assert (in_order(reference).score, in_order(reference + ".iloc[::-1]").score) == (1, 0)


def test_keywords_functions_generators_and_exceptions(grader_of):
    reference = "def f(g, *, rng, n):\n    if n < 0: raise ValueError\n    return g(rng.random(n))"
    body = """call = lambda side, n: side.f(lambda v: v * x[0], rng=np.random.default_rng(1), n=n)
    close(call(student, 3), call(reference, 3))
    with raises(ValueError):
        call(student, -1)"""
    graded = grader_of(reference, one_check(body))
    assert graded("def f(g, n, rng): return g(rng.random(n))").score == 1  # NumPy raises it
    silent = graded("def f(g, n, rng): return g(rng.random(abs(n)))").exercises["f"]
    assert silent.summary == "It should raise ValueError, but it raised nothing."
    assert graded(reference.replace("ValueError", "KeyError")).exercises["f"].status == "crashed"
    assert graded(reference.replace("g(rng.random(n))", "rng.random(n)")).score == 0


def test_objects_within_a_result(grader_of):
    reference = "class M:\n    def twice(self, v): return 2.0 * v\ndef f(x): return M(), len(x)"
    graded = grader_of(reference, one_check("close(student.f(x)[0].twice(2), 4.0)"))
    assert graded(reference.replace("2.0 * v", "v + v")).score == 1
    assert graded(reference.replace("2.0 * v", "v")).score == 0


def test_a_value_that_cannot_be_passed_is_said_to_be_so(grader_of):
    graded = grader_of("def f(x): return x", one_check("equal(sorted(student.f(x)), sorted(x))"))
    message = graded("class Bag: pass\ndef f(x): return Bag()").exercises["f"].message
    assert "a Bag object, which is not plain data" in message


def test_an_exact_check_is_not_excused_for_rounding(grader_of):
    graded = grader_of(
        "def f(x): return sum(x) / 7", one_check("equal(student.f(x), reference.f(x))")
    )
    assert graded("def f(x): return sum(x) / 7 * (1 + 1e-13)").score == 0


def test_points_for_each_check(grader_of):
    grader = f"""f = Exercise('f', points=6)
@f.check(Data(ladder=[([],)]), points=1)
def empty(student, reference, x): equal(student.f(x), 0)
@f.check({NUMBERS}, points=2)
def adds(student, reference, x): equal(student.f(x), sum(x))
@f.check(Data(ladder=[([-1],)]))
def negative(student, reference, x): equal(student.f(x), -1)
"""
    graded = grader_of("def f(x): return sum(x)", grader)
    assert graded("def f(x): return abs(sum(x))").score == 3
    assert (
        graded("def f(x):\n    while not x: pass\n    return sum(x)", call_seconds=0.3).score == 5
    )
    with pytest.raises(CourseError, match="Make them agree"):
        course_of("def f(x): return sum(x)", grader.replace("points=2", "points=9"))


HIDDEN = f"""{GRADER}from test_a import f, total
@f.check(Data(ladder=[([987654],)]))
def secret_rule(student, reference, x): equal(student.f(x), reference.f(x))
@total.check(Varied('d.csv', using='reference/other.csv'))
def secret_total(student, reference): close(student.total, reference.total)
"""
SECRETS = {
    "graders_hidden__py": HIDDEN,
    "exercises_d__csv": "v\n1111.5\n2222.0\n",
    "reference_other__csv": "v\n876543\n",
}
WELL_FORMED = """
total = Variable('total', points=1, data=GIVEN)
@total.check()
def is_number(student, reference): require(student.total > 0, 'It is not positive.')
"""
TOTAL = "\ntotal = pd.read_csv('d.csv').v.sum()"


def test_hidden_checks_reach_neither_the_feedback_nor_a_handout(grader_of, launcher):
    texts = (
        f"def f(x): return sum(x){TOTAL}",
        one_check("equal(student.f(x), sum(x))") + WELL_FORMED,
    )
    nosy = """
seen = []
def f(x):
    seen.append(x), print(seen)
    if x[0] > 99: raise ValueError(x)
    return sum(x)
table = open('d.csv').read()
total = 3333.5 if '1111' in table else table
"""
    result = grader_of(*texts, **SECRETS)(nosy)
    assert result.score == 0
    assert not any(secret in repr(result) for secret in ("987654", "876543", "secret"))
    public = draw(course_of(*texts, **SECRETS), 0, hidden=False, launcher=launcher)
    stored = zlib.decompress(public.dump())
    for secret in b"876543", (987654).to_bytes(4), bytes.fromhex("40aa0b0000000000"):  # 3333.5
        assert secret not in stored


def test_the_courses_files_are_there_for_everyone(grader_of):
    reference = "from given import load\ndef f(x): return load() * x[0]"
    helper = "def load(): return int(open('factor.txt').read())"
    grader = "import given\nFACTOR = given.load()\n" + one_check(
        "equal(student.f(x), FACTOR * x[0])"
    )
    graded = grader_of(reference, grader, exercises_given__py=helper, exercises_factor__txt="7")
    assert graded(reference).score == 1
    for path in "/content/drive/MyDrive/factor.txt", r"C:\Users\me\factor.txt", "../factor.txt":
        assert graded(f"def f(x): return np.loadtxt({path!r}) * x[0]").score == 1


def test_a_large_file_is_linked_and_cannot_be_changed(grader_of):
    big = {"exercises_big__txt": "x" * 5_000_000}
    graded = grader_of("def f(x): return 1", one_check("equal(student.f(x), 1)"), **big)
    answer = """import os
def f(x):
    try: open('big.txt', 'w')
    except PermissionError: return int(os.path.islink('big.txt') and open('big.txt').read(1) == 'x')
"""
    assert graded(answer).score == 1


def test_a_strategy_may_vary_the_data(grader_of):
    grader = """
tables = st.lists(st.integers(1, 99), min_size=2).map(lambda v: pd.DataFrame({'v': v}))
total = Variable('total', points=1, data=Varied('d.csv', tables))
rows = Variable('rows', points=1, data=GIVEN)
"""
    graded = grader_of(f"{TOTAL}\nrows = 2", grader, exercises_d__csv="v\n1\n2\n")
    assert graded(f"{TOTAL}\nrows = 2").score == 2
    assert graded("total = 3\nrows = 2").exercises["total"].mistake == "hard-coded"


def test_scaffolding_is_no_answer_and_given_code_is_not_mutated():
    given = "def helper(v):\n    return v + 1\n"
    stub = (
        'def f(x):\n    """\n    >>> f([1])\n    2\n    """\n    result = ...\n    return result\n'
    )
    reference = f"{given}def f(x): return helper(x[0])"
    course = course_of(
        reference, one_check("equal(student.f(x), x[0] + 1)"), exercises_a__py=given + stub
    )
    assert stub_problems(course) == []
    found = mutants("reference/a.py", course.files["reference/a.py"], course.files)
    assert {mutant.function for mutant in found} == {"f"}


def test_threads_that_share_a_course_leave_its_folder_last(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    disk = course_of("def f(x): return 1", one_check("student.f(x)"), exercises_d__txt="7").disk
    first, second = disk.among_given(), disk.among_given()
    first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
    assert Path("d.txt").read_text() == "7"
    second.__exit__(None, None, None)
    assert Path.cwd() == tmp_path


RETURNS_NOTHING = "def f(x): sorted(x)\ndef g(x): return np.sum(x) * 1.0"


@pytest.mark.parametrize(
    ("body", "score"),
    [
        ("student.f(x)", 1),
        ("assert student.f(x) is None", 0),
        ("seen = []; seen.extend(map(student.f, [x])); assert seen == [None]", 0),
    ],
)
def test_a_result_is_ignored_only_if_the_check_throws_it_away(grader_of, body, score):
    graded = grader_of(RETURNS_NOTHING, one_check(body))
    assert graded("def f(x): return pd.DataFrame(x)").score == score
    assert graded("class A:\n    __float__ = None\ndef f(x): return A()").score == score
    assert graded("def f(x): return 1 / 0").score == 0


def test_an_ignored_result_is_fetched_where_the_check_goes_another_way(grader_of):
    body = (
        "if student.g(x) == sum(x): student.f(x)\n"
        "    else: require(student.f(x) == 'sorry', 'It must apologise.')"
    )
    other = one_check("close(student.g(x), sum(x))").replace("f = Exercise('f'", "g = Exercise('g'")
    graded = grader_of(RETURNS_NOTHING, one_check(body) + "\n" + other.replace("@f", "@g"))
    assert graded("def f(x): return 'sorry'\ndef g(x): return 0").exercises["f"].score == 1


def test_changing_an_argument_costs_points_only_where_the_author_says_so(grader_of):
    reference, check = "def f(x): return sorted(x)", one_check("equal(student.f(x), sorted(x))")
    in_place = "def f(x):\n    x.sort()\n    return x"
    assert grader_of(reference, check)(in_place).score == 1
    strict = check.replace("points=1", "points=1, keep_arguments=True")
    assert grader_of(reference, strict)(in_place).exercises["f"].mistake == "changes-input"
