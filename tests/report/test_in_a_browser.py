"""The pages on paper, in the dark and on small screens."""

import io
import itertools
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright
from report.fabricated import Desk

from cutline.analysis.cells import Curves
from cutline.analysis.measures import LABEL, Measure
from cutline.analysis.result import Quantity, Table
from cutline.desk.drafts.draft import Draft
from cutline.desk.drafts.page import render_explanation
from cutline.models.occlusion import Effect
from cutline.report.glossary import ENTITY_LABELS
from cutline.report.page import render_page

pytestmark = pytest.mark.needs("chromium")
OPEN_ALL = "document.querySelectorAll('details').forEach(one => one.open = true)"


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    return Desk.open(tmp_path_factory.mktemp("desk"), photos=40)


@pytest.fixture(scope="module")
def result(desk):
    """Every table, and one with all of a tagger's labels. No title or figure occurs twice."""
    found, numbers = desk.whole_grid(), itertools.count(20_001)

    def unique(table):
        def figure():
            return Quantity(*(next(numbers) / 10 for _ in range(3)), n=1234, p=0.5, seed_sd=12.3)

        lines = tuple(
            replace(line, quantities=tuple(one and figure() for one in line.quantities))
            for line in table.lines
        )
        parts = tuple(map(unique, table.differences))
        return replace(table, title=f"Title{next(numbers)}", lines=lines, differences=parts)

    exhibits = found._exhibits
    columns = tuple(Measure("entity_recall", LABEL + label) for label in ENTITY_LABELS)
    line = exhibits.summary.lines[0]
    line = replace(line, quantities=line.quantities[:1] * len(columns))
    tables = tuple(map(unique, [*exhibits.tables, Table("wide", "", "", columns, (line,))]))
    by_outcome = {one.outcome: replace(one, is_extra=False) for one in exhibits.gallery.examples}
    gallery = replace(exhibits.gallery, examples=tuple(by_outcome.values()))
    return replace(
        found,
        _exhibits=replace(exhibits, tables=tables, gallery=gallery),
        _curves=(Curves("Tell(full), no photo", (((1, 3.0, 3.1), (2, 2.0, 2.4)),)),),
    )


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="module")
def report(desk, result):
    return render_page(result, desk.corpus)


@pytest.fixture
def page(browser, report):
    with browser.new_page() as page:
        page.set_content(report)
        yield page


def sheets(page, paper):
    read = ["pdftotext", "-raw", "-", "-"]
    done = subprocess.run(read, input=page.pdf(format=paper), capture_output=True, check=True)
    return [" ".join(sheet.split()) for sheet in done.stdout.decode().split("\f")]


@pytest.mark.needs("pdftotext")
@pytest.mark.parametrize(
    ("paper", "choice", "named"),
    [("A4", "all", "Random sample"), ("Letter", "helped", "Photo helped")],
)
def test_every_value_reaches_the_paper_under_its_heading(page, result, paper, choice, named):
    page.check(f"#show-{choice}")
    printed = sheets(page, paper)
    text = " ".join(printed)
    figures = set(re.findall(r"\d{4}\.\d", text))
    for part in (part for table in result._exhibits.tables for part in table.parts):
        values = [
            f"{value:.1f}"
            for line in part.lines
            for one in filter(None, line.quantities)
            for value in (one.value, one.low, one.high)
        ]
        assert set(values) <= figures, (part.key, part.suffix)
        # A figure's title heads its plot as well, which comes first.
        assert values[0] in [sheet for sheet in printed if part.title in sheet][-1], part.key

    examples = [e for e in result._exhibits.gallery.examples if choice in ("all", e.outcome)]
    assert re.findall(r"Showing: ([\w ]+) \((\d+)\) (?!Photo h)", text) == [
        (named, str(len(examples)))
    ]
    assert text.count("Copied sentence", text.index("Showing:")) == len(examples)  # a closed part
    assert "Scroll the table" not in text


def greys(page, selector):
    shot = page.locator(selector).first.screenshot()
    return np.asarray(Image.open(io.BytesIO(shot)).convert("L"), float)


@pytest.mark.parametrize("mode", ["dark", "forced dark", "forced light", "automatic"])
def test_a_plots_ink_stands_out_from_its_ground(page, mode):
    page.add_style_tag(content=".plot { position: fixed; inset: 0; width: 340px; display: none; }")
    plots = [f"#{place} img" for place in ("findings", "plots", "training")]

    def each_plot():
        """In one place, so that a border that a mode adds does not shift its pixels."""
        for plot in plots:
            page.locator(plot).first.evaluate("image => image.style.display = 'block'")
            yield greys(page, plot)
            page.locator(plot).first.evaluate("image => image.style.display = 'none'")

    inks = [grey < 110 for grey in each_plot()]
    if mode == "automatic":
        session = page.context.new_cdp_session(page)
        session.send("Emulation.setAutoDarkModeOverride", {"enabled": True})
    else:
        forced = "active" if "forced" in mode else "none"
        page.emulate_media(color_scheme=mode.split()[-1], forced_colors=forced)
    for plot, ink, grey in zip(plots, inks, each_plot(), strict=True):
        assert np.quantile(abs(grey[ink] - np.median(grey)), 0.1) > 100, plot
    assert (np.median(greys(page, "h1")) > 128) == ("light" in mode)


def test_only_tables_scroll_and_each_says_so_when_it_does(page):
    page.evaluate(OPEN_ALL)
    for width in (280, 320, 360, 768, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        states = page.locator(".grid").evaluate_all(
            """grids => grids.map(({children: [hint, box]}) =>
                [box.scrollWidth > box.clientWidth, hint.clientHeight > 10])"""
        )
        assert all(scrolls == says_so for scrolls, says_so in states), width
        assert any(scrolls for scrolls, _ in states) == (width < 1280)


def test_a_click_selects_the_caption_and_none_of_its_figures(browser):
    caption, words = "Ann Lee <b> speaks.", (Effect("Ann", 0, 3, 2.0), Effect("Lee", 4, 7, -1.0))
    draft = Draft(caption=caption, model="m", is_cut_off=False, words=words, entities=())
    with browser.new_page(viewport={"width": 320, "height": 640}) as page:
        page.set_content(render_explanation(draft, Image.new("RGB", (90, 60))))
        page.click(".caption")
        assert page.evaluate("getSelection().toString()").strip() == caption
        assert page.evaluate("document.documentElement.scrollWidth") <= 320
        assert page.locator("script").count() == 0
