"""A function's revision moves with anything that could change what it does."""

import importlib
import os
import subprocess
import sys

import pytest

from cutline import InputError
from cutline.core.user_code import function_revision

FILES = {
    "own_plugin.py": """
import os
from functools import partial

import own_far
import own_package.inner

SIZE, CACHE = int(os.environ.get("OWN_SIZE", 3)), {}


def helper(x):
    return CACHE.setdefault(x, x * SIZE)


def one(x, scale=10):
    from own_lazy import late

    return helper(x) * scale + own_package.inner.used() + late() + own_far.FAR


def made(scale):
    return lambda x: x * scale
""",
    "own_package/__init__.py": "",
    "own_package/inner.py": "def used():\n    return 20\n",
    "own_lazy.py": "def late():\n    return 30\n",
    "elsewhere/own_far.py": "FAR = 50\n",
    "own_unrelated.py": "OTHER = 40\n",
}
NOTEBOOK = """
import numpy as np
from functools import cache
from PIL import ImageOps

SIZE, WORDS, KERNEL = 1, {"a", "b", "c"}, np.zeros(5000)

class Box:
    def width(self): return 2

BOX = Box()
BOX.height = 1

@cache
def helper(): return [SIZE for _ in WORDS]

def one(x, scale=2): return helper() * scale, KERNEL, BOX, ImageOps, x in {"d", "e"}, one
"""


def forget():
    for name in [name for name in sys.modules if name.startswith("own_")]:
        del sys.modules[name]


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Import the module as a new process would, after an edit to any of the files."""

    def load(old="", new=""):
        forget()
        for name, text in FILES.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text.replace(old, new))
        importlib.invalidate_caches()
        return importlib.import_module("own_plugin")

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "elsewhere")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield load
    forget()


def in_a_notebook(*cells):
    notebook = {"__name__": "__main__"}
    for cell in (NOTEBOOK, *cells):
        exec(cell, notebook)
    return function_revision(notebook["one"])


@pytest.mark.parametrize(
    ("old", "moves"),
    [("x * SIZE", True), ("10", True), ("20", True), ("30", True), ("50", True), ("40", False)],
)
def test_an_edit_to_its_module_or_to_one_that_it_imports_counts(load, old, moves):
    assert (function_revision(load().one) != function_revision(load(old, "1").one)) == moves


def test_a_modules_constants_count_and_its_caches_do_not(load, monkeypatch):
    before = function_revision((module := load()).one)
    module.one(1)
    assert function_revision(module.one) == before
    monkeypatch.setenv("OWN_SIZE", "4")
    assert function_revision(load().one) != before


def test_a_closures_and_a_partials_values_count(load):
    module = load()
    for make in (module.made, lambda scale: module.partial(module.one, scale=scale)):
        assert (
            function_revision(make(1)) == function_revision(make(1)) != function_revision(make(2))
        )


def test_an_edit_after_the_import_is_refused_until_a_reload(load, tmp_path):
    before = function_revision((module := load()).one)
    (tmp_path / "own_plugin.py").write_text(FILES["own_plugin.py"].replace("* SIZE", "+ SIZE"))
    with pytest.raises(InputError, match="edited after it was imported"):
        function_revision(module.one)
    assert function_revision(importlib.reload(module).one) != before


def test_a_notebooks_function_moves_with_the_globals_that_it_reads():
    assert in_a_notebook() == in_a_notebook("OTHER = 2", "\n\n" + NOTEBOOK, "helper()")
    edits = [
        "SIZE = 2",
        "WORDS.add('z')",
        "KERNEL[2500] = 1",
        "BOX.height = 2",
        "Box.width = lambda self: 3",
        "def helper(): return [3]",
        NOTEBOOK.replace("scale=2", "scale=3"),
    ]
    assert len({in_a_notebook(), *map(in_a_notebook, edits)}) == len(edits) + 1


@pytest.mark.parametrize(
    "cell", ["import own_lazy as helper", "from own_lazy import late as helper"]
)
def test_a_notebooks_function_moves_with_a_module_that_it_uses(load, cell):
    load()
    before = in_a_notebook(cell)
    load("30", "1")
    assert in_a_notebook(cell) != before


def test_it_is_the_same_in_every_process():
    code = f"{NOTEBOOK}\nimport cutline.core.user_code as c\nprint(c.function_revision(one))"
    for seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": seed}
        printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
        assert printed.strip() == in_a_notebook()
