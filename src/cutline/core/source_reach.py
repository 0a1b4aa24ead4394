"""The source that one name of a module depends on, so that an edit to the rest redoes nothing."""

import ast
import importlib.util
import symtable
import sys
import sysconfig
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

Chain = tuple[str, ...]
"""A name and its attributes: `helpers.blur` is ("helpers", "blur"). Empty for a whole module."""
_DEFINITIONS = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_INSTALLED = {"site-packages", "dist-packages"}


class _Statement(NamedTuple):
    """One at the top level of a module."""

    text: str
    """Without comments or layout."""
    sets: set[str]
    """The names that it binds or changes. "*" if it could be any."""
    reads: set[str]
    chains: set[Chain]
    imports: list[tuple[str, str, Chain]]
    """The name that each binds, the module as written, and what is taken from that."""


class Reach:
    """Follows names through a user's own modules, and stops at installed libraries."""

    def __init__(self, home: str) -> None:
        self._package = home.partition(".")[0]  # which is followed even if it is installed
        self._seen: set[tuple[str, Chain]] = set()
        self._found: dict[str, dict[int, str]] = {}

    @property
    def texts(self) -> list[list[str]]:
        return sorted([found[at] for at in sorted(found)] for found in self._found.values())

    def names_in(self, module: str) -> set[str]:
        return {chain[0] for place, chain in self._seen if place == module and chain}

    def follow(self, module: str, chain: Chain) -> None:
        if (module, chain) in self._seen or not (place := self._locate(module)):
            return
        self._seen.add((module, chain))
        if is_package := place.is_dir():
            place /= "__init__.py"
            if chain:
                self.follow(f"{module}.{chain[0]}", chain[1:])
        package = module if is_package else module.rpartition(".")[0]
        for at, statement in enumerate(_statements(place.read_bytes()) if place.is_file() else ()):
            if not chain or statement.sets & {chain[0], "*"}:
                self._found.setdefault(module, {})[at] = statement.text
                self._follow_from(statement, module, package, chain)

    def _follow_from(self, statement: _Statement, module: str, package: str, chain: Chain) -> None:
        for used in statement.chains:
            if used[0] in statement.reads:
                self.follow(module, used)
        for name, written, taken in statement.imports:
            try:
                source = importlib.util.resolve_name(written, package)
            except ImportError:  # Python would fail on it too
                continue
            if name == "*":
                self.follow(source, chain)
            for used in (*statement.chains, chain or (name,)):
                if used[0] == name:
                    self.follow(source, (*taken, *used[1:]))

    def _locate(self, module: str) -> Path | None:
        """Its file, or a package's folder, found without running it."""
        top, *inner = module.split(".")
        if top == __name__.partition(".")[0] or top == "__main__":
            return None
        loaded = sys.modules.get(top)
        spec = getattr(loaded, "__spec__", None) if loaded else importlib.util.find_spec(top)
        places = spec and (spec.submodule_search_locations or [spec.origin or ""])
        for root in map(Path, places or ()):
            is_library = root.is_relative_to(sysconfig.get_path("stdlib"))
            if top != self._package and (is_library or _INSTALLED & set(root.parts)):
                return None
            place = root.joinpath(*inner)
            if place.is_absolute() and place.is_dir():
                return place
            if (inner or place.suffix == ".py") and place.with_suffix(".py").is_file():
                return place.with_suffix(".py")
        return None


@lru_cache(64)
def _statements(source: bytes) -> list[_Statement]:
    try:
        body = ast.parse(source).body
    except (SyntaxError, ValueError):  # it fails when it is imported, with a better message
        return []
    nodes: list[ast.stmt] = []
    for node in body:
        if isinstance(node, ast.Import):  # one name each, since a line may serve several users
            nodes += [ast.Import([alias]) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            nodes += [ast.ImportFrom(node.module, [alias], node.level) for alias in node.names]
        elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'"):
            nodes.append(node)
    return list(map(_statement, nodes))


def _statement(node: ast.stmt) -> _Statement:
    text = ast.unparse(node)
    reads = set(_global_names(symtable.symtable(text, "", "exec")))
    declared = (name for n in ast.walk(node) if isinstance(n, ast.Global) for name in n.names)
    imports = [found for inner in ast.walk(node) for found in _imports(inner)]
    return _Statement(text, {*_set_by(node), *declared}, reads, set(_chains(node)), imports)


def _global_names(scope: symtable.SymbolTable) -> Iterator[str]:
    for symbol in scope.get_symbols():
        if symbol.is_referenced() and (symbol.is_global() or scope.get_type() != "function"):
            yield symbol.get_name()
    for inner in scope.get_children():
        yield from _global_names(inner)


def _set_by(node: ast.AST) -> Iterator[str]:
    if isinstance(node, _DEFINITIONS):
        yield node.name
    elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        call = node.value  # made for its effect: a method's on its object, a function's on anything
        if isinstance(call.func, ast.Name):
            yield "*"
        else:
            yield from (chain[0] for chain in _chains(call))
    elif isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
        yield from (chain[0] for chain in _chains(node))
    else:
        yield from (name for name, *_ in _imports(node))
        for inner in ast.iter_child_nodes(node):
            yield from _set_by(inner)


def _chains(node: ast.AST, attributes: Chain = ()) -> Iterator[Chain]:
    if isinstance(node, ast.Name):
        yield (node.id, *attributes)
    elif isinstance(node, ast.Attribute):
        yield from _chains(node.value, (node.attr, *attributes))
    else:
        for inner in ast.iter_child_nodes(node):
            yield from _chains(inner)


def _imports(node: ast.AST) -> Iterator[tuple[str, str, Chain]]:
    if isinstance(node, ast.Import):
        for alias in node.names:
            top = alias.name.partition(".")[0]
            yield (alias.asname, alias.name, ()) if alias.asname else (top, top, ())
    elif isinstance(node, ast.ImportFrom):
        for alias in node.names:
            yield alias.asname or alias.name, "." * node.level + (node.module or ""), (alias.name,)
