"""Writing `mongodump --archive` files and their documents, for tests and the import benchmark."""

import re

import bson
from fastcrc import crc64

TERMINATOR = b"\xff" * 4
_NAME = re.compile(r"[A-Z]\w+(?:\s+[A-Z]\w+)+")
_TOKEN = re.compile(r"\w+|[^\w\s]")


def archive(database, collections, segments):
    """The archive's bytes, piece by piece. A segment is a collection and some of its documents."""

    def header(collection, **fields):
        return bson.encode({"db": database, "collection": collection, **fields})

    yield b"\x6d\xe2\x99\x81" + bson.encode({"concurrent_collections": 4, "version": "0.1"})
    yield b"".join(header(name, metadata="{}", size=0) for name in collections) + TERMINATOR
    checksums = dict.fromkeys(collections, 0)
    for collection, documents in segments:
        yield header(collection, EOF=False, CRC=0)
        for raw in map(bson.encode, documents):
            checksums[collection] = crc64.xz(raw, checksums[collection])
            yield raw
        yield TERMINATOR
    for collection, checksum in checksums.items():
        signed = bson.Int64(checksum - 2**64 * (checksum >= 2**63))
        yield header(collection, EOF=True, CRC=signed) + TERMINATOR


def entities(text):
    """Every run of capitalised words is a person."""
    return [_span(found, label="PERSON") for found in _NAME.finditer(text.strip())]


def parts_of_speech(text, tag=lambda word: "VERB" if word.endswith("ed") else "NOUN"):
    return [_span(found, pos=tag(found[0])) for found in _TOKEN.finditer(text.strip())]


def section(text, name="text", **fields):
    annotations = {"named_entities": entities(text), "parts_of_speech": parts_of_speech(text)}
    return {name: text, **annotations, **fields}


def _span(found, **label):
    return {"start": found.start(), "end": found.end(), "text": found[0], **label}
