"""The floor: a caption that takes no model and no photo."""

import re

from cutline.corpus.sample import Sample

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z])")  # so that "U.S. troops" stays whole


def floor_caption(sample: Sample) -> str:
    """The first sentence of the paragraph before the photo, or of the first paragraph."""
    if not sample.paragraphs:
        return sample.headline
    index = min(max(sample.image_position, 1), len(sample.paragraphs)) - 1
    return _SENTENCE_END.split(sample.paragraphs[index].strip(), maxsplit=1)[0]
