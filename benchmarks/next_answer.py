"""How long a marker waits for the next answer in `fitgrade review`, with 30 and 1,000 students."""

import base64
import os
import re
import statistics
import sys
import tempfile
import time
import urllib.parse
import urllib.request
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from marked_class import create, result_of, running
from msgspec.structs import replace

from fitgrade.results.record import Result

MOST_MS = 200
MOST_MARKS = 500
READING_SECONDS = 0.03  # between answers, so that the reports are written several times meanwhile
ANSWER = "The miss of 150 is within $\\sqrt{\\frac{1}{n}\\sum_i e_i^2} = %d$, so it is *usual*. "


def student(number: int) -> Result:
    """Twelve exercises, a paragraph with mathematics, and a 40 kB plot."""
    plot = {"data": {"image/png": base64.b64encode(os.urandom(40_000)).decode()}}
    behaviour = f"wrong in way {number % 20}" if number % 3 else None
    result = result_of(4 * (ANSWER % number), behaviour, [plot])
    more = {f"part_{n}": replace(result.exercises["MSE"], score=0, max_score=0) for n in range(9)}
    return replace(result, exercises=result.exercises | more)


def waits(students: int) -> list[float]:
    """In ms, from sending each mark until the whole page of the next answer has arrived."""
    measured = []
    with tempfile.TemporaryDirectory() as name:
        folder = create(Path(name), {number: student(number) for number in range(1, students + 1)})
        with running(folder) as (_, link):
            browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())
            response = browser.open(f"{link}questions/why/next")
            page = response.read().decode()
            for number in range(min(students - 1, MOST_MARKS)):
                item = re.findall(r'name="item" value="(\w+)"', page)[0]
                form = {"work": "first", "item": item, "comment": f"Comment {number % 40}"}
                started = time.perf_counter()
                response = browser.open(response.url, urllib.parse.urlencode(form).encode())
                page = response.read().decode()
                measured.append(1000 * (time.perf_counter() - started))
                assert f"{number + 1} of {students} marked" in page and "<mfrac>" in page
                time.sleep(READING_SECONDS)
    median, slow = (
        statistics.median(measured),
        statistics.quantiles(measured, n=100, method="inclusive")[-1],
    )
    print(f"{students:5} students: median {median:.0f} ms, 99% within {slow:.0f} ms")
    return measured


few, many = waits(30), waits(1000)
print(
    f"the median with 1,000 is {statistics.median(many) / statistics.median(few):.1f}x that with 30"
)
slow = statistics.quantiles(many, n=100, method="inclusive")[-1]
print(f"99% with 1,000 take at most {slow / MOST_MS:.2f} of the target, {MOST_MS} ms")
sys.exit(slow > MOST_MS)
