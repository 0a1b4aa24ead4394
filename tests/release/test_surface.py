"""Nothing that a release offered is lost. See record.py."""

import json
from dataclasses import make_dataclass
from typing import Annotated, Protocol

import pytest
import typer
from release import surface
from release.newsroom import Newsroom
from release.stored import HERE, RELEASES, SURFACE
from rendering import rendering

import cutline

GIVEN_UP = {
    "corpus_stats(): lost preset = 'cpu'",
    '$ cutline stats: lost --preset = "cpu"',
    "train(): lost preset = 'cpu'",
    '$ cutline train: lost --preset = "cpu"',
    "StudyResult: lost attribute other_findings",
    "StudyResult: lost field other_findings",
    "Draft: lost attribute flags",
    "Draft: lost field flags",
    "caption --json: lost flags",
    "generate: review sheet: lost flags",
}
"""Wrong defaults, and names that served only old programs. The changelog has each."""


@pytest.fixture(scope="module")
def current(tmp_path_factory):
    newsroom = Newsroom(tmp_path_factory.mktemp("newsroom"))
    with rendering():
        return surface.take(newsroom, tmp_path_factory.mktemp("surface"))


def test_there_is_a_release_to_keep_to():
    assert RELEASES


@pytest.mark.slow
@pytest.mark.parametrize("release", RELEASES)
def test_nothing_is_lost(release, current):
    lost = surface.losses(json.loads((HERE / release / SURFACE).read_bytes()), current)
    lost = [one for one in lost if one not in GIVEN_UP]
    assert not lost, "\n".join(lost)


def losses(method, old, new):
    def facts(value):
        found = surface.Surface()
        getattr(found, method)("it", value)
        return found.facts()

    return surface.losses(facts(old), facts(new))


@pytest.mark.parametrize(
    ("new", "lost"),
    [
        (lambda a, b=1, *, c=2: 0, None),
        (lambda a=0, b=1, c=2, *, d=3: 0, None),
        (lambda a, b=1: 0, "lost c by keyword"),
        (lambda z, b=1, *, c=2: 0, "lost a by keyword"),
        (lambda a, /, b=1, *, c=2: 0, "lost a by keyword"),
        (lambda a, *, b=1, c=2: 0, "lost b at position 1"),
        (lambda a, d=0, b=1, *, c=2: 0, "lost b at position 1"),
        (lambda a, b=5, *, c=2: 0, "lost b = 1"),
        (lambda a, b=1, *, c=2, d: 0, "now demands d"),
    ],
)
def test_a_function_may_only_gain(new, lost):
    found = losses("add_function", lambda a, b=1, *, c=2: 0, new)
    assert f"it(): {lost}" in found if lost else not found


def test_a_result_may_only_gain():
    old, new = make_dataclass("It", ["a", "_b"]), make_dataclass("It", ["a", "c"])
    assert losses("add_class", old, new) == []
    assert losses("add_class", new, old) == ["it: lost attribute c", "it: lost field c"]


def test_a_protocol_may_not_gain():
    class Wider(cutline.Captioner, Protocol):
        name: str

    assert "it: now demands name" in losses("add_class", cutline.Captioner, Wider)


def test_an_error_keeps_its_base_and_its_exit_code():
    class Other(Exception):
        exit_code = 4

    found = losses("add_class", cutline.InputError, Other)
    assert {"it: lost base CutlineError", "it: lost exit_code = 2"} <= set(found)


def test_a_command_may_only_gain():
    def old(output: Annotated[str, typer.Option("--output", "-o")] = "a"): ...
    def new(seed: Annotated[int, typer.Option()], output: str = "b"): ...

    def command(function):
        app = typer.Typer(add_completion=False)
        app.command()(function)
        return typer.main.get_command(app)

    found = losses("add_command", command(old), command(new))
    lost = ["lost -o VALUE", 'lost --output = "a"', "now demands --seed"]
    assert {f"$ it: {one}" for one in lost} <= set(found)


def test_a_file_may_only_gain():
    assert losses("add_json", '{"a": [{"b": 1}]}', '{"a": [{"c": 1}]}') == ["it: lost a[].b"]
    assert losses("add_csv", "a,b\n1,2", "a,c\n1,2") == ["it: lost b"]
    assert losses("add_csv", "a,b\n1,2", "a,b,c\n1,2,3") == []
