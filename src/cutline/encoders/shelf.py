"""One copy of each frozen encoder, for all the fits that use it."""

from functools import cache

from cutline.encoders.backbones import load_backbone
from cutline.encoders.cache import FeatureCache
from cutline.encoders.image import ImageEncoder
from cutline.encoders.runtime import Runtime
from cutline.encoders.settings import TEXT_ENCODER_EMBEDDINGS, ImageEncoderSettings
from cutline.encoders.subwords import Subwords
from cutline.encoders.text import TextEncoder
from cutline.encoders.word_vectors import WordVectors, load_vectors


class Shelf:
    def __init__(self, runtime: Runtime, cache_gb: float = 0) -> None:
        self.runtime = runtime
        self.cache = FeatureCache(int(cache_gb * 1e9))
        self._text_encoders: list[TextEncoder] = []
        self._random_encoders: list[ImageEncoder] = []
        self.subwords = cache(Subwords)
        self.text = cache(self._text)
        self.image = cache(self._image)
        self.word_vectors = cache(self._word_vectors)

    def forget_texts(self) -> None:
        """Free the cache of articles that no later fit will read in this form."""
        for encoder in self._text_encoders:
            self.cache.forget(encoder)

    def random_image(self, settings: ImageEncoderSettings) -> ImageEncoder:
        """Drawn from the current random state, and so never shared."""
        backbone = load_backbone(settings.name, settings.size, is_random=True)
        encoder = ImageEncoder(backbone, settings, self.runtime, self.cache)
        self._random_encoders.append(encoder)
        return encoder

    def forget_random_images(self) -> None:
        while self._random_encoders:
            self.cache.forget(self._random_encoders.pop())

    def _text(self, name: str, limit: int) -> TextEncoder:
        encoder = TextEncoder(name, self.subwords(name), limit, self.runtime, self.cache)
        self._text_encoders.append(encoder)
        return encoder

    def _image(self, settings: ImageEncoderSettings) -> ImageEncoder:
        backbone = load_backbone(settings.name, settings.size)
        return ImageEncoder(backbone, settings, self.runtime, self.cache)

    def _word_vectors(self, source: str, text_encoder: str, limit: int) -> WordVectors:
        if source != TEXT_ENCODER_EMBEDDINGS:
            return WordVectors(*load_vectors(source), limit, self.runtime)
        table = self.text(text_encoder, limit).network.get_input_embeddings().weight
        subwords = self.subwords(text_encoder)
        return WordVectors(table, lambda text: subwords.ids(text, limit), limit, self.runtime)
