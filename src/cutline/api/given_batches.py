"""Photos with their facts and stories: one photo, a desk's folder, a table or a corpus."""

from functools import partial
from pathlib import Path

from cutline.api.given_folders import NO_STORY, Batch, FolderBatch, Given, as_notes, with_fields
from cutline.api.given_photos import read_photo
from cutline.api.inputs import AnyPath, as_path, open_source
from cutline.conditions.source import Subset
from cutline.corpus import layout
from cutline.corpus.records import Note, Record, Skip
from cutline.corpus.sample import Sample
from cutline.corpus.store import Corpus
from cutline.importers import plain
from cutline.importers.archives import folders
from cutline.importers.archives.metadata import Describer
from cutline.importers.archives.remarks import Remarks
from cutline.importers.formats import recognised
from cutline.importers.image_folder import ImageFolder
from cutline.importers.screening import Tally, screen
from cutline.importers.source import Source
from cutline.support.errors import InputError
from cutline.support.progress import notice


def open_batch(
    source: AnyPath,
    articles: AnyPath | None = None,
    images: AnyPath | None = None,
    *,
    needs_images: bool = True,
) -> Batch:
    path = as_path(source, "The source")
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder. Check the path.")
    if is_folder_of_photos(path, articles is not None):
        if images is not None:
            raise InputError(f"{path} holds its own photos. Leave --images out.")
        return FolderBatch(path, None if articles is None else as_path(articles, "articles"))
    if articles is not None:
        raise InputError(
            f"{path}: only a photo or a folder of them takes --articles. Leave it out."
        )
    if not layout.is_corpus(path) and recognised(path) in plain.TABLES.keys() - {"parquet"}:
        return TableBatch(path, None if images is None else as_path(images, "images"), needs_images)
    return CorpusBatch(open_source(path, images, needs_captions=False))


def is_folder_of_photos(path: Path, has_articles: bool) -> bool:
    """Or a single photo."""
    if not path.is_dir():
        return folders.is_photo(path)
    return not layout.is_corpus(path) and (has_articles or recognised(path) in (None, "desk"))


class CorpusBatch(Batch):
    def __init__(self, corpus: Corpus) -> None:
        self._corpus, entries = corpus, corpus.entries()
        self.ids = [entry.id for entry in entries]
        self.uncaptioned = [entry.id for entry in entries if not entry.caption_length]

    def __getitem__(self, id: str) -> Given:
        sample = self._corpus.sample(id)
        return Given(sample, Subset(self._corpus, tested=()).photo(sample).load)


class TableBatch(Batch):
    """Read in place, so that no photo is decoded unless it is looked at."""

    def __init__(self, path: Path, images: Path | None, needs_images: bool = True) -> None:
        found = ImageFolder(path, images)
        source = Source(
            path, found, needs_captions=False, needs_articles=False, needs_images=needs_images
        )
        rows, _ = plain.TABLES[str(recognised(path))]
        self.folder, self._describe = found.root, Describer()
        self._records: dict[str, Record] = {}
        self._remarks, tally = Remarks(), Tally(path)
        for item in screen(plain.read(rows, source), source):
            if isinstance(item, Note):
                notice(f"{path}: {item.message}")
            elif isinstance(item, Skip):
                tally.skip(item)
                self._remarks.add([f"Rows left out, {item.reason}"], str(item.place))
            elif isinstance(item, Record):
                self._records[item.id], tally.kept = item, tally.kept + 1
                self._remarks.add([NO_STORY] * (not item.article.paragraphs), str(item.place))
        tally.check()
        self.ids = list(self._records)
        self.uncaptioned = [id for id, record in self._records.items() if not record.caption]

    def __getitem__(self, id: str) -> Given:
        record = self._records[id]
        file = record.image if isinstance(record.image, Path) else None
        sample = Sample(
            **{
                name: getattr(record, name) for name in ("id", "caption", "image_position", "boxes")
            },
            **{name: getattr(record, name) for name in ("date", "credit", "notes", "people")},
            article_id=record.article.id,
            split=record.split or "test",
            paragraphs=record.article.paragraphs,
            headline=record.article.headline,
            place=record.where,
            image_name=folders.name_within(file, self.folder) if file and self.folder else None,
        )
        if file:
            fields = self._describe(file)
            is_new = not (sample.caption or sample.notes)
            sample = as_notes(sample, fields) if is_new else with_fields(sample, fields)
        return Given(sample, partial(read_photo, record.image), file)

    def report(self) -> None:
        for note in self._remarks.notes():
            notice(note.message)
