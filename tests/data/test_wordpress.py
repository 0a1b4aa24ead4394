import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from cutline.core.errors import InputError
from cutline.data.importers import wordpress
from cutline.formats.images import ImageFolder
from cutline.formats.plain import Source
from cutline.formats.records import Reason, Record, Skip

ONE, TWO, CAPTION = "The river rose.", "Crews came.", "A wet dog waits."
SITE = "https://example.org/wp-content/uploads/2024/03"
IMAGE = f'<img class="wp-image-2" src="{SITE}/dog-300x200.jpg" />'
CLASSIC = f'[caption id="attachment_2" width="300"]<a href="x">{IMAGE}</a> {CAPTION}[/caption]'
FEATURED = (
    "<wp:postmeta><wp:meta_key>_thumbnail_id</wp:meta_key>"
    "<wp:meta_value>2</wp:meta_value></wp:postmeta>"
)


def post(content, id=1, status="publish", more=""):
    return f"""<item><title><![CDATA[Flood &amp; fire]]></title><atom:link href="a"/>
    <content:encoded><![CDATA[{content}]]></content:encoded><wp:post_id>{id}</wp:post_id>
    <wp:post_date>2024-03-05 09:00:00</wp:post_date><wp:status>{status}</wp:status>
    <wp:post_type>post</wp:post_type>{more}
    <wp:comment><wp:comment_content>First!</wp:comment_content></wp:comment></item>"""


def attachment(caption):
    return f"""<item><excerpt:encoded>{caption}</excerpt:encoded><wp:post_id>2</wp:post_id>
    <wp:post_parent>1</wp:post_parent><wp:post_type>attachment</wp:post_type>
    <wp:attachment_url>{SITE}/dog.jpg</wp:attachment_url></item>"""


def export(folder, *items, uploads="wp-content/uploads"):
    (folder / uploads / "2024/03").mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (8, 8)).save(folder / uploads / "2024/03/dog.jpg")
    text = f"""\n<?xml version="1.0" encoding="UTF-8"?><rss version="2.0"
    xmlns:content="http://purl.org/rss/1.0/modules/content/"
    xmlns:excerpt="http://wordpress.org/export/1.1/excerpt/"
    xmlns:wp="http://wordpress.org/export/1.1/"><channel>{"".join(items)}</channel></rss>"""
    (folder / "site.xml").write_text(text, "utf-8")
    return folder / "site.xml"


def items(file, images=None):
    return list(wordpress.read(Source(file, ImageFolder(file, images))))


@pytest.mark.parametrize(
    ("figure", "in_library"),
    [
        (CLASSIC, "Older words."),
        (f'[caption id="attachment_2" caption="{CAPTION}"]{IMAGE}[/caption]', ""),
        (
            f'<!-- wp:image {{"id":2}} -->\n<figure class="wp-block-image">{IMAGE}'
            f"<figcaption>{CAPTION}</figcaption></figure>\n<!-- /wp:image -->",
            "Older words.",
        ),
        (f'<div class="wp-caption">{IMAGE}<p class="wp-caption-text">{CAPTION}</p></div>', "Old."),
        (f"{IMAGE}\n<em>{CAPTION}</em>", "Older words."),
        (CLASSIC.replace(SITE, "//a.files.wordpress.com/2024/03").replace("jpg", "jpg?w=9"), ""),
        (IMAGE, CAPTION),
        (f"<figure>{IMAGE}</figure>\n\nhttps://example.org/video\x10", CAPTION),
        ('[gallery columns="1" ids="2"]', CAPTION),
        ("[gallery]", CAPTION),
    ],
)
def test_a_posts_photo_with_its_caption(tmp_path, figure, in_library):
    file = export(
        tmp_path, post(f"{ONE}\n\n{figure}\n\n{TWO}", more=FEATURED), attachment(in_library)
    )
    (record,) = (item for item in items(file) if isinstance(item, Record | Skip))
    assert (record.caption, record.image_position, record.date) == (CAPTION, 1, "2024-03-05")
    assert (record.article.headline, record.article.paragraphs) == ("Flood & fire", (ONE, TWO))
    assert record.image == tmp_path / "wp-content/uploads/2024/03/dog.jpg"


def test_an_export_is_imported_and_what_is_left_out_is_counted(tmp_path, imported):
    (site := tmp_path / "site").mkdir()
    file = export(
        site,
        attachment(f"{CAPTION} Photo: Ama Osei"),
        post(ONE, more=FEATURED),
        post(ONE + CLASSIC, 3, "draft"),
        post(ONE + CLASSIC, 4, more="<wp:post_password>a</wp:post_password>"),
        post(f'{TWO}<img src="cat.jpg">[gallery ids="9"]', 5),
        post(TWO + CLASSIC.replace("dog-", "cat-"), 6),
        uploads="media",
    )
    corpus = imported(file, images=site / "media")
    sample = corpus.sample("post-1-0")
    assert (sample.caption, sample.paragraphs, sample.image_position) == (CAPTION, (ONE,), 0)
    assert corpus.skipped == {Reason.IMAGE_MISSING: 1}
    assert {
        f"{wordpress.UNPUBLISHED}: 2 (first: post-3).",
        f"{wordpress.NO_CAPTION}: 1 (first: post-5).",
        f"{wordpress.NO_PHOTO}: 1 (first: post-5).",
        f"{wordpress.NOT_EXPORTED}: 1 (first: post-5).",
    } <= set(corpus.notes)
    with pytest.raises(InputError, match="copy the site's wp-content/uploads"):
        imported(file)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("</channel></rss>", "", "damaged or cut short"),
        ("?><rss", '?><!DOCTYPE rss [<!ENTITY a "aa">]><rss', "entities"),
        ("publish", "draft", "no published WordPress post"),
    ],
)
def test_an_export_that_cannot_be_used(tmp_path, old, new, cause):
    file = export(tmp_path, post(ONE + CLASSIC))
    file.write_text(file.read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(InputError, match=cause):
        items(file)


def test_a_link_cannot_lead_out_of_the_image_folder(tmp_path):
    file = export(tmp_path, post(ONE + CLASSIC.replace("2024/03", "../../../../..")))
    assert items(file)[0].reason == Reason.IMAGE_OUTSIDE


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.lists(st.lists(st.booleans(), max_size=4), min_size=1, max_size=3))
def test_every_captioned_photo_is_a_record_or_a_skip(tmp_path_factory, posts):
    def figure(number, is_here):
        return CLASSIC.replace(CAPTION, f"Dog {number}.").replace("dog-", "dog-" * (2 - is_here))

    bodies = [
        "".join(f"Line {n}.\n\n{figure(n, is_here)}" for n, is_here in enumerate([True, *photos]))
        for photos in posts
    ]
    file = export(tmp_path_factory.mktemp("site"), *map(post, bodies, range(3)))
    found = [item for item in items(file) if isinstance(item, Record | Skip)]
    assert [isinstance(item, Record) for item in found] == [x for p in posts for x in [True, *p]]
    for item in found:
        assert isinstance(item, Skip) or item.caption == f"Dog {item.image_position - 1}."
