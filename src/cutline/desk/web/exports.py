"""Approved captions for other systems: a sheet for `apply`, IPTC's ninjs, and HTML figures."""

import json
import mimetypes
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote

from cutline.desk.record import Approval
from cutline.desk.sheets import COLUMNS, DIGEST, FORMAT_VERSION
from cutline.formats import credits
from cutline.formats.records import Sample
from cutline.formats.spreadsheets import csv_text

NINJS = {
    "name": "ninjs",
    "version": "2.1",
    "schema": "http://www.iptc.org/std/ninjs/ninjs-schema_2.1.json",
}


@dataclass(frozen=True)
class ApprovedPhoto:
    sample: Sample
    file: Path
    approval: Approval


def _sheet(photos: Sequence[ApprovedPhoto], folder: Path) -> str:
    """It names the folder in full, since a download may be saved anywhere."""

    def cells(photo: ApprovedPhoto) -> list[object]:
        sample, approval = photo.sample, photo.approval
        filled = {"photo": sample.id, "id": sample.id, "headline": sample.headline}
        filled |= {"generation": approval.caption, "alt_text": approval.alt_text, "approved": "yes"}
        filled |= {"people": "; ".join(approval.named), "folder": str(folder.resolve())}
        filled |= {"credit": sample.credit or "", "terms": sample.terms or ""}
        filled |= {"photo_digest": DIGEST + approval.file_digest}
        return [(filled | {"format_version": FORMAT_VERSION}).get(name, "") for name in COLUMNS]

    return "\ufeff" + csv_text(COLUMNS, map(cells, photos), "\r\n")


def _ninjs(photos: Sequence[ApprovedPhoto], folder: Path) -> str:
    """One composite item, with a picture item for each photo."""
    package = {"uri": _urn(folder), "type": "composite", "standard": NINJS, "title": folder.name}
    pictures = list(map(_picture, photos))
    return json.dumps(package | {"associations": pictures}, indent=2, ensure_ascii=False) + "\n"


def _figures(photos: Sequence[ApprovedPhoto], folder: Path) -> str:
    """To paste into a page. Each `src` starts from the folder."""
    figures = (
        f'<figure>\n  <img src="{quote(bytes(photo.file.relative_to(folder)))}" '
        f'alt="{escape(photo.approval.alt_text)}">\n'
        f"  <figcaption>{_figcaption(photo)}</figcaption>\n</figure>\n"
        for photo in photos
    )
    return '<meta charset="utf-8">\n' + "".join(figures)


def _figcaption(photo: ApprovedPhoto) -> str:
    """With the credit and terms that it lacks, in plain sight, or an embargo would be missed."""
    caption, sample = photo.approval.caption, photo.sample
    terms = "; ".join(term for term in (sample.terms or "").split("; ") if term not in caption)
    beside = {"credit": "" if credits.part(caption)[1] else sample.credit, "terms": terms}
    return escape(caption, quote=False) + "".join(
        f' <small class="{kind}">{escape(text)}</small>'
        for kind, text in beside.items()
        if text and text not in caption
    )


def _picture(photo: ApprovedPhoto) -> dict[str, Any]:
    sample, approval = photo.sample, photo.approval
    texts = {"caption": approval.caption, "alttext": approval.alt_text}
    original = {"name": "original", "href": photo.file.absolute().as_uri()}
    if media_type := mimetypes.guess_type(photo.file.name)[0]:
        original["contenttype"] = media_type
    item = {
        "name": sample.id,
        "uri": _urn(photo.file),
        "type": "picture",
        "versioncreated": approval.at,
        "headlines": sample.headline and [{"value": sample.headline}],
        "descriptions": [
            {"role": role, "contenttype": "text/plain", "value": text}
            for role, text in texts.items()
            if text
        ],
        "people": [{"name": name, "rel": "depicted"} for name in approval.people],
        "by": sample.credit,
        "located": sample.place,
        "usageterms": sample.terms,
        "renditions": [original],
    }
    return {name: value for name, value in item.items() if value}


def _urn(path: Path) -> str:
    """The same in every export, so that a system takes a second one for an update."""
    return uuid.uuid5(uuid.NAMESPACE_URL, path.resolve().as_uri()).urn


FORMATS = {
    "csv": ("text/csv", _sheet),
    "json": ("application/json", _ninjs),
    "html": ("text/html", _figures),
}
