"""A run's page, tables and paper take longer than a tiny study, so tests ask for them."""

from contextlib import contextmanager

import pytest

from cutline.report import views

REAL = {name: getattr(views, name) for name in ("render_page", "export_tables", "write_paper")}
NOTHING = {
    "render_page": lambda *_: "",
    "export_tables": lambda *_: (),
    "write_paper": lambda *_: None,
}


@contextmanager
def rendering(is_wanted=True):
    with pytest.MonkeyPatch.context() as patch:
        for name, function in (REAL if is_wanted else NOTHING).items():
            patch.setattr(views, name, function)
        yield
