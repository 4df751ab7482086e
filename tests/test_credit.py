"""Who gets credit, and whose score is held, on a fake run that starts no process."""

import pytest
from helpers import notebook

from fitgrade.cases.pauses import Pauses
from fitgrade.course.compare import Mismatch
from fitgrade.judge.attempt import Attempt, Failure
from fitgrade.judge.credit import Credits
from fitgrade.judge.obstacles import obstacle
from fitgrade.judge.runs import Runs
from fitgrade.sandbox.process import GraderLimit, TimedOut
from fitgrade.sandbox.protocol import Error, Outcome
from fitgrade.submission.choose import choose

METRICS = "MSE", "RMSE", "MAE", "RSS", "R_squared"
WRONG = Mismatch(1.0, 2.0)


class FakeRuns(Runs):
    """An answer fails if it is `wrong`, or calls one that fails and is not replaced."""

    def __init__(self, course, cases, calls, wrong, shortcuts=(), index=0, **fields):
        cells = [f"def {name}(a, b): return 0" for name in METRICS]
        work = choose({"a.ipynb": notebook(*cells).encode()}, cases.wanted)
        super().__init__(course, cases, Pauses(course, cases.wanted, work), None)
        self.calls, self.wrong, self.shortcuts = calls, wrong, shortcuts
        self.index, self.fields, self.count = index, fields, 0

    def attempts(self, exercises, helpers=frozenset()):
        exercises = list(exercises)
        self.count += bool(exercises)
        return {each: self.attempt(each, helpers) for each in exercises}

    def attempt(self, exercise, helpers):
        result, waiting, problem = Attempt(stand_ins=helpers, **self.fields), [exercise.id], None
        while waiting:
            caller = waiting.pop()
            problem = problem or self.wrong.get(caller)
            for callee in self.calls.get(caller, []):
                if (caller, callee) in result.calls:
                    problem = Error("RecursionError", "")
                elif callee not in helpers - {exercise.id}:
                    waiting.append(callee)
                result.calls.add((caller, callee))
        outcome = Outcome([], "", False, "sklearn" if exercise.id in self.shortcuts else None)
        if problem or exercise.id not in METRICS:
            trial = self.cases.trials(exercise)[self.index]
            result.failures = [Failure(self.index, *trial, outcome, problem or WRONG)]
        return result


@pytest.fixture
def credit_of(course, cases):
    def credit_of(id, calls, wrong, **options):
        runs = credit_of.runs = FakeRuns(course, cases, calls, wrong, **options)
        return Credits(runs, course.exercises.values()).credit(course.exercises[id])

    return credit_of


def test_right_work_needs_one_run(credit_of):
    assert not credit_of("RMSE", {"RMSE": ["MSE"]}, {}).attempt.failures
    assert credit_of.runs.count == 1


def test_an_error_is_carried_down_a_chain_in_one_more_run(credit_of):
    credit = credit_of("RMSE", {"RMSE": ["MSE"], "MSE": ["RSS"], "MAE": ["RSS"]}, {"RSS": WRONG})
    assert (credit.attempt.failures, credit.fixed, credit_of.runs.count) == ([], ["RSS"], 2)


def test_a_second_slip_still_costs_its_points(credit_of):
    credit = credit_of("RMSE", {"RMSE": ["MSE"]}, {"MSE": WRONG, "RMSE": WRONG})
    assert credit.attempt.failures and credit.fixed == ["MSE"]


def test_a_circle_lends_no_credit_but_a_shared_helper_is_no_circle(credit_of):
    circle = credit_of("MSE", {"MSE": ["RSS"], "RSS": ["MSE"]}, {})
    assert circle.attempt.failures and circle.circle == ["RSS"]
    shared = credit_of("MSE", {"MSE": ["RSS"], "RMSE": ["MSE", "RSS"]}, {"RSS": WRONG})
    assert not shared.attempt.failures


def test_a_shortcut_lends_no_credit(credit_of):
    credit = credit_of("RMSE", {"RMSE": ["MSE"]}, {"MSE": WRONG}, shortcuts=["MSE"])
    assert credit.attempt.failures and credit.shortcuts == ["MSE"]


def stopped_in(*functions):
    return [Error("Stopped", "", "a.ipynb, cell 1", denial="it hung", within=list(functions))]


@pytest.mark.parametrize(
    ("problem", "options", "is_held"),
    [
        (WRONG, {}, False),
        (WRONG, {"cell_errors": [Error("ZeroDivisionError", "")]}, False),
        (WRONG, {"cell_errors": stopped_in()}, True),
        (WRONG, {"cell_errors": stopped_in("helper", "RMSE")}, True),
        (WRONG, {"cell_errors": stopped_in("helper", "MAE")}, False),
        (WRONG, {"cell_errors": [Error("ImportError", "", missing="sns")]}, True),
        (WRONG, {"cell_errors": [Error("ImportError", "", missing="a", cost_nothing=True)]}, False),
        (Error("AttributeError", "", version="numpy 2"), {}, True),
        (Error("FileNotFoundError", ""), {}, False),
        (Error("FileNotFoundError", ""), {"shell_line": "a.ipynb, cell 1"}, True),
        (TimedOut("did not finish"), {}, False),
        (TimedOut("did not finish"), {"index": 9}, True),
        (Error("MemoryError", ""), {"index": 9}, True),
        (GraderLimit("met a limit"), {}, True),
    ],
)
def test_a_score_is_held_where_the_cause_may_be_ours(course, credit_of, problem, options, is_held):
    credit = credit_of("MSE", {}, {"MSE": problem, "MAE": WRONG}, **options)
    found = obstacle(course.exercises["MSE"], credit, lambda function: function == "MAE")
    assert bool(found) == is_held
