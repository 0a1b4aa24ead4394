"""The floor: a caption that takes no model and no photo."""

from cutline.annotate.mentions import sentences
from cutline.corpus.sample import Sample


def floor_caption(sample: Sample) -> str:
    """The first sentence of the paragraph before the photo, or of the first paragraph."""
    if not sample.paragraphs:
        return sample.headline
    index = min(max(sample.image_position, 1), len(sample.paragraphs)) - 1
    return next(iter(sentences(sample.paragraphs[index].strip())), "")
