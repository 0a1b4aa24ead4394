import gzip
import json
from datetime import datetime
from itertools import count

import dumps
import numpy as np
import pytest
from dumps import section
from PIL import Image

from cutline.data.corpus import Corpus
from cutline.data.importing import import_source

IMAGES = ["a1", "a2", "b1", "5a01_0", "5a01_2", "5a01_10", "5a02_1"]


class Download:
    """A folder as a dataset's authors send it, with `images_processed` already unpacked."""

    def __init__(self, folder):
        self.folder = folder
        self.images = folder / "images_processed"
        self.images.mkdir(parents=True)
        self.write_images((224, 224))

    def write_images(self, size):
        for number, name in enumerate(IMAGES):
            pixels = np.random.default_rng(number).integers(0, 256, (2, 2, 3), np.uint8)
            Image.fromarray(pixels).resize(size).save(self.images / f"{name}.jpg")

    def dump(self, *segments, database="nytimes", name="dump.gz"):
        collections = list(dict.fromkeys(collection for collection, _ in segments))
        content = b"".join(dumps.archive(database, collections, segments))
        is_gzip = name.endswith(".gz")
        (self.folder / name).write_bytes(gzip.compress(content, mtime=0) if is_gzip else content)
        return self.folder / name

    def json(self, value, name):
        (self.folder / name).write_text(json.dumps(value))
        return self.folder / name


@pytest.fixture
def download(tmp_path):
    return Download(tmp_path / "download")


@pytest.fixture
def imported(tmp_path):
    numbers = count()
    return lambda source, **options: Corpus(
        import_source(source, tmp_path / f"out{next(numbers)}", **options).path
    )


@pytest.fixture
def nytimes():
    """Two articles. The first has an empty paragraph, and a figure that is no sample."""

    def paragraph(text):
        return section(text, type="paragraph")

    def caption(text, hash):
        return section(text, type="caption", hash=hash)

    library = {
        "_id": "library",
        "split": "train",
        "pub_date": datetime(2019, 3, 1, 23, 30),
        "headline": section(" A library for Port Elin ", "main"),
        "image_positions": [0, 5],
        "parsed_section": [
            caption("Mara Quill opened it.", "a1"),
            paragraph("Jose\u0301 Brandt  came,\n  and\xa0so did Rene\u0301e Zoe\u0308."),
            paragraph(" "),
            caption("A map.", "absent"),
            paragraph("It is near Dunmore Hall."),
            caption("The reading room.", "a2"),
        ],
    }
    ferry = {"_id": "ferry", "split": "valid", "headline": {}, "image_positions": [1]}
    return [library, ferry | {"parsed_section": [paragraph("It sails."), caption("Dawn.", "b1")]}]


@pytest.fixture
def goodnews():
    """The JSON's records, and its splits."""
    captions = {
        "10": "Tom &amp; Ann, 3 < 4.",
        "0": " <b>Mara Quill</b> opened it. [Photo: wire] ",
        "2": "The reading room.",
    }
    body = "Dunmore Hall is new.\n\n\nIt was built by Jose\u0301 Brandt."
    records = {
        "5a01": {"headline": {"main": "In Port Elin"}, "article": body, "images": captions},
        "5a02": {"article": "It sails.", "abstract": None, "images": {"1": "Dawn."}},
    }
    return records, {"5a01_0": "train", "5a01_2": "test", "5a01_10": "train", "5a02_1": "val"}
