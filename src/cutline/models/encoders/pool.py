"""One copy of each frozen encoder, for all the fits that use it."""

from functools import cache

from cutline.conditions.detector import Detector, DetectorSettings
from cutline.conditions.selectors import ContextSettings
from cutline.metrics.matcher import Matcher
from cutline.models.encoders.base import FeatureCache
from cutline.models.encoders.image import ImageEncoder, Objects, StoredFaces, load_backbone
from cutline.models.encoders.language import LanguageModel
from cutline.models.encoders.runtime import Runtime
from cutline.models.encoders.settings import TEXT_ENCODER_EMBEDDINGS, ImageEncoderSettings
from cutline.models.encoders.subwords import Subwords
from cutline.models.encoders.text import TextEncoder, WindowedText
from cutline.models.encoders.word_vectors import EntityVectors, WordVectors, load_vectors


class EncoderPool:
    def __init__(self, runtime: Runtime, cache_gb: float = 0) -> None:
        self.runtime = runtime
        self.cache = FeatureCache(int(cache_gb * 1e9))
        self._random_encoders: list[ImageEncoder | Objects] = []
        self.subwords = cache(Subwords)
        self.text = cache(self._text)
        self.image = cache(self._image)
        self.language_model = cache(self._language_model)
        self.matcher = cache(self._matcher)
        self.word_vectors = cache(self._word_vectors)
        self.windowed_text = cache(self._windowed_text)
        self.faces = StoredFaces(runtime)
        self._detector = cache(self._new_detector)
        self._shared_objects = cache(Objects)
        self._entity_vectors: dict[str, EntityVectors] = {}

    def objects(
        self, images: ImageEncoder, detector: DetectorSettings, reads_stored: bool
    ) -> Objects:
        if images not in self._random_encoders:
            return self._shared_objects(images, self._detector(detector), reads_stored)
        objects = Objects(images, self._detector(detector), reads_stored)
        self._random_encoders.append(objects)
        return objects

    def entity_vectors(self, source: str) -> EntityVectors:
        if source not in self._entity_vectors:
            self._entity_vectors[source] = EntityVectors(source, self.runtime)
        return self._entity_vectors[source]

    def report(self) -> None:
        """What the user should know of the inputs that were encoded since the last report."""
        for vectors in self._entity_vectors.values():
            vectors.report()

    def forget_texts(self) -> None:
        """Free the cache of articles that no later fit will read in this form."""
        self.cache.forget(lambda owner: isinstance(owner, TextEncoder | WindowedText))

    def random_image(self, settings: ImageEncoderSettings) -> ImageEncoder:
        """Drawn from the current random state, and so never shared."""
        backbone = load_backbone(settings.name, settings.size, is_random=True)
        encoder = ImageEncoder(backbone, settings, self.runtime, self.cache)
        self._random_encoders.append(encoder)
        return encoder

    def forget_random_images(self) -> None:
        self.cache.forget(lambda owner: owner in self._random_encoders)
        self._random_encoders.clear()

    def _text(self, name: str, limit: int) -> TextEncoder:
        return TextEncoder(name, self.subwords(name), limit, self.runtime, self.cache)

    def _windowed_text(self, name: str, context: ContextSettings) -> WindowedText:
        return WindowedText(self.text(name, context.tokens), context)

    def _language_model(self, name: str) -> LanguageModel:
        return LanguageModel(name, self.subwords(name), self.runtime, self.cache)

    def _matcher(self, name: str) -> Matcher:
        return Matcher(name, str(self.runtime.device), uses_bf16=self.runtime.uses_bf16)

    def _new_detector(self, settings: DetectorSettings) -> Detector:
        return Detector(settings, str(self.runtime.device), lambda: self.runtime.uses_bf16)

    def _image(self, settings: ImageEncoderSettings) -> ImageEncoder:
        backbone = load_backbone(settings.name, settings.size)
        return ImageEncoder(backbone, settings, self.runtime, self.cache)

    def _word_vectors(self, source: str, text_encoder: str, window: int, limit: int) -> WordVectors:
        if source != TEXT_ENCODER_EMBEDDINGS:
            return WordVectors(*load_vectors(source), limit, self.runtime)
        table = self.text(text_encoder, window).network.get_input_embeddings().weight
        subwords = self.subwords(text_encoder)
        return WordVectors(table, lambda text: subwords.ids(text, limit), limit, self.runtime)
