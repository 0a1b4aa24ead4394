"""A context selector. From this folder, give `probe` --selector beside:beside"""

import cutline


@cutline.context_selector
def beside(paragraphs, position, image):
    """Only the paragraphs just before and just after the photo."""
    return [index for index in (position - 1, position) if 0 <= index < len(paragraphs)]
