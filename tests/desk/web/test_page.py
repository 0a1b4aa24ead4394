"""The desk's page, driven in Chromium."""

import json
import shutil
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from cutline.desk.web.board import DeskSettings
from cutline.desk.web.server import serving
from cutline.desk.web.session import opened

pytestmark = pytest.mark.needs("chromium")
expect.set_options(timeout=20_000)
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser):
    """Any script error, or breach of the content security policy, fails the test."""
    faults = []
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:

        def visit(address):
            page = context.new_page()
            page.on("pageerror", lambda error: faults.append(str(error)))
            page.on("console", lambda said: "Policy" in said.text and faults.append(said.text))
            page.goto(address)
            expect(page.get_by_role("option").first).to_be_focused()
            expect(page.locator(".tile [data-state=reading]")).to_have_count(0)
            return page

        yield visit
    assert faults == []


@pytest.fixture
def demo():
    with opened(DeskSettings(demo=True)) as session, serving(session) as address:
        yield address


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def open_photo(page, name):
    page.locator(".tile", has_text=name).click()
    expect(page.locator("#name")).to_have_text(name)


def test_the_whole_job_from_the_keyboard(visit, demo):
    page = visit(demo)
    caption, name = page.get_by_label("Caption", exact=True), page.locator("#name")
    assert "token" not in page.url
    press(page, "5")
    expect(page.locator(".tile .name")).to_contain_text(["ferry-2.jpg", "ferry-3.jpg"])
    press(page, "Enter")
    expect(page.locator(".box")).to_have_count(2)
    press(page, "a")
    expect(page.locator("#toast")).to_contain_text("fill in [NAME?]")
    press(page, "n", "P")
    expect(page.locator("#marks")).to_contain_text("Priya Patel, left, and [NAME?]")
    press(page, "Tab", "E")
    expect(page.locator("#marks")).to_contain_text("Priya Patel, left, and Elena Romano inspect")
    press(page, "Control+Enter")

    expect(name).to_have_text("ferry-3.jpg")
    expect(page.locator("#marks .error").first).to_contain_text("Romero")
    press(page, "m")
    expect(page.locator("#marks")).to_contain_text("Elena Romano")
    expect(page.locator("#problems .error")).to_contain_text(["another age"])
    press(page, "m")
    expect(page.locator("#problems .clean")).to_be_visible()
    press(page, "o")
    expect(page.locator("#story .lit")).to_contain_text("Captain Elena Romano, 52")
    press(page, "c", "Control+a")
    page.keyboard.type("Tomas Novac waits.")
    expect(page.locator("#problems")).to_contain_text("Novak")
    expect(caption).to_have_value("Tomas Novac waits.")
    press(page, "Control+Enter")
    expect(page.get_by_role("dialog")).to_contain_text("Approve with 1 error?")
    press(page, "Escape", "Escape", "w")
    expect(page.get_by_role("dialog")).to_contain_text("Write 1 approved caption?")
    press(page, "Enter")
    expect(page.locator("#toast")).to_have_text("1 photo written.")

    press(page, "x")
    expect(page.get_by_role("dialog")).to_be_visible()
    with page.expect_download() as download:
        press(page, "Tab", "Enter")
    [item] = json.loads(download.value.path().read_text("utf-8"))["associations"]
    assert [one["name"] for one in item["people"]] == ["Priya Patel", "Elena Romano"]


def test_what_was_held_back_is_shown_and_context_is_one_key_away(visit, demo):
    page = visit(demo)
    open_photo(page, "ferry-1.jpg")
    expect(page.locator("#held-back li")).to_contain_text(["message to the desk", "off the record"])
    expect(page.locator("#use-description")).to_be_hidden()
    caption, offers = page.locator("#caption"), page.locator("#context button")
    draft, (first, second, third) = caption.input_value(), offers.locator("span").all_inner_texts()
    press(page, "2", "1", "2")
    expect(page.locator("#toast")).to_contain_text("has that sentence already")
    expect(caption).to_have_value(draft.replace(" (Ida", f" {second} {first} (Ida"))
    offers.last.click()
    expect(offers.locator("b")).to_have_text(["Added"] * 3)
    expect(caption).to_have_value(draft.replace(" (Ida", f" {second} {first} {third} (Ida"))
    press(page, "c", "Control+z")
    expect(offers.locator("b")).to_have_text(["Added", "Added", "Add"])


def test_search_and_facts_for_a_selection(visit, demo):
    page = visit(demo)
    page.get_by_role("searchbox", name="Search", exact=True).fill("no such words")
    page.get_by_role("button", name="Show all photos").click()
    press(page, "/")
    page.keyboard.type("FAIRFIELD moréno")
    expect(page.get_by_role("option")).to_have_count(2)
    press(page, "Enter", "Control+a", "f")
    page.get_by_label("Credit", exact=True).fill("A. Lens")
    press(page, "Enter")
    expect(page.locator(".tile", has_text="harvest-1")).to_contain_text("(A. Lens)")
    expect(page.locator(".tile", has_text="harvest-2")).to_contain_text("(Sam Okafor")
    expect(page.locator("#toast")).to_have_text("2 photos changed.")
    press(page, "a")
    page.get_by_role("dialog").get_by_role("button", name="Approve").press("Enter")
    expect(page.locator("#progress")).to_contain_text("2 of 8 photos approved")
    open_photo(page, "harvest-1.jpg")
    page.go_back()
    expect(page.locator(".tile", has_text="harvest-1")).to_be_focused()


def test_the_photos_own_words_can_be_taken_undone_and_given_a_pasted_story(visit, demo):
    page = visit(demo)
    open_photo(page, "ferry-4.jpg")
    caption = page.locator("#caption")
    draft = caption.input_value()
    expect(page.locator("#origin")).to_have_text("The photographer’s own words")
    press(page, "p")
    expect(caption).to_have_value("sailboats passing the new pier")
    expect(page.locator("#saved")).to_have_text("Saved")
    press(page, "c", "Control+z")
    expect(caption).to_have_value(draft)
    caption.fill(story := "The regatta began at noon. " * 10)
    press(page, "Control+a", "Control+c", "Escape", "s")
    expect(page.locator("#story-search")).to_be_focused()
    press(page, "Control+v", "Enter")
    expect(page.locator("#story")).to_contain_text(story)


def test_two_tabs_never_overwrite_each_other(visit, demo):
    one, other = visit(demo), visit(demo)
    for page in (one, other):
        open_photo(page, "ferry-1.jpg")
    one.locator("#caption").fill("Seen at once.")
    expect(other.locator("#caption")).to_have_value("Seen at once.")
    other.route("**/api/changes", lambda route: route.abort())
    one.locator("#caption").fill("First.")
    expect(one.locator("#saved")).to_have_text("Saved")
    other.locator("#caption").fill("Second.")
    expect(other.locator("#conflict")).to_contain_text("First.")
    press(other, "PageDown")
    expect(other.locator("#toast")).to_contain_text("not saved")
    expect(one.locator("#caption")).to_have_value("First.")
    other.get_by_role("button", name="Keep mine").click()
    expect(one.locator("#caption")).to_have_value("Second.")


def test_text_stays_text_and_typing_outlives_the_server(visit, open_session, photos):
    (photos / "untitled.jpg").rename(photos / f"{MARKUP}.jpg")

    def served(stack, port=0):
        session = open_session()
        session.scheduler._threads[1:] = []  # no model is needed
        return stack.enter_context(serving(session, port))

    with ExitStack() as stack:
        page = visit(address := served(stack))
        open_photo(page, f"{MARKUP}.jpg")
        page.get_by_role("button", name="Pick or paste").click()
        page.get_by_label("Or paste one").fill("Mayor Ada Quill said that 1 < 2 & <3.")
        page.get_by_role("button", name="Use the pasted story").click()
        expect(page.locator("#story")).to_contain_text("1 < 2 & <3")
    page.locator("#caption").fill(MARKUP)
    expect(page.locator("#saved")).to_have_text("Not saved")
    expect(page.get_by_role("alert")).to_contain_text("not answering")
    with ExitStack() as stack:
        again = visit(served(stack, urlsplit(address).port))
        expect(page.locator("#saved")).to_have_text("Saved")
        expect(again.locator(".tile .text").first).to_have_text(MARKUP)
        assert page.locator("[onerror]").count() == again.locator("[onerror]").count() == 0


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 768)])
def test_axe_finds_nothing_and_nothing_overflows(visit, demo, scheme, width):
    page = visit(demo)
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 1024})

    def check():
        results = Axe().run(page)
        assert results.violations_count == 0, results.generate_report()
        assert page.evaluate("document.documentElement.scrollWidth") <= width

    press(page, "Space")
    check()
    open_photo(page, "ferry-2.jpg")
    page.locator("#caption").fill("[NAME?] and Elena Romero meet Zed Quux.")
    page.locator("#problems button").focus()
    check()
    page.locator("#edit-story").click()
    expect(page.locator("#story-list button")).to_have_count(3)
    check()
