"""The photos in a desk's folder, and the story that each one's name points to."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from cutline.corpus.records import Place, Reason, Skip
from cutline.importers.archives import folders
from cutline.importers.archives.joins import Stories, Story, plain_name
from cutline.importers.archives.metadata import Describer
from cutline.support.errors import InputError


class PhotoFolder:
    """Only names are read to make one, so a large folder opens at once."""

    def __init__(self, path: Path, articles: Path | None, columns: Mapping[str, str]) -> None:
        """`path` may be one photo. Without `articles`, stories are looked for among the photos."""
        self.path, self.describe = path if path.is_dir() else path.parent, Describer()
        files = list(folders.walk(path)) if path.is_dir() else [path]
        photos = list(filter(folders.is_photo, files))
        if not photos:
            raise InputError(f"{path}: there are no photos in it. Name the photos' folder.")
        self._sort(photos)
        self.companions += filter(folders.is_resource_fork, files)
        sidecars = {f.resolve() for p in photos for f in self.describe.sidecars(p, ".txt")}
        self._stories = None if articles is None else Stories(articles, columns, sidecars)
        if articles is None and path.is_dir():
            with suppress(InputError):  # there are none
                self._stories = Stories(path, columns, sidecars)
        self.stories = self._stories.by_id if self._stories else {}

    def story_of(self, photo: Path) -> Story | Skip:
        id = self.id(photo)
        stories, by_bare_name = self._stories.matching(id) if self._stories else ([], False)
        if not stories:
            return self.skip(photo, Reason.ARTICLE_UNMATCHED)
        if len(stories) > 1:
            both = f"{stories[0].id} and {stories[1].id}"
            return self.skip(photo, Reason.ARTICLE_AMBIGUOUS, f"it fits {both}")
        if by_bare_name and self._namesakes[plain_name(id).rpartition("/")[2]] > 1:
            detail = "a photo in another folder has the same name"
            return self.skip(photo, Reason.ARTICLE_AMBIGUOUS, detail)
        return stories[0]

    def id(self, file: Path) -> str:
        return folders.name_within(file, self.path)

    def skip(self, file: Path, reason: Reason, detail: str = "") -> Skip:
        return Skip(Place(file), reason, self.id(file), detail)

    def _sort(self, photos: list[Path]) -> None:
        """A HEIC or RAW file beside a plainer one of its name is the same photo."""
        self.readable: list[Path] = []
        self.raw: list[Path] = []
        self.companions: list[Path] = []
        names: set[str] = set()
        for suffixes, kept in (
            (folders.READABLE_PHOTOS - folders.HEIC, self.readable),
            (folders.HEIC, self.readable),
            (folders.OTHER_PHOTOS, self.raw),
        ):
            named = {p: plain_name(self.id(p)) for p in photos if p.suffix.lower() in suffixes}
            for photo, name in named.items():
                (self.companions if name in names else kept).append(photo)
            names |= set(named.values())
        order = {photo: number for number, photo in enumerate(photos)}
        self.readable.sort(key=order.__getitem__)
        self._namesakes = Counter(name.rpartition("/")[2] for name in names)
