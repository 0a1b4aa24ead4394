"""One photo and its story, as a corpus that is stored nowhere."""

from collections.abc import Sequence

from PIL import Image

from cutline.corpus.sample import Sample
from cutline.corpus.store import Corpus, Entry


class LoneCorpus(Corpus):
    def __init__(self, sample: Sample, image: Image.Image) -> None:
        self.name = self.fingerprint = sample.image_hash
        self._sample, self._image, self._shipped = sample, image, None

    def index(self, split: str) -> Sequence[Entry]:
        sample = self._sample
        return [Entry(sample.id, sample.article_id, sample.image_hash, 0, 0)] * (split == "test")

    def sample(self, id: str) -> Sample:
        return self._sample

    def image(self, id: str) -> Image.Image:
        return self._image.copy()

    def is_cropped(self, id: str) -> bool:
        return False
