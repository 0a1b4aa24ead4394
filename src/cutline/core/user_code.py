"""Finding a user's own code, named as `package.module:name`."""

import importlib
import re
import sys
from pathlib import Path
from typing import Any

from cutline.core.errors import InputError, described

CODE_NAME = r"^\w+(\.\w+)*:\w+$"


def names_code(name: str) -> bool:
    return bool(re.fullmatch(CODE_NAME, name))


def imported(name: str) -> Any:
    """None if the module has no such thing. Only for a name that the user gave."""
    module_name, _, attribute = name.partition(":")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # as `python -m` would, but shadowing nothing
    try:
        module = importlib.import_module(module_name)
    except (ImportError, SyntaxError) as error:
        raise InputError(
            f"{name}: {error}. Run cutline in the folder that holds the module, or install it."
        ) from error
    except Exception as error:  # anybody's module may raise anything
        raise InputError(
            f"{name}: importing {module_name} failed ({described(error)}). "
            "Import it in Python to see where."
        ) from error
    return getattr(module, attribute, None)
