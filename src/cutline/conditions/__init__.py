"""What a model is shown: context selectors and conditions, each one registered function."""

from cutline.conditions import builtin as builtin
from cutline.conditions import selectors as selectors
