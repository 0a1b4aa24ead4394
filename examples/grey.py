"""A photo condition. From this folder: cutline probe MODEL CORPUS -o RUN --condition grey:grey"""

import cutline


@cutline.photo_condition
def grey(image, rng):
    """Does the model use colour?"""
    return image.convert("L")
