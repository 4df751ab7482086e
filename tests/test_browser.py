"""The review app and the static pages in Chromium, at a desktop's width and at a phone's."""

import contextlib
import shutil

import pytest
from helpers import SYSTEM_TESTS, scores
from marked_class import create, id_of, result_of, running
from playwright.sync_api import expect, sync_playwright
from term import command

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
        page.keyboard.press("Enter")  # with nothing ticked, it saves nothing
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
        expect(bo.get_by_text("Ann marked why")).to_be_visible()
        click(bo, "Leave it, and go on")
        bo.goto(f"{link}students/{id_of(1)}")
        expect(bo.locator("#score")).to_contain_text("20/20")


def test_students_markup_neither_runs_nor_fetches(browser, tmp_path):
    outputs = [{"data": {"text/html": ACTIVE}}, {"data": {"image/svg+xml": DRAWING}}]
    folder = create(
        tmp_path, {1: result_of(f"{ACTIVE}\n\n![a](/fetched) {DRAWING}", None, outputs)}
    )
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
