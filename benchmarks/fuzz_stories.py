"""Stories as text, Word files and wire items, and a WordPress export."""

import json
import re
import textwrap
from pathlib import Path

import docx
from fuzzing import Target
from PIL import Image

from cutline.data.importers import wordpress
from cutline.formats.images import ImageFolder
from cutline.formats.plain import Source
from cutline.formats.records import Note
from cutline.formats.stories.documents import read_document

TEXT = "Crews worked through the night in Århus, where the river rose above the old stone bridge."
FIGURE = '[caption id="attachment_2"]<img src="/uploads/dog-30x20.jpg"> A wet dog.[/caption]'
HTML = f"<p>{TEXT}</p><figure><img src='a.jpg'/><figcaption>A dog.</figcaption></figure>"
NITF = (
    '<nitf><head><date.issue norm="20240305"/></head><body><body.head><hl1>Flood</hl1></body.head>'
    f"<body.content><p>{TEXT}</p><media>A dog.</media><pre>{TEXT}</pre></body.content>"
    "</body></nitf>"
)
TEXTS = {
    "wrapped.txt": "\n".join([textwrap.fill(TEXT, 40, initial_indent="  ")] * 3),
    "post.md": f"---\ntitle: Flood\n---\n{TEXT}\n\n{FIGURE}\n\n"
    '{{< figure src="a" >}}A dog.{{< /figure >}}\n\n{% include a.html b="c" %}\n\n'
    "![](a.jpg){: .wide}\nA dog.\n{: .caption}\n\n:::{figure} a.jpg\nA dog.\n:::\n",
    "post.html": f"---\ntitle: Flood\n---\n{HTML}\n\n{FIGURE}",
}
WIRES = {
    "one.json": json.dumps({"associations": {"a": {"headline": "Flood", "body_html": HTML}}}),
    "three.json": json.dumps(
        {"headlines": [{"value": "Flood"}], "bodies": [{"value": NITF}, {"value": TEXT}]}
    ),
    "g2.xml": '<newsItem xmlns="urn:a"><contentMeta><headline>Flood</headline></contentMeta>'
    f"<contentSet><inlineXML>{NITF}</inlineXML></contentSet></newsItem>",
    "one.xml": '<?xml version="1.0"?><NewsML><NewsItem><NewsComponent><ContentItem><DataContent>'
    f"<![CDATA[{HTML}]]></DataContent></ContentItem></NewsComponent></NewsItem></NewsML>",
}
EXPORT = f"""<rss xmlns:wp="http://wordpress.org/export/1.2/" xmlns:content="c"
xmlns:excerpt="excerpt">
<channel><item><title>Flood</title><wp:post_id>1</wp:post_id><wp:post_date>2024-03-05</wp:post_date>
<content:encoded><![CDATA[{TEXT}\n\n{FIGURE}\n\n{HTML}[gallery ids="2,3"]]]></content:encoded>
<wp:postmeta><wp:meta_key>_thumbnail_id</wp:meta_key><wp:meta_value>2</wp:meta_value></wp:postmeta>
</item><item><wp:post_id>2</wp:post_id><wp:post_type>attachment</wp:post_type>
<excerpt:encoded>A dog.</excerpt:encoded><wp:attachment_url>/uploads/dog.jpg</wp:attachment_url>
</item></channel></rss>"""


def written(folder: Path, texts: dict[str, str]) -> list[Path]:
    for name, text in texts.items():
        (folder / name).write_text(text, "utf-8")
    return [folder / name for name in texts]


def word_files(folder: Path) -> list[Path]:
    document = docx.Document()
    document.add_heading("Flood")
    document.add_paragraph(TEXT).add_run("\nMore.").italic = True
    document.add_paragraph("A dog.", "Caption")
    document.add_table(1, 2).cell(0, 0).text = TEXT
    # The template's other parts are never read, and would take most of the damage.
    for id, link in list(document.part.rels.items()):
        if not link.reltype.endswith("/styles"):
            del document.part.rels[id]
    for style in list(document.styles):
        if style.name not in ("Heading 1", "Caption"):
            style.delete()
    document.save(folder / "story.docx")
    return [folder / "story.docx"]


def exports(folder: Path) -> list[Path]:
    Image.new("RGB", (8, 8)).save(folder / "dog.jpg")
    return written(folder, {"site.xml": EXPORT})


def read_export(file: Path) -> None:
    items = list(wordpress.read(Source(file, ImageFolder(file, None))))
    if re.search(rb"<item><title>Flood</title><wp:post_id>1<", file.read_bytes()):
        told = [item.message if isinstance(item, Note) else item.id for item in items]
        assert any("post-1" in words for words in told)


TARGETS = {
    "story-text": Target(lambda folder: written(folder, TEXTS), read_document),
    "story-wire": Target(lambda folder: written(folder, WIRES), read_document),
    "story-word": Target(word_files, read_document),
    "wordpress": Target(exports, read_export),
}
