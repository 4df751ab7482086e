"""`fitgrade attempts`: the downloads in a results folder, or all that it holds of one student."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from fitgrade import files
from fitgrade.errors import Refusal
from fitgrade.reports.pages import student_page
from fitgrade.reports.terminal import one_line, printable
from fitgrade.results.attempts import Download, Student
from fitgrade.results.decisions import Decision, describe
from fitgrade.results.store import Store
from fitgrade.results.upkeep import opening
from fitgrade.results.upkeep.lookup import StudentLookup
from fitgrade.results.upkeep.standing import as_handed_in, by_the_graders


def show(folder: Path, name: str | None, save: Path | None) -> None:
    if save and not name:
        raise Refusal("--save writes one student's attempts. Name the student too.")
    with opening.open_results(folder) as store:
        if not name:
            print("\n".join(["Downloads:", *download_lines(store, store.downloads())]))
            return
        student = StudentLookup(store).find(name)
        lines = [f"Attempts of {student.name}, oldest first:", *_attempt_lines(store, student)]
        decisions = [d for d in store.decisions() if d.student == student.key]
        if decisions:
            lines += ["Decisions:", *map(_decision_line, decisions)]
        if save:
            files.write_new_folder(save, _contents(store, student))
            lines.append(f"Wrote {save}.")
        print(printable("\n".join(lines)))


def download_lines(store: Store, downloads: Sequence[Download]) -> list[str]:
    sizes = Counter(attempt.download for s in store.students() for attempt in s.attempts)
    return [f"{d.id:>4}  {d.at}  {d.path}, submissions: {sizes[d.id]}" for d in downloads]


def _attempt_lines(store: Store, student: Student) -> list[str]:
    downloads, lines = {download.id: download for download in store.downloads()}, []
    counted = student.counted.work, student.counted.age.by_lms
    for number, attempt in enumerate(student.distinct_attempts(), 1):
        graded, download = store.graded(student.key, attempt.work), downloads[attempt.download]
        words = [f"the graders gave {by_the_graders(graded.result)}" if graded else "not graded"]
        if graded and graded.terms != store.assignment().terms:
            words.append("on earlier terms")
        if attempt.origin.late:
            words.append("late")
        words.append(f"from {download.path} (download {download.id})")
        if (attempt.work, attempt.age.by_lms) == counted:
            words.append("DROPPED" if student.is_dropped else "COUNTS")
        lines.append(f"{number:>4}  {', '.join(words)}")
    return lines


def _decision_line(decision: Decision) -> str:
    words = [one_line(f"{decision.who} {describe(decision)}"), one_line(decision.reason)]
    if decision.replaces:
        words.append(f"replaces {decision.replaces}")
    if decision.undone:
        words.append(f"undone by {decision.undone}")
    return f"{decision.id:>4}  {decision.at}  {'; '.join(filter(None, words))}"


def _contents(store: Store, student: Student) -> files.Files:
    contents: dict[str, bytes] = {}
    title = store.assignment().title
    for number, attempt in enumerate(student.distinct_attempts(), 1):
        contents |= {f"{number}/{path}": data for path, data in store.files(attempt.work).items()}
        if graded := store.graded(student.key, attempt.work):
            result = as_handed_in(graded.result, student, attempt)
            contents[f"{number}.html"] = student_page(title, result, store.picture).encode()
    return contents
