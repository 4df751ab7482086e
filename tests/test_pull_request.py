import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest
import yaml
from corpus import ROOT
from helpers import BIN, SYSTEM_TESTS, WORDS, WORDS_ANSWER, run, write

from fitgrade.reports.ci import github_log
from fitgrade.results.record import Result, Verdict

WRONG = WORDS_ANSWER.replace("(-counts[word], word)", "-counts[word]")


def commit(repository, files):
    write(repository, files)
    run("git", "add", "-A", cwd=repository)
    run(
        "git",
        "-c",
        "user.name=t",
        "-c",
        "user.email=t@example.com",
        "commit",
        "-qm",
        "m",
        cwd=repository,
    )


@pytest.fixture
def repository(tmp_path):
    folder = tmp_path / "pull"
    run("fitgrade", "handout", folder, "--course", WORDS)
    run("git", "init", "-qb", "main", cwd=folder)
    commit(folder, {})
    run("git", "switch", "-qc", "answers", cwd=folder)
    return folder


def check(repository, *options, expect):
    summary = repository.parent / "summary.md"
    command = "fitgrade", "pull-request", "--base", "main", "--junit", "../junit.xml", *options
    log = run(*command, cwd=repository, env={"GITHUB_STEP_SUMMARY": str(summary)}, expect=expect)
    return log, summary.read_text("utf-8")


@pytest.mark.slow
def test_a_wrong_answer_is_annotated_and_the_pass_mark_decides(repository):
    commit(repository, {"exercises/counting.py": WRONG})
    log, summary = check(repository, expect=1)
    assert "::error file=exercises/counting.py,line=16,title=commonest::" in log
    assert "| `commonest` | failed | 0/4 | ignores-ties |" in summary
    suite = ElementTree.parse(repository.parent / "junit.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("3", "1")
    assert "pass mark of 60% is reached" in check(repository, "--pass-mark", 60, expect=0)[0]
    assert "Score: 6/10" in check(repository, "--course", WORDS, expect=1)[0]


def test_only_the_answers_come_from_the_pull_request(repository):
    planted = f"open({str(repository / 'planted')!r}, 'w')"
    hooks = [
        "conftest.py",
        "sitecustomize.py",
        "numpy.py",
        "exercises/numpy.py",
        "engine/fitgrade/wire.py",
    ]
    changes = {"graders/test_counting.py": "", "graders/course.toml": 'title = "t"\npass_mark = 0'}
    commit(repository, {"exercises/counting.py": WRONG, **changes, **dict.fromkeys(hooks, planted)})
    log, summary = check(repository, expect=1)
    assert "Score: 6/10" in log and not (repository / "planted").exists()
    assert "changes graders/test_counting.py" in log and "changes conftest.py" in summary


def test_student_output_issues_no_workflow_command(repository):
    text = "\n::set-output name=a::b\n##[error]x\n</pre><h1>\0"
    noisy = f"def words(text):\n    print({text!r})\n    raise ValueError({text[1:]!r})"
    commit(repository, {"exercises/counting.py": noisy})
    log, summary = check(repository, expect=1)
    commands = re.findall(r"^\s*::([\w-]+)", log, re.MULTILINE)
    assert commands[0] == "stop-commands" and commands[2:] == ["error"]
    assert "##[" not in log and "<h1>" not in summary
    assert ElementTree.parse(repository.parent / "junit.xml").find(".//failure") is not None


def test_the_actions_own_grading_step(repository):
    commit(repository, {"exercises/counting.py": WORDS_ANSWER})
    step = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][-1]
    variables = dict.fromkeys(step["env"], "") | {"FITGRADE": str(BIN / "fitgrade")}
    variables |= {
        "REPOSITORY": str(repository),
        "BASE": "main",
        "HEAD": "answers",
        "JUNIT": "j.xml",
    }
    assert "Score: 10/10" in run("bash", "-c", step["run"], cwd=repository.parent, env=variables)


def test_the_action_installs_what_the_base_branchs_course_requires(repository, tmp_path):
    def requiring(package):
        return {"graders/course.toml": f'title = "t"\nrequirements = ["{package}"]'}

    commit(repository, requiring("from-the-student"))
    run("git", "switch", "-q", "main", cwd=repository)
    commit(repository, requiring("statsmodels >= 0.14"))
    run("git", "switch", "-q", "answers", cwd=repository)
    # A Python whose pip only shows what it would install.
    shim = f'#!/bin/sh\n[ "$3" = pip ] && exec cat "$7"\nexec "{sys.executable}" "$@"\n'
    write(tmp_path, {"python": shim})
    (tmp_path / "python").chmod(0o755)
    step = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][-2]
    variables = {"PYTHON": str(tmp_path / "python"), "REPOSITORY": str(repository), "BASE": "main"}
    variables |= {"RUNNER_TEMP": str(tmp_path), "GITHUB_ACTION_PATH": str(ROOT)}

    def installed(course):
        return run("bash", "-ec", step["run"], env=variables | {"COURSE": course}).splitlines()

    assert installed("") == ["statsmodels >= 0.14"]
    assert "pandas>=2.2" in installed("examples/rentals")


@pytest.mark.slow
def test_a_rerun_takes_the_base_branch_as_it_is_now(repository, tmp_path):
    commit(repository, {"exercises/counting.py": WRONG})
    run("git", "switch", "-q", "main", cwd=repository)
    commit(repository, {"graders/course.toml": 'title = "t"\npass_mark = 50'})
    run("git", "clone", "-qb", "answers", repository, tmp_path / "rerun")
    workflow = yaml.safe_load((repository / ".github/workflows/grade.yml").read_text())
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    steps = workflow["jobs"]["grade"]["steps"] + action["runs"]["steps"]
    (base,) = {step["env"]["BASE"] for step in steps if "BASE" in step.get("env", {})}
    base = base.replace("${{ github.base_ref }}", "main")
    log = run("fitgrade", "pull-request", "--base", base, cwd=tmp_path / "rerun")
    assert "pass mark of 50% is reached" in log


def test_annotations_keep_within_githubs_ten():
    failed = Verdict(status="failed", score=0, max_score=1)
    exercises = {f"e{n}": failed for n in range(13)}
    result = Result(student="", status="graded", score=0, max_score=13, exercises=exercises)
    lines = list(github_log(result, [f"w{n}" for n in range(10)]))
    errors = [line for line in lines if line.startswith("::error")]
    assert len(errors) == 10 and errors[-1].endswith("::4 more are in the job's summary.")
    assert sum(line.startswith("::warning title=Not taken") for line in lines) == 10


def test_the_workflows_pass_actionlint(repository):
    if not shutil.which("actionlint") and not SYSTEM_TESTS:
        pytest.skip("needs actionlint")
    workflow = (repository / ".github/workflows/grade.yml").read_text()
    assert "secrets" not in workflow and "pull_request_target" not in workflow
    assert workflow.count("persist-credentials: false") == workflow.count("actions/checkout")
    # actionlint reads an action through a workflow that uses it: take the one in the docs.
    example = re.search(
        r"```yaml\n(.*?)```", (ROOT / "docs/platforms.md").read_text("utf-8"), re.S
    )[1]
    write(repository, {".github/workflows/action.yml": re.sub(r"YOUR-ORG/\S+", "./", example)})
    shutil.copy(ROOT / "action.yml", repository)
    for folder in repository, ROOT:
        done = subprocess.run(["actionlint"], cwd=folder, capture_output=True, text=True)
        assert (done.returncode, done.stdout + done.stderr) == (0, "")
