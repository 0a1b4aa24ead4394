"""Words that look like a credit or boilerplate and are not, and the reverse."""

import pytest

from cutline.formats import credits, story_text
from cutline.formats.pages import markup
from cutline.formats.pages.layout import lay_out


@pytest.mark.parametrize(
    "written",
    [
        "The new council. <b>Ines Valdor, Jo Lind and Ann Poe</b>",
        "<b>Frost/Nixon Revival</b> Michael Sheen rehearses on Monday.",
        "A scene from <cite>The Third Man</cite>",
    ],
)
def test_names_and_titles_stay_in_a_pages_caption(written):
    page = f'<p>A story.</p><figure><img src="a.jpg"><figcaption>{written}</figcaption></figure>'
    [figure] = lay_out(markup.parse(page), is_all_article=True).figures
    assert (figure.caption, figure.credit) == (markup.parse(written).text_content(), "")


@pytest.mark.parametrize(
    "opening",
    [
        "Berlin, Germany. 4th Mar, 2024. ",
        "ANKARA, TURKIYE - MARCH 04: (----EDITORIAL USE ONLY - NO MARKETING----) ",
    ],
)
def test_an_agencys_opening_goes(opening):
    assert credits.part(f"{opening}Ines Valdor speaks.")[0] == "Ines Valdor speaks."


def test_a_user_name_in_brackets_is_no_shortcode():
    assert story_text.replaced("So [jo_lind] wrote.\n[ad_slot]\n") == ("So [jo_lind] wrote.\n\n", 1)


def test_figures_that_are_never_closed_are_refused_past_a_limit():
    markup.parse("<figure><img src=a.jpg>" * 30)
    with pytest.raises(ValueError, match="nest over 30 deep"):
        markup.parse("<figure><img src=a.jpg>" * 31)
