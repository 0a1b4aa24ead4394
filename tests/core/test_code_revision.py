"""A function's revision moves with what it reaches, and with nothing else."""

import importlib

import pytest

from cutline.core.code_revision import live_revision, source_revision

FILES = {
    "reaching.py": """
import math
import reached.deep
import reached.inner as inner
from reached import first, second
from starred import *

SIZE, TABLE = 3, {}
TABLE["a"] = 10
TABLE.update(b=20)
OTHER = 30


def helper(x):
    return x * SIZE + TABLE["a"]


def one(x):  # a remark
    from lazy import late

    two = helper(x) + math.pi
    return first(two) + inner.used() + late() + star() + reached.deep.far()


def two(x):
    return second(x) + OTHER + inner.unused() + 40


if __name__ == "__main__":
    SIZE = 50
""",
    "reached/__init__.py": "from .parts import first, second\n",
    "reached/parts.py": "def first(x):\n    return 60\n\ndef second(x):\n    return 70\n",
    "reached/inner.py": "def used():\n    return 80\n\ndef unused():\n    return 90\n",
    "reached/deep.py": "def far():\n    return 130\n",
    "lazy.py": "def late():\n    return 100\n",
    "starred.py": "def star():\n    return 110\n\ndef dim():\n    return 120\n",
}


@pytest.mark.parametrize(
    ("old", "new", "moved"),
    [
        *((f"{n}", "1", ["one"]) for n in (60, 80, 100, 110, 130)),
        ("= 3,", "= 4,", ["one"]),
        ("= 10", "= 11", ["one"]),
        ("b=20", "b=21", ["one"]),
        ("x * SIZE", "x + SIZE", ["one"]),
        *((f" {n}", " 1", ["two"]) for n in (30, 40, 70, 90)),
        ("a remark", "another", []),
        ("50", "51", []),
        ("120", "121", []),
        ("first, second\nfrom starred", "first, second, third\nfrom starred", []),
    ],
)
def test_an_edit_moves_only_the_functions_that_reach_it(tmp_path, monkeypatch, old, new, moved):
    def revisions(old, new):
        for name, text in FILES.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text.replace(old, new))
        importlib.invalidate_caches()
        return {name: source_revision("reaching", name) for name in ("one", "two")}

    monkeypatch.syspath_prepend(tmp_path)
    before, after = revisions("", ""), revisions(old, new)
    assert all([*before.values(), *after.values()])
    assert [name for name in before if before[name] != after[name]] == moved


def test_a_notebooks_function_moves_with_the_globals_that_it_reads():
    def revision(*cells):
        notebook = {"__name__": "__main__"}
        exec("SIZE = 1\ndef helper(): return [SIZE for _ in 'a']", notebook)
        exec("def one(x, scale=2): return helper() * scale", notebook)
        for cell in cells:
            exec(cell, notebook)
        return live_revision(notebook["one"])

    assert revision() == revision("OTHER = 2", "\n\ndef one(x, scale=2): return helper() * scale")
    edits = ["SIZE = 2", "def helper(): return [3]", "def one(x, scale=3): return helper() * scale"]
    assert len({revision(), *map(revision, edits)}) == 4
