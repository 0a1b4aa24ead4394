"""The plain source format: a table with one record a photo."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, compress
from pathlib import Path
from typing import Any

from cutline.core.progress import Advance, unwatched
from cutline.formats import parquet, story_text, tables, values, workbooks
from cutline.formats.images import ImageFolder
from cutline.formats.records import Article, Item, Note, Place, Reason, Record, Skip, UnusableImage
from cutline.formats.tables import Columns, Reader

FIELDS: dict[str, Callable[[Any], Any]] = {
    "image": values.image,
    "caption": values.prose,
    "article": story_text.body,
    "paragraphs": story_text.paragraphs,
    "id": values.text,
    "article_id": values.text,
    "headline": values.prose,
    "image_position": values.position,
    "split": values.split,
    "date": values.day,
    "credit": values.prose,
    "boxes": values.boxes,
    "notes": values.fact,
    "people": values.fact,
    "place": values.fact,
}
_ARTICLE = ("article", "paragraphs")
COLUMNS = Columns(tuple(FIELDS), required=(("image",), ("caption",), _ARTICLE))
TABLES: dict[str, tuple[Reader, tuple[str, ...]]] = {
    "jsonl": (tables.json_lines, (".jsonl", ".ndjson")),
    "json": (tables.json_list, (".json",)),
    "csv": (tables.delimited, (".csv",)),
    "tsv": (tables.delimited, (".tsv", ".tab")),
    "xlsx": (workbooks.workbook, (".xlsx", ".xlsm")),
    "parquet": (parquet.parquet, parquet.SUFFIXES),
}
"""Each kind of table's reader and suffixes."""
_ERROR = re.compile(r"#(N/A|NAME\?|(REF|VALUE|DIV/0|NUM|NULL|SPILL|CALC)!)|Err:5\d\d")
_MAY_BE_LOOKED_UP = ("date", "credit", "boxes", "headline", "notes", "people", "place")
_POINTER = re.compile(r"https?://\S+|\S{1,255}\.(txt|md|html?|docx?|pdf|json)", re.I)


@dataclass(frozen=True)
class Source:
    """What the user gave an importer."""

    path: Path
    images: ImageFolder
    articles: Path | None = None
    """`--articles`: a table or folder of articles to join to photos."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """`--column`: the source's own name for some of our fields."""
    needs_captions: bool = True
    needs_articles: bool = True
    needs_images: bool = True
    """Without, a table's row is kept though its photo is not there, and has no bytes."""
    advance: Advance = unwatched
    """A reader whose records are not counted beforehand tells it what share it has read."""


def table_reader(path: Path) -> Reader | None:
    suffix = path.suffix.lower()
    return next((reader for reader, suffixes in TABLES.values() if suffix in suffixes), None)


def parse_row(place: Place, row: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: values.parsed(place, f"`{name}`", row.get(name), FIELDS[name]) for name in names}


def read(rows: Reader, source: Source) -> Iterator[Item]:
    photos_seen: Counter[str] = Counter()
    dates_noted = splits_noted = html_noted = images_noted = False
    needed = (source.needs_images, source.needs_captions, source.needs_articles)
    # A header, and its separator, are recognised by a column that must be there.
    required = tuple(compress(COLUMNS.required, needed)) or (tuple(chain(*COLUMNS.required)),)
    columns = replace(COLUMNS, required=required).renamed(source.columns)
    for place, row in rows(source.path, columns):
        row = _without_errors(place, row)
        fields = parse_row(place, row, FIELDS)
        article, position = _article(place, fields)
        id = fields["id"]
        if not id:
            id = f"{article.id}-{photos_seen[article.id]}"
            photos_seen[article.id] += 1
        if not fields["image"] and source.needs_images:
            yield Skip(place, Reason.NO_IMAGE, id)
            continue
        if len(article.paragraphs) == 1 and _POINTER.fullmatch(article.paragraphs[0]):
            yield Skip(place, Reason.ARTICLE_IS_POINTER, id, article.paragraphs[0][:200])
            continue
        try:
            named = fields["image"] or b""
            image = named if isinstance(named, bytes) else source.images.locate(named)
        except UnusableImage as problem:
            if source.needs_images:
                yield Skip(place, problem.reason, id, problem.detail)
                continue
            if not images_noted:
                yield Note(f"Rows whose photo is not there get no metadata, first on {place}.")
            image, images_noted = b"", True
        if fields["date"] and not dates_noted and not values.is_day(fields["date"]):
            dates_noted = True
            yield Note(
                f"Ambiguous or partial dates are kept as written, first {fields['date'][:40]!r} "
                f"on {place}. Write YYYY-MM-DD to have them read."
            )
        if not html_noted and any(map(story_text.is_html, map(row.get, _ARTICLE))):
            html_noted = True
            yield Note(
                f"Articles in HTML lose their markup, figures and captions, first on {place}."
            )
        if not (splits_noted or fields["split"]):
            splits_noted = True
            if parquet.is_undivided(source.path):
                yield Note(
                    "The shards are all named train, as those of an undivided dataset are, so "
                    "about a fifth of the rows go to val and test. To keep them in train, say so "
                    "in a `split` column."
                )
        yield Record(
            place=place,
            id=id,
            article=article,
            caption=fields["caption"],
            image=image,
            split=fields["split"],
            image_position=position,
            date=fields["date"],
            credit=fields["credit"] or None,
            notes=fields["notes"],
            people=fields["people"],
            where=fields["place"],
            boxes=fields["boxes"],
        )


def _without_errors(place: Place, row: dict[str, Any]) -> dict[str, Any]:
    """A formula's error is no value. It is refused where nothing else would tell of the gap."""
    errors = [name for name, v in row.items() if isinstance(v, str) and _ERROR.fullmatch(v)]
    for name in errors:
        is_no_match = row[name].upper() == "#N/A" and name in _MAY_BE_LOOKED_UP
        if not is_no_match and name not in ("image", "caption", *_ARTICLE):
            raise place.error(
                f"`{name}` is {row[name]}, a spreadsheet's error. Correct the formula, or empty "
                "the cell."
            )
    return row | dict.fromkeys(errors)


def _article(place: Place, fields: dict[str, Any]) -> tuple[Article, int]:
    """The article without its empty paragraphs, and the photo's position among the rest."""
    written = fields["paragraphs"] if any(fields["paragraphs"]) else fields["article"]
    paragraphs = tuple(filter(None, written))
    position = fields["image_position"]
    if paragraphs and position > len(written):
        raise place.error(
            f"`image_position` is {position}, but the article ends at paragraph {len(written)}. "
            "Write the number of paragraphs before the photo, or 0 if unknown."
        )
    article = Article(id=fields["article_id"], paragraphs=paragraphs, headline=fields["headline"])
    return replace(article, id=article.id or article.digest()), sum(map(bool, written[:position]))
