"""A captioner of your own. From this folder: cutline probe brightness:Brightness CORPUS -o RUN"""

from PIL import ImageStat


class Brightness:
    mask = "[MASK]"  # what a masked word becomes in `texts`

    def generate(self, texts, images):
        """One caption for each article text and PIL image. Put your model here."""
        return [self._caption(text, image) for text, image in zip(texts, images, strict=True)]

    def _caption(self, text, image):
        headline = text.splitlines()[0]
        if image is None:
            return headline
        is_dark = ImageStat.Stat(image.convert("L")).mean[0] < 150
        return f"{headline}, {'at night' if is_dark else 'by day'}."
