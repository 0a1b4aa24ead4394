"""A folder of saved web pages: one record for each captioned photo."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from cutline.core.errors import InputError
from cutline.formats import folders
from cutline.formats.pages import image_links
from cutline.formats.pages.layout import Document
from cutline.formats.plain import Source
from cutline.formats.records import (
    ANNOTATIONS,
    FURNITURE,
    Article,
    Item,
    Place,
    Reason,
    Record,
    Remarks,
    Skip,
    UnusableImage,
)
from cutline.formats.stories.documents import read_document

NO_PHOTO = "Pages with no photo in their article"
FRONT = "Section fronts and other lists of stories, left out"
NOT_PHOTO = "Captions of videos and other embeds, or with no photo beside them, left out"
ELSEWHERE = "Captioned photos outside their page's article, left out"
INFERRED = "Captions taken from an unmarked line under a photo"
REPEATED = "Repeats of a captioned photo within its page, left out"
BUNDLED = 'Web archives, which are not read (save them as "Web page, complete")'


def read(source: Source) -> Iterator[Item]:
    if source.articles or source.columns:
        raise InputError(
            f"{source.path}: it holds saved pages, which bring their own articles. Leave out "
            "--articles and --column, or add --format desk to take captions from the photos."
        )
    is_folder = source.path.is_dir()
    folder = source.path if is_folder else source.path.parent
    remarks = Remarks()
    has_items = False
    for file in folders.walk(folder) if is_folder else [source.path]:
        name = folders.name_within(file, folder)
        if file.suffix.lower() in (".mht", ".mhtml", ".webarchive"):
            remarks.add([BUNDLED], name)
        elif folders.is_page(file):
            for item in _page(file, folder, source, remarks):
                has_items = True
                yield item
    if not has_items:
        seen = "".join(f"{note.message} " for note in remarks.notes())
        raise InputError(
            f"{source.path}: no saved page (.html) with a captioned photo was found. {seen}Save "
            'each story as "Web page, complete", or add --format desk to take captions from the '
            "photos."
        )
    yield from remarks.notes()


def _page(file: Path, folder: Path, source: Source, remarks: Remarks) -> Iterator[Item]:
    name = folders.name_within(file, folder)
    try:
        document = read_document(file)
    except InputError as error:
        yield Skip(Place(file), Reason.ARTICLE_UNREADABLE, name, _cause(error, file))
        return
    if document.is_front:
        remarks.add([FRONT], name)
        return
    remarks.add(_remarks(document), name)
    photos = [figure for figure in document.figures if figure.is_photo]
    article = Article(
        id=name,
        headline=document.headline,
        paragraphs=document.paragraphs,
        figures=tuple(figure.position for figure in photos),
    )
    page = PurePosixPath(file.relative_to(folder).as_posix())
    for number, figure in enumerate(photos):
        place, id = Place(file, figure.line), f"{name}-{number}"
        if not figure.caption or figure.is_shared:
            yield Skip(place, Reason.SHARED_CAPTION if figure.caption else Reason.NO_CAPTION, id)
            continue
        try:
            image = image_links.locate(figure.links, page, source.images)
        except UnusableImage as problem:
            yield Skip(place, problem.reason, id, problem.detail)
            continue
        yield Record(
            place=place,
            id=id,
            article=article,
            caption=figure.caption,
            image=image,
            image_position=figure.position,
            figure=number,
            date=document.date,
            credit=figure.credit or None,
        )


def _cause(error: InputError, file: Path) -> str:
    return str(error).removeprefix(f"{file}: ")


def _remarks(document: Document) -> Iterator[str]:
    if not any(figure.is_photo for figure in document.figures):
        yield NO_PHOTO
    yield from [ELSEWHERE] * document.figures_elsewhere
    yield from [REPEATED] * document.figures_repeated
    yield from [FURNITURE] * document.furniture
    yield from [ANNOTATIONS] * document.annotations
    for figure in document.figures:
        if figure.caption and not figure.is_photo:
            yield NOT_PHOTO
        elif figure.caption and figure.is_inferred and not figure.is_shared:
            yield INFERRED
