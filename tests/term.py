"""A made-up class on Canvas, and an instructor who runs the commands in this process."""

import contextlib
import csv
import io
import itertools
import os
import resource
import signal
import zipfile

from helpers import WORDS, WORDS_ANSWER, copy_course, results, scores

from fitgrade.commands.cli import run
from fitgrade.results.database import Database

RIGHT = WORDS_ANSWER
TIES = RIGHT.replace("(-counts[word], word)", "-counts[word]")  # 6 of 10
PEOPLE = {41: "Doe, Jo", 42: "Roe, Al", 43: "Poe, Ed"}


def command(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        run([str(argument) for argument in arguments])
    return output.getvalue()


def interrupted(action, kill_at=None, disk_bytes=None):
    """Whether it finishes in a child that is killed at that step, or whose files cannot grow.

    A step is a statement on the database, or a file's taking its name.
    """
    child = os.fork()
    if child:
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, 2, -signal.SIGKILL)
        return status == 0
    steps, status = itertools.count(), 1

    def mortal(function):
        def step(*arguments):
            if next(steps) == kill_at:
                os.kill(os.getpid(), signal.SIGKILL)
            return function(*arguments)

        return step

    try:
        Database.run, os.replace = mortal(Database.run), mortal(os.replace)
        if disk_bytes is not None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (disk_bytes, disk_bytes))
        with contextlib.redirect_stderr(io.StringIO()):
            action()
        status = 0
    except OSError:
        status = 2
    finally:
        os._exit(status)


def download(path, members, day=1):
    with zipfile.ZipFile(path, "w") as archive:
        for name, code in members.items():
            archive.writestr(zipfile.ZipInfo(name, (2026, 3, day, 12, 0, 0)), code)
    return path


def export(path, typed=None, people=PEOPLE):
    rows = ["Student,ID,Section,HW1 (55),HW2 (56)", "Points Possible,,,10,10"]
    rows += [f'"{name}",{id},A,{(typed or {}).get(id, "")},3' for id, name in people.items()]
    path.write_text("\n".join(rows), "utf-8")
    return path


def entered(out, column="HW1 (55)"):
    rows = csv.DictReader((out / "gradebook.csv").read_text("utf-8").splitlines())
    return {int(row["ID"]): float(row[column]) for row in rows}


def snapshot(folder):
    paths = [path for path in folder.rglob("*") if path.is_file() and path.name != "lock"]
    return {path.relative_to(folder): path.read_bytes() for path in paths}


class Term:
    def __init__(self, folder):
        self.folder, self.out = folder, folder / "out"
        self.course = copy_course(WORDS, folder / "course")

    def grade(self, *arguments):
        return command("grade", *arguments, "--out", self.out, "--course", self.course)

    def download(self, name, members, day=1):
        return download(self.folder / name, members, day)

    def gradebook(self, typed=None, people=PEOPLE):
        return "--gradebook", export(self.folder / "export.csv", typed, people), "--column", "HW1"

    def override(self, *rows):
        text = "\n".join(["student,exercise,points,reason", *rows])
        (self.out / "overrides.csv").write_text(text, "utf-8")

    def entered(self):
        return entered(self.out)

    def scores(self):
        return scores(self.out)

    def result(self, student):
        return results(self.out)[student]
