"""Photos and their stories, as a corpus that is stored nowhere."""

from collections.abc import Sequence

from PIL import Image

from cutline.core.files import digest
from cutline.data.corpus import Corpus, Entry
from cutline.formats.records import Sample


class UnstoredCorpus(Corpus):
    """All of it is the test split."""

    def __init__(self, pairs: Sequence[tuple[Sample, Image.Image]]) -> None:
        self._stories = {sample.id: sample for sample, _ in pairs}
        self._photos = {sample.id: image for sample, image in pairs}
        self.name = self.fingerprint = digest([sample.image_hash for sample, _ in pairs])
        self._shipped = None

    def index(self, split: str) -> Sequence[Entry]:
        samples = self._stories.values() if split == "test" else ()
        return [Entry(one.id, one.article_id, one.image_hash, 0, 0) for one in samples]

    def sample(self, id: str) -> Sample:
        return self._stories[id]

    def image(self, id: str) -> Image.Image:
        return self._photos[id].copy()

    def is_cropped(self, id: str) -> bool:
        return self._stories[id].image_is_cropped
