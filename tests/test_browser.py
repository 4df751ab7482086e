"""The review app and the static pages in Chromium, at a desktop's width and at a phone's."""

import contextlib
import shutil
from urllib.parse import urlsplit

import pytest
from helpers import SYSTEM_TESTS, scores
from marked_class import create, hand_in, id_of, result_of, running
from playwright.sync_api import expect, sync_playwright
from term import command, entered
from written_class import code, encoded, markdown, notebook, pasted, png, write_course, zipped

pytestmark = pytest.mark.slow

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 800}
ACTIVE = "<script>document.title = 'run'</script><img src='/fetched' onerror='document.title = 1'>"
DRAWING = (
    "<svg xmlns='http://www.w3.org/2000/svg' width='9' height='9'>"
    "<script>top.document.title = 'run'</script><image href='/fetched'/></svg>"
)


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium") and not SYSTEM_TESTS:
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def folder(tmp_path):
    results = {user: result_of(behaviour="half" if user > 2 else None) for user in range(1, 5)}
    results[5] = result_of("*Your answer here.*", untouched=True)
    return create(tmp_path, results, late=[2])


@pytest.fixture
def link(folder):
    with running(folder) as (_, link):
        yield link


@contextlib.contextmanager
def window(browser, size=DESKTOP, **options):
    """A page on which no script may fail, and nothing may break the security policy."""
    with browser.new_context(viewport=size, **options) as context:
        context.set_default_timeout(20_000)
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        yield page
        assert not faults


def sign_in(page, link, name):
    page.goto(link)
    page.get_by_label("Who is marking?").fill(name)
    click(page, "That is me")


def click(page, label):
    with page.expect_navigation():
        page.locator("a, button").filter(has_text=label).first.click()


def press(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_marking_a_question_by_keys_alone(browser, link, folder):
    with window(browser) as page:
        sign_in(page, link, "Zoë")
        click(page, "Start marking")
        expect(page.locator("#answer mfrac")).to_be_visible()
        expect(page.locator("#answer td")).to_have_text("171.5")
        assert page.locator("#answer img").evaluate("image => image.naturalWidth") == 1
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("Not saved: nothing is ticked")
        page.keyboard.type("1cSee page 2, from n = 10")
        expect(page.locator("#total")).to_have_text("3")
        press(page, "Enter")
        expect(page.locator("#progress")).to_have_text("1 of 5 marked")
        press(page, "0")
        press(page, "u")
        expect(page.locator("#progress")).to_have_text("1 of 5 marked")
        press(page, "f")
        page.get_by_label("An item's key saves").check()
        page.get_by_role("button", name="See page 2").click()
        press(page, "2")
        page.keyboard.press("Shift+Digit1")
        press(page, "2")
        click(page, "Mark them together")
        expect(page.get_by_text("Every answer is marked")).to_be_visible()
        marks = page.locator(".roll .number").all_text_contents()
        assert sorted(marks) == ["0/5", "2/5", "3/5", "5/5", "5/5"]
        click(page, "History")
        expect(page.locator(".with-button", has_text="See page 2, from n = 10")).to_have_count(2)
        expect(page.locator(".with-button").first).to_contain_text("Zoë")
        click(page, "Overview")
        with page.expect_download() as download:
            page.get_by_role("link", name="gradebook.csv").click()
        assert len(download.value.path().read_text("utf-8").splitlines()) == 6


def test_marking_crediting_and_correcting_on_a_phone(browser, link, folder):
    with window(browser, PHONE, has_touch=True, color_scheme="dark") as page:
        sign_in(page, link, "Ann")
        page.goto(f"{link}questions/why/answers/{id_of(3)}")
        page.get_by_label("Compares it").tap()
        assert fits(page)
        click(page, "Save and go on")
        click(page, "Mistakes")
        click(page, "MSE")
        page.get_by_label("Points").fill("6,5")
        click(page, "Give to the group")
        assert fits(page)
        click(page, "Confirm")
        assert fits(page)
        click(page, "student_3")
        page.get_by_label("Amount").fill("10")
        page.get_by_label("Unit").select_option("% of the maximum")
        page.get_by_label("Reason for the adjustment").fill("Late")
        click(page, "Adjust")
        expect(page.locator("#score")).to_contain_text("12.5/20")
        for path in "", "questions/why/", "students/", "history/", f"students/{id_of(3)}":
            page.goto(link + path)
            assert fits(page), path
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(17, 21, 27)"


def test_a_levels_key_replaces_the_earlier_mark(browser, link):
    answer = f"{link}questions/why/answers/{id_of(1)}"
    with window(browser) as page:
        sign_in(page, link, "Ann")
        page.goto(answer)
        page.locator("#one-key").check()
        page.get_by_label("Other points").first.fill("1")
        page.keyboard.press("Escape")
        for key, due in [("1", "4/5"), ("2", "2/5")]:
            press(page, key)
            expect(page.locator(".toast")).to_contain_text(due)
            page.goto(answer)


def test_two_markers_on_one_answer(browser, link):
    with window(browser) as ann, window(browser) as bo:
        for page, name in (ann, "Ann"), (bo, "Bo"):
            sign_in(page, link, name)
            page.goto(f"{link}questions/why/answers/{id_of(1)}")
        press(ann, "f")
        press(bo, "0")
        expect(bo.locator("#answer")).to_contain_text("It is within")
        expect(bo.locator("#theirs")).to_contain_text("why: 5/5 · Total: 20/20")
        expect(bo.locator("#mine")).to_contain_text("why: 0/5 · Total: 15/20")
        click(bo, "Let it stand")
        bo.goto(f"{link}students/{id_of(1)}")
        expect(bo.locator("#score")).to_contain_text("20/20")
        expect(bo.locator(".with-button", has_text="Bo marked")).to_contain_text("set aside")


def test_students_markup_neither_runs_nor_fetches(browser, tmp_path):
    outputs = [{"data": {"text/html": ACTIVE}}, {"data": {"image/svg+xml": DRAWING}}]
    result = result_of(f"{ACTIVE}\n\n![a](/fetched) {DRAWING}", None, outputs)
    folder = create(tmp_path, {1: result}, files={"lab.ipynb": result.executed.encode()})
    with running(folder) as (_, link), window(browser) as page:
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        for path in f"questions/why/answers/{id_of(1)}", f"students/{id_of(1)}/work":
            headers = page.goto(link + path).headers
            assert page.title().endswith("Lab")
            assert page.locator(".output img").last.evaluate("image => image.naturalWidth") == 9
        assert all(url.startswith((link, "data:")) and "fetched" not in url for url in asked)
        assert "default-src 'none'" in headers["content-security-policy"]


@pytest.mark.parametrize("size", [DESKTOP, PHONE])
def test_the_static_pages(browser, folder, size):
    rows = "student,exercise,points,reason\n1,why,5,x\n2,why,1,x\n3,why,2,x"
    (folder / "overrides.csv").write_text(rows, "utf-8")
    command("export", folder)
    assert scores(folder)["student_3"] == 7
    with window(browser, size) as page:
        page.goto((folder / "index.html").as_uri())

        def listed():
            return [int(name[8:]) for name in page.locator(".roll a:visible").all_text_contents()]

        assert fits(page) and page.locator(".roll").bounding_box()["y"] < size["height"]
        page.get_by_role("button", name="Score").click()
        assert listed() == [4, 5, 3, 2, 1]
        for choice, due in ("Late", [2]), ("Lowest tenth", [3]), ("Unmarked", [4, 5]):
            page.get_by_label("Show").select_option(label=choice)
            assert listed() == due
        page.get_by_label("Search").fill("mse")
        assert listed() == [4]
        page.locator("#alike").get_by_role("link", name="student_3").click()
        expect(page.locator(":target h3")).to_have_text("MSE")
        hint = page.get_by_text("and so goes on in another line.")
        assert fits(page) and hint.bounding_box()["width"] > 300


def widths(place):
    return place.locator("img").evaluate_all("images => images.map(each => each.naturalWidth)")


def svg(width):
    return f"<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='9'/>"


SAVED_PLOT = {
    "output_type": "display_data",
    "metadata": {},
    "data": {"image/png": encoded(png(44))},
}
MATHS = r"A miss is $\pm$140 euros, and my $R^2$ is 0.8, as residual<RMSE and area>100."
SHOT, QUOTED = "Screenshot (12).png", "Screenshot%20%2812%29.png"
# By Canvas id: the cells of an answer, as an editor saves them, and the widths of its pictures.
EDITORS = {
    1: ([markdown(MATHS), pasted(11), pasted(12)], [11, 12]),  # JupyterLab, and VS Code
    2: ([pasted(21, f"![{SHOT}](attachment:{QUOTED})", QUOTED)], [21]),  # the classic Notebook
    3: ([pasted(31, f"![{SHOT}](attachment:{SHOT})", SHOT)], [31]),  # JupyterLab, from a file
    4: ([markdown(f"![image.png](data:image/png;base64,{encoded(png(41))})")], [41]),  # Colab
    5: (
        [
            pasted(51, f"![alt text](<attachment:{SHOT}>)", SHOT),  # VS Code, from a file
            markdown(
                "![](attachment:a.svg)", {"a.svg": {"image/svg+xml": encoded(svg(52).encode())}}
            ),
            markdown("<img src='attachment:a.svg'>", {"a.svg": {"image/svg+xml": [svg(53)]}}),
            markdown("![](./figures/my%20plot.png) ![](../other/my%20plot.png) ![](gone.png)"),
        ],
        [51, 52, 53, 54, 55, 0],
    ),
}


def test_an_answer_is_what_the_student_saw(browser, tmp_path):
    def work(why, sketch=70):
        plot = code("plt.plot(data_on_my_laptop)", [SAVED_PLOT])
        filler = markdown("A long note.\n\n" * 60)
        return notebook(sketch=[pasted(sketch), filler], why=why, plot=[plot])

    def grade(name, members):
        (tmp_path / name).write_bytes(zipped(members))
        command("grade", tmp_path / name, "--course", course, "--out", out)

    course, out = write_course(tmp_path / "course"), tmp_path / "out"
    members = {f"student_{n}_90{n}_lab.ipynb": work(why) for n, (why, _) in EDITORS.items()}
    files = {"hw/figures/my plot.png": png(54), "other/my plot.png": png(55)}
    files["hw/lab.ipynb"] = members.pop("student_5_905_lab.ipynb")
    grade("first.zip", members | {"student_5_905_lab.zip": zipped(files)})
    with running(out) as (_, link), window(browser) as page:
        for user, (_, due) in EDITORS.items():
            page.goto(f"{link}questions/why/answers/{id_of(user)}")
            assert widths(page.locator("#answer")) == due
            page.goto((out / f"feedback/student_{user}.html").as_uri())
            assert widths(page.locator("#exercise-why")) == due
            assert widths(page.locator("#exercise-sketch")) == [70]
        assert "not among the files: gone.png" in page.content()
        page.goto(f"{link}questions/plot/answers/{id_of(1)}")
        expect(page.locator("#answer .output").first).to_contain_text("NameError")
        assert widths(page.locator(".saved", has_text="The student's own output")) == [44]
        page.goto(f"{link}questions/sketch/answers/{id_of(1)}")
        assert widths(page.locator(".model")) == [99] and widths(page.locator("#answer")) == [70]
        press(page, "f")
        page.goto(f"{link}questions/why/answers/{id_of(1)}")
        expect(page.locator("#answer math")).to_have_text(["±", "R2"])
        expect(page.locator("#answer .rich").first).to_contain_text("residual<RMSE and area>100")
        with page.expect_popup() as opened:
            page.keyboard.press("w")
        expect(opened.value.locator("#question-why")).to_be_in_viewport()
        assert widths(opened.value) == [70, 11, 12, 44]
        press(page, "f")

        spaced = [markdown(f"{MATHS} \n"), pasted(11), pasted(12)]
        grade("second.zip", {"student_1_911_lab.ipynb": work(spaced, sketch=71)})
        page.goto(f"{link}questions/why/answers/{id_of(1)}")
        expect(page.locator("#answer .tag")).to_contain_text("5/5")
        page.goto(f"{link}questions/sketch/answers/{id_of(1)}")
        expect(page.locator("#progress")).to_have_text("0 of 5 marked")
        assert widths(page.locator(".columns")) == [71, 70]
        press(page, "k")
        expect(page.locator(".toast")).to_contain_text("5/5")


def test_what_a_marker_types_is_kept(browser, folder):
    def has_the_draft():
        expect(page.locator("#mark textarea")).to_have_value("Half of it")
        expect(page.locator("#total")).to_have_text("3")

    answer = f"questions/why/answers/{id_of(1)}"
    with window(browser) as page:
        with running(folder) as (_, link):
            page.goto(link + answer)
            page.keyboard.type("1cHalf of it")
            page.keyboard.press("Escape")
            press(page, "ArrowRight")
            expect(page.locator("#total")).to_have_text("–")
            press(page, "ArrowLeft")
            click(page, "Hide names")
            has_the_draft()
            page.get_by_text("Edit the rubric").click()
            page.get_by_label("New item's points").fill("-1")
            page.get_by_label("New item's comment").fill("No units")
            page.get_by_label("Item's comment", exact=True).last.fill("Other words")
            click(page, "Save the rubric")
            expect(page.locator(".choice span")).to_contain_text(["Other words", "No units"])
            has_the_draft()
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("Not saved: the app does not answer")
        with running(folder, urlsplit(link).port) as (_, link):
            page.keyboard.press("Enter")
            expect(page.get_by_role("alert")).to_contain_text("It is new at each start")
            page.goto(link + answer)
            has_the_draft()
            press(page, "Enter")
            press(page, "u")
            has_the_draft()
            expect(page.locator(".draft")).to_have_count(0)
            page.goto(f"{link}students/{id_of(3)}")
            page.get_by_label("Points for MSE").fill("4")
            page.get_by_label("Comment on MSE").fill("See me")
            with page.expect_navigation():
                page.get_by_label("Points for MSE").press("Enter")
            expect(page.locator("#exercise-MSE .comment")).to_have_text("See me")
            expect(page.locator("#exercise-MSE strong")).to_have_text("4/10")


def test_what_is_saved_is_what_the_marker_saw(browser, link):
    with window(browser) as ann, window(browser) as bo:
        ann.goto(f"{link}questions/why/answers/{id_of(1)}")
        ann.keyboard.type("1cGood")
        bo.goto(f"{link}questions/why/")
        bo.get_by_label("Item's points", exact=True).first.fill("-1")
        bo.get_by_label("New marks count").select_option("down")
        click(bo, "Save the rubric")
        press(ann, "Enter")
        expect(ann.get_by_role("alert")).to_contain_text("was changed meanwhile")
        expect(ann.locator("#total")).to_have_text("4")
        expect(ann.locator("#direction")).to_have_text("counts down from 5")
        for key, due in ("Enter", "4/5"), ("0", "0/5"), ("f", "5/5"):
            press(ann, key)
            expect(ann.locator(".toast")).to_contain_text(due)


def test_a_decision_stays_decided(browser, tmp_path):
    folder = create(tmp_path, {user: result_of() for user in (1, 2, 3)}, late=[1, 2])
    rows = "student,exercise,points,reason\n1,why,5,x\n2,why,5,x\n3,total,17,x"
    (folder / "overrides.csv").write_text(rows, "utf-8")
    with running(folder) as (_, link), window(browser) as page:
        page.goto(f"{link}students/{id_of(2)}")
        click(page, "Exempt this student")
        for reason, first in ("Late", "20/20"), ("Late.", "18/20"):
            click(page, "Students")
            page.get_by_label("Amount of the late penalty").fill("10")
            page.get_by_label("Unit of the late penalty").select_option("% of the maximum")
            page.get_by_label("Reason for the late penalty").fill(reason)
            click(page, " the rule")
            expect(page.locator("td.number")).to_have_text([first, "18/20", "20/20", "20/20"])
            click(page, "Confirm")
        expect(page.locator(".draft")).to_have_count(0)
        hand_in(folder, {3: result_of()}, "second", late=[3])
        page.goto(f"{link}students/{id_of(3)}")
        page.set_viewport_size(PHONE)
        assert page.locator("#attention p", has_text="set the total").bounding_box()["width"] > 200
        click(page, "Keep it → 15/20")
        expect(page.locator("#score")).to_contain_text("15/20")


def test_everyone_is_in_the_table(browser, tmp_path):
    results = {user: result_of(behaviour="half" if user > 1 else None) for user in (1, 2, 3)}
    results[2].exercises["MSE"].mistake = "halved"
    folder = create(tmp_path, results, late=[3], typed={1: 7}, maximum=10)
    (folder / "overrides.csv").write_text("student,exercise,points,reason\n1,why,4,x", "utf-8")
    with running(folder) as (_, link), window(browser) as page:
        page.goto(f"{link}mistakes/MSE/halved")
        page.get_by_label("Points").fill("10")
        click(page, "Give to the group")
        click(page, "Confirm")
        click(page, "Students")
        listed = page.locator(".roll tbody tr:visible")
        page.get_by_label("Search").fill("halved")
        expect(listed).to_contain_text(["student_2"])
        page.get_by_label("Search").fill("")
        page.get_by_label("Show").select_option(label="No score")
        expect(listed).to_have_count(3)
        expect(listed.last).to_contain_text("Away, Di")
        page.get_by_label("Show").select_option(label="Late")
        click(page, "student_3")
        page.go_back()
        expect(page.get_by_label("Show")).to_have_value("late")
        expect(listed).to_have_count(1)
        page.get_by_label("Show").select_option(label="Needs attention")
        expect(listed).to_contain_text(["not entered: the gradebook has 7"])
        expect(listed).to_contain_text(["9.5/10 on the gradebook's scale"])
        click(page, "Overview")
        expect(page.locator("#attention")).to_contain_text("press “Replace it”")
        click(page, "student_1")
        click(page, "Replace it → 9.5/10")
        expect(page.locator("#attention")).to_have_count(0)
    assert entered(folder, "Lab (55)") == {1: 9.5}
