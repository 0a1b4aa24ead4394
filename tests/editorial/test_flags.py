import pytest

from cutline.editorial.flags import unsupported

ARTICLE = """Library opens
Mara Quill and José van Dijk met John Doe in Dunmore on Friday, by a bush.
Two of the 1,200 protesters work for the U.S. Navy. It cost $3.5 million.
Twenty-five thanked Anna. Berg, the first to meet Wu Jiankui, ran 15 km past a hundred."""


@pytest.mark.parametrize(
    ("caption", "flags"),
    [
        ("Mara Quill's library in Dunmore on Friday.", ()),
        ("Protesters, 1200 of them, with 2 from the U.S. Navy.", ()),
        ("The visit of Jose\u0301 van Dijk cost 3.5 million. She waved.", ()),
        ("John Quill in Dunmore.", ("John Quill",)),
        ("Mara Quill with Bush and Ann in 2019.", ("Bush", "Ann", "2019")),
        ("Three of 200 met Mar for 3 billion.", ("Three", "200", "Mar", "3 billion")),
        ("In Paris. Obama waved an iPhone.", ("Paris", "Obama", "iPhone")),
        ("Bush waves.", ("Bush",)),
        ("The 25 paid $3.5m, or 3,500,000, on the 1st.", ()),
        (
            "For $3.5bn, two hundred of 5 ran 1,5 km, third.",
            ("3.5bn", "two hundred", "5", "1,5", "third"),
        ),
        ("He Jiankui and Anna Berg. He waved.", ("He Jiankui", "Anna Berg")),
    ],
)
def test_what_the_article_lacks_is_flagged(caption, flags):
    assert unsupported(caption, ARTICLE) == flags
