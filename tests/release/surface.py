"""The public surface as plain facts, found by looking at the package and by running it.

What it `offers` may only grow. What it `demands` of a caller may only shrink.
"""

import csv
import dataclasses
import inspect
import io
import json
import re
import runpy
import sys
from collections import defaultdict
from contextlib import chdir, redirect_stdout
from pathlib import Path

import pytest
import typer

import cutline

FREE_FORM = ("details", "revisions")
"""JSON objects whose keys are data, such as the names of encoders."""


def losses(released, current):
    """Each way in which something written against `released` could break."""
    lost = [
        f"{owner}: lost {fact}"
        for owner, facts in released["offers"].items()
        for fact in facts
        if fact not in current["offers"].get(owner, ())
    ]
    return lost + [
        f"{owner}: now demands {need}"
        for owner, needs in released["demands"].items()
        for need in current["demands"].get(owner, ())
        if need not in needs
    ]


def take(newsroom, folder):
    surface = Surface()
    surface.add_module(cutline)
    surface.add_command("cutline", command_tree())
    with chdir(folder):
        add_names(surface, newsroom)
        add_corpus_files(surface, newsroom)
        add_model_files(surface, newsroom)
        add_scores(surface)
        add_runs(surface, newsroom)
    return surface.facts()


class Surface:
    def __init__(self):
        self.offers, self.demands = defaultdict(set), defaultdict(set)

    def facts(self):
        return {
            kind: {owner: sorted(facts) for owner, facts in sorted(owners.items())}
            for kind, owners in vars(self).items()
        }

    def add_module(self, module):
        self.offers["exports"] |= {*module.__all__, *{"__version__"} & set(vars(module))}
        for name in module.__all__:
            value = getattr(module, name)
            (self.add_class if inspect.isclass(value) else self.add_function)(name, value)

    def add_function(self, name, function):
        offers, demands = self.offers[f"{name}()"], self.demands[f"{name}()"]
        parameters = [
            p for p in inspect.signature(function).parameters.values() if p.name != "self"
        ]
        for position, one in enumerate(parameters):
            if one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
                offers.add(
                    f"*{one.name} from {position}" if one.kind == one.VAR_POSITIONAL else "**"
                )
                continue
            if one.kind != one.KEYWORD_ONLY:
                offers.add(f"{one.name} at position {position}")
            if one.kind != one.POSITIONAL_ONLY:
                offers.add(f"{one.name} by keyword")
            if one.default is one.empty:
                demands.add(one.name)
            else:
                offers.add(f"{one.name} = {one.default!r}")

    def add_class(self, name, kind):
        offers = self.offers[name]
        # Only the package's own members, since Python's vary with its version.
        own = [base for base in kind.__mro__ if base.__module__ == kind.__module__ or is_ours(base)]
        members = {m for base in own for m in (*vars(base), *inspect.get_annotations(base))}
        members = {member for member in members if not member.startswith("_")}
        for member in members:
            # A field may become a property, and no reader can tell.
            if inspect.isroutine(value := getattr(kind, member, None)) and not is_cached(value):
                offers.add(f"method {member}")
                self.add_function(f"{name}.{member}", value)
            else:
                offers.add(f"attribute {member}")
        if dataclasses.is_dataclass(kind):
            fields = (field.name for field in dataclasses.fields(kind))
            offers |= {f"field {field}" for field in fields if field in members}
        if issubclass(kind, BaseException):
            public = {*cutline.__all__, "Exception"}
            offers |= {f"base {b.__name__}" for b in kind.__mro__[1:] if b.__name__ in public}
            offers.add(f"exit_code = {kind.exit_code}")
        if getattr(kind, "_is_protocol", False):
            self.demands[name] |= members  # a user's class must have them all
            if getattr(kind, "_is_runtime_protocol", False):
                offers.add("isinstance")

    def add_command(self, name, command):
        offers, demands = self.offers[f"$ {name}"], self.demands[f"$ {name}"]
        offers |= set(command.context_settings.get("help_option_names", ()))
        arguments = [one for one in command.params if one.param_type_name == "argument"]
        for one in command.params:
            if one in arguments:
                spellings = [f"argument {arguments.index(one)}"]
                offers.add(f"{spellings[0]} is {one.metavar or one.name}")
            else:
                spellings = [*one.opts, *one.secondary_opts]
                usage = "" if one.is_flag else " VALUE"
                offers |= {spelling + usage for spelling in spellings}
                offers |= {f"{other} is {spellings[0]}" for other in one.opts[1:]}
            if one.multiple or one.nargs == -1:
                offers.add(f"{spellings[0]} repeats")
            if one.required:
                demands.add(spellings[0])
            else:
                offers.add(f"{spellings[0]} = {json.dumps(one.default, default=Path.as_posix)}")
        for word, subcommand in getattr(command, "commands", {}).items():
            offers.add(word)
            self.add_command(f"{name} {word}", subcommand)

    def add_json(self, name, text):
        self.offers[name] |= set(key_paths(json.loads(text)))

    def add_csv(self, name, text):
        self.offers[name] |= set(next(csv.reader(io.StringIO(text))))

    def add_file(self, name, file):
        text = Path(file).read_text(encoding="utf-8-sig")
        if str(file).endswith(".csv"):
            self.add_csv(name, text)
        else:
            for part in text.splitlines() if str(file).endswith(".jsonl") else [text]:
                self.add_json(name, part)

    def add_run(self, name, folder):
        tables = sorted(Path(folder, "tables").iterdir())
        inner = [*Path(folder).glob("[!.]*"), *Path(folder).glob("generations/[!.]*"), *tables]
        self.offers[f"{name}: files"] |= {path.relative_to(folder).as_posix() for path in inner}
        for file in ("run.json", "results.csv"):
            self.add_file(f"{name}: {file}", Path(folder, file))
        for table in tables:
            if table.suffix == ".csv":
                self.add_file(f"{name}: tables/{table.name}", table)
        for file in Path(folder).glob("generations/[!.]*"):
            self.add_file(f"{name}: generations", file)
        # A script picks its rows by these.
        with Path(folder, "results.csv").open(encoding="utf-8-sig", newline="") as file:
            for row in csv.DictReader(file):
                for column in ("table", "model", "vision", "condition", "subset", "metric"):
                    self.offers[f"{name}: results.csv, values of {column}"].add(row[column])


def is_ours(kind):
    return kind.__module__.partition(".")[0] == "cutline"


def is_cached(value):
    return type(value).__name__ == "cached_property"


def key_paths(value, above=""):
    if isinstance(value, list):
        for item in value:
            yield from key_paths(item, f"{above.removesuffix('.')}[].")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield above + key
            if key not in FREE_FORM:
                yield from key_paths(item, f"{above}{key}.")


def command(*arguments):
    """What `python -m cutline` prints, run in this process."""
    with pytest.MonkeyPatch.context() as patch, redirect_stdout(io.StringIO()) as output:
        patch.setattr(sys, "argv", ["cutline", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            runpy.run_module("cutline", run_name="__main__")
    assert not stopped.value.code, arguments
    return output.getvalue()


def command_tree():
    """Caught as the command starts, so that it does not matter which module holds it."""
    apps = []

    def catch(app, *_, **__):
        apps.append(app)
        sys.exit()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(typer.Typer, "__call__", catch)
        command("--help")
    return typer.main.get_command(*apps)


def choices(function, *arguments, **options):
    """The names that are listed in answer to an unknown one."""
    with pytest.raises(cutline.InputError, match="Choose from") as refused:
        function(*arguments, **options)
    listed = re.search(r"Choose from:? (.*?)(\.\s|\.?$)", str(refused.value))[1]
    return {name for name in re.split(r", (?:or )?| or ", listed) if " " not in name}


def add_names(surface, newsroom):
    corpus, preset = newsroom.corpus, newsroom.preset_file()
    surface.offers["names of presets"] = choices(cutline.corpus_stats, corpus, preset="?")
    surface.offers["names of formats"] = choices(
        cutline.import_corpus, newsroom.source, "x", format="?"
    )
    surface.offers["names of models"] = choices(
        cutline.train, corpus, "x", model="?", preset=preset
    )
    surface.offers["names of conditions"] = choices(
        cutline.conditioned_samples, corpus, condition="?", preset=preset
    )
    surface.offers["names of probes"] = choices(
        cutline.probe, "extractive", corpus, "x", conditions=["?"], preset=preset
    )


def add_corpus_files(surface, newsroom):
    summary = cutline.import_corpus(newsroom.source, "corpus")
    surface.add_file("import: the skipped list", summary.skipped_file)
    surface.add_file("import: manifest.json", "corpus/manifest.json")
    surface.offers["import: files"] = {path.name for path in Path("corpus").glob("[!.]*")}
    printed = command("stats", newsroom.corpus, "--preset", newsroom.preset_file(), "--json")
    surface.add_json("stats --json", printed)


def add_model_files(surface, newsroom):
    corpus = newsroom.corpus
    # One token, so that every caption is cut off.
    preset = newsroom.preset_file(decoding={"max_tokens": 1})
    cutline.train(corpus, "model", model="tell-full", preset=preset, limit=8)
    surface.add_file("train: model.json", "model/model.json")
    surface.offers["train: files"] = {path.name for path in Path("model").glob("[!.]*")}
    surface.add_file("generate: generations", cutline.generate("model", corpus, "model.jsonl"))
    cutline.generate("extractive", corpus, "copied.jsonl")
    sheet = cutline.generate("extractive", corpus, "sheet.csv", split="test")
    surface.add_file("generate: review sheet", sheet)

    # The caption spells the place otherwise, so that it has a problem to show.
    Path("article.txt").write_text("Chen opened the library in Norrwood.")
    Path("names_a_place.py").write_text(
        "class Model:\n"
        "    mask = '_'\n"
        "    def generate(self, texts, images): return ['Chen in Norwood.'] * len(texts)\n"
        "    def log_probs(self, texts, images, captions):\n"
        "        return [[(0, 4, -1.0), (8, 15, -i.convert('L').histogram()[255] / 1e4)]\n"
        "                for i in images]\n"
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path.cwd())
        arguments = ["article.txt", "--model", "names_a_place:Model", "--explain", "--json"]
        try:
            surface.add_json("caption --json", command("caption", newsroom.photo, *arguments))
        finally:
            sys.modules.pop("names_a_place", None)


def add_scores(surface):
    options = ["--tagger", "newsroom"]
    for arguments in (["score", "copied.jsonl"], ["compare", "copied.jsonl", "model.jsonl"]):
        surface.add_json(f"{arguments[0]} --json", command(*arguments, *options, "--json"))
        surface.add_csv(f"{arguments[0]} --csv", command(*arguments, *options, "--csv"))
    for file in ("samples.csv", "samples.jsonl"):
        command("score", "copied.jsonl", *options, "--per-sample", file)
        surface.add_file(f"score --per-sample {file}", file)


def add_runs(surface, newsroom):
    """Ready-made cells bring out every table without the training that they would take."""
    corpus = newsroom.corpus
    cells = [
        ("Tell(full)", "resnet", name) for name in sorted(surface.offers["names of conditions"])
    ]
    cells += [("Tell(full)", "none", name) for name in ("em", "nem", "eo")]
    cells += [("Tell(full)", "vit", name) for name in ("original", "em", "cover")]
    cells.remove(("Tell(full)", "resnet", "original"))
    ready = [
        {
            "file": "copied.jsonl",
            "model": model,
            "vision": "rd_resnet" if name == "rd_resnet" else vision,
            "condition": name,
            "train_condition": "original" if name in ("incongruent", "same_article_swap") else name,
        }
        for model, vision, name in cells
    ]
    preset = newsroom.preset_file(
        grid=[{"models": ["Tell(full)"], "vision": ["none", "resnet"]}],
        generations=ready,
    )
    result = cutline.run_study(corpus, "study", preset=preset)
    surface.add_run("study", "study")
    surface.offers["study: keys of findings"] = {finding.key for finding in result.findings}

    # A table of settings that is unset shows none of its names.
    preset = newsroom.preset_file(
        grid=[], generations=ready[:1], pretrained={"name": "tiny/unused"}
    )
    cutline.run_study(corpus, "ready", preset=preset)
    surface.add_file("study: run.json", "ready/run.json")

    conditions = sorted(surface.offers["names of probes"])
    result = cutline.probe(
        "model", corpus, "probe", conditions=conditions, preset=preset, shuffles=2
    )
    surface.add_run("probe", "probe")
    surface.offers["probe: keys of findings"] = {finding.key for finding in result.findings}
