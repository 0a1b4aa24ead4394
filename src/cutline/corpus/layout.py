"""The stored corpus on disk: three tables or more, a list of skips, and a manifest written last."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from cutline.corpus.shards import Layout
from cutline.support.errors import InputError

FORMAT = "cutline-corpus"
VERSION = 1
MANIFEST = "manifest.json"
SKIPS = "skipped.jsonl"
MEGABYTE = 2**20


def _schema(**columns: pa.DataType) -> pa.Schema:
    return pa.schema(columns, metadata={FORMAT: str(VERSION)})


SAMPLES = Layout(
    "samples",
    _schema(
        id=pa.string(),
        article_id=pa.string(),
        split=pa.string(),
        caption=pa.string(),
        image_position=pa.int32(),
        figure=pa.int32(),
        date=pa.string(),
        credit=pa.string(),
        notes=pa.string(),
        people=pa.string(),
        place=pa.string(),
        image_name=pa.string(),
        image_hash=pa.string(),
        image_is_cropped=pa.bool_(),
        boxes=pa.list_(pa.list_(pa.float64())),
        caption_length=pa.int32(),
        article_length=pa.int32(),
        article_row=pa.int32(),
        image_row=pa.int32(),
    ),
    group_rows=256,
    shard_rows=4096,
    compression="zstd",
    cache_bytes=4 * MEGABYTE,
)
ARTICLES = Layout(
    "articles",
    _schema(
        article_id=pa.string(),
        headline=pa.string(),
        paragraphs=pa.list_(pa.string()),
        figure_positions=pa.list_(pa.int32()),
    ),
    group_rows=16,
    shard_rows=1024,
    compression="zstd",
    cache_bytes=16 * MEGABYTE,
)
IMAGES = Layout(
    "images",
    _schema(image_hash=pa.string(), width=pa.int32(), height=pa.int32(), bytes=pa.binary()),
    group_rows=8,
    shard_rows=1024,
    compression="none",
    cache_bytes=16 * MEGABYTE,
)

# Only where the source ships annotations. Their rows are those of SAMPLES and of ARTICLES.
_SPANS = pa.list_(pa.struct({"start": pa.int32(), "end": pa.int32(), "label": pa.string()}))
CAPTION_ANNOTATIONS = replace(
    SAMPLES,
    name="caption_annotations",
    schema=_schema(id=pa.string(), entities=_SPANS, parts_of_speech=_SPANS),
    group_rows=64,
)
ARTICLE_ANNOTATIONS = replace(
    ARTICLES,
    name="article_annotations",
    schema=_schema(
        article_id=pa.string(), entities=pa.list_(_SPANS), parts_of_speech=pa.list_(_SPANS)
    ),
)

# Only where the source ships vectors of faces or objects. VECTOR_ROWS has the rows of IMAGES.
VECTORS = replace(
    IMAGES, name="vectors", schema=_schema(count=pa.int32(), values=pa.binary()), group_rows=4
)
VECTOR_ROWS = replace(
    SAMPLES, name="vector_rows", schema=_schema(faces=pa.int32(), objects=pa.int32())
)


def is_corpus(path: Path) -> bool:
    return (path / MANIFEST).is_file() and (path / SAMPLES.name).is_dir()


def read_manifest(corpus: Path) -> dict[str, Any]:
    path = corpus / MANIFEST
    remedy = "Make a corpus with `cutline import SOURCE -o CORPUS`."
    try:
        manifest = json.loads(path.read_text(encoding="utf-8"))
    except OSError as error:
        raise InputError(
            f"{corpus}: not a corpus ({MANIFEST}: {error.strerror}). {remedy}"
        ) from None
    except ValueError:
        raise InputError(f"{path}: the manifest is damaged. {remedy}") from None
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise InputError(f"{path}: not the manifest of a corpus. {remedy}")
    if manifest.get("version") not in range(1, VERSION + 1):
        raise InputError(
            f"{corpus}: the corpus has format version {manifest.get('version')}, and this cutline "
            f"reads up to {VERSION}. Upgrade cutline, or import the source again."
        )
    return manifest
