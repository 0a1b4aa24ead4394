"""Caption news photos, and measure what the photo adds.

The names in `__init__.pyi` are the whole public API. They load on first use, for a quick start.
"""

import lazy_loader

from cutline.core.version import __version__ as __version__

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
