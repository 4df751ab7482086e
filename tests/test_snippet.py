"""The `Mistake` that the review app offers for a group."""

from types import SimpleNamespace

import pytest
from helpers import write
from term import RIGHT, Term

from fitgrade.results.groups import Group, Member, wrong_alike
from fitgrade.results.record import Verdict
from fitgrade.results.store import Store
from fitgrade.review.snippet import as_mistake

HINT = 'One "word" too few.\nCount again.'


def offered(part, code, variables=None):
    verdict = Verdict(status="failed", score=0, max_score=1, code=code)
    return as_mistake(Group(part, "abcdef", [Member(None, verdict)]), HINT, 0.5, variables or {})


def variant_in(snippet):
    names = {}
    exec(snippet, names)
    [mistake] = [value for name, value in names.items() if name.endswith("_mistake")]
    [(part, variant)] = mistake.variants
    return part, variant


@pytest.mark.slow
def test_pasted_into_the_course_it_names_the_group(tmp_path):
    term = Term(tmp_path)
    term.grade(write(tmp_path / "class", {"a.py": RIGHT.replace("[:k]", "[: k + 1]")}))
    with Store(term.out) as store:
        [student] = store.students()
        [group] = wrong_alike([store.graded(student.key, student.counted.work).result])
    with (term.course / "graders/mistakes.py").open("a", encoding="utf-8") as file:
        file.write(as_mistake(group, HINT, 0.5, {}))
    term.grade()
    verdict = term.result("a")["exercises"]["commonest"]
    assert verdict["mistake"].startswith("commonest-") and verdict["hint"] == HINT
    assert verdict["score"] == verdict["max_score"] / 2


def test_a_variable_is_made_from_the_references_data_and_answers():
    code = "homes = pd.read_csv('a.csv')\nr = 9\nhalf = r / 2  # Jo's\nslope = half * homes"
    snippet = offered("slope", code, {"r": ["r"], "slope": ["slope"]})
    assert variant_in(snippet)[1](SimpleNamespace(homes=10, r=4)) == 20 and "Jo" not in snippet


def test_a_method_comes_with_its_class():
    code = "from math import *\nclass Line:\n    def fit(self): return floor(2.5)"
    part, wrong = variant_in(offered("Line.fit", code))
    assert (part, wrong().fit()) == ("Line.fit", 2)


def test_an_exercise_of_several_variables_gives_them_in_the_courses_order():
    variables = {"rows": ["rows"], "split": ["train", "test"]}
    code = "rows = [9]\nrows.append(9)\ntest, train = rows[:1], rows[1:]"
    wrong = variant_in(offered("split", code, variables))[1]
    assert wrong(SimpleNamespace(rows=[1, 2, 3])) == ([2, 3], [1])


def test_code_that_a_mistake_cannot_run_is_not_offered():
    assert offered("homes", "homes = pd.read_csv('a.csv').fillna(0)", {"homes": ["homes"]}) is None
    assert offered("MSE", "%time x = 1") is None
