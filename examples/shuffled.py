"""A text condition. From this folder, give `probe` --condition shuffled:shuffled"""

import cutline


@cutline.text_condition
def shuffled(text, rng):
    """Does the model use the order of the words?"""
    words = text.split()
    rng.shuffle(words)
    return " ".join(words)
