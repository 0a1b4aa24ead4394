"""A house's templates, which may come from anybody: they can word a caption, and nothing else."""

from collections.abc import Mapping
from functools import lru_cache

from jinja2 import StrictUndefined, Template, TemplateError, meta, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment

LONGEST_TEMPLATE = 5000
FILTERS = (
    *("capitalize", "default", "first", "join", "last", "length", "lower", "reject", "reverse"),
    *("select", "title", "trim", "upper", "list"),
)
_ALLOWED = (
    *(nodes.Output, nodes.TemplateData, nodes.Name, nodes.Const, nodes.List, nodes.Tuple, nodes.If),
    *(nodes.CondExpr, nodes.And, nodes.Or, nodes.Not, nodes.Compare, nodes.Operand, nodes.Concat),
    *(nodes.Filter, nodes.Test, nodes.Getitem, nodes.Slice, nodes.Neg, nodes.Keyword),
)
"""With no loop, call, assignment or arithmetic, a template can neither hang nor fill the memory."""

_SANDBOX = ImmutableSandboxedEnvironment(undefined=StrictUndefined)
_SANDBOX.filters = {name: _SANDBOX.filters[name] for name in FILTERS}
_SANDBOX.globals = {}


@lru_cache(64)
def compiled(source: str, names: frozenset[str]) -> Template:
    """Raises ValueError, with the line and the remedy."""
    if len(source) > LONGEST_TEMPLATE:
        raise ValueError(f"it is over {LONGEST_TEMPLATE:,} characters. Shorten it")
    try:
        tree = _SANDBOX.parse(source)
        for node in tree.find_all(nodes.Node):
            if not isinstance(node, _ALLOWED) or _joins(node) > 1:
                raise ValueError(
                    f"line {node.lineno or 1} of the template does more than word a caption. Use "
                    f"only names, if, ~, [index] and the filters {', '.join(sorted(FILTERS))}"
                )
        if unknown := sorted(meta.find_undeclared_variables(tree) - names):
            raise ValueError(f"there is no {unknown[0]!r}. Choose from {', '.join(sorted(names))}")
        return _SANDBOX.from_string(tree)
    except (TemplateError, RecursionError) as error:
        line = getattr(error, "lineno", 1)
        raise ValueError(f"line {line} of the template: {error} Correct it") from None


def rendered(source: str, values: Mapping[str, object]) -> str:
    """On one line. The values are only ever text, and are never read as a template."""
    template = compiled(source, frozenset(values))
    try:
        return " ".join(template.render(values).split())
    except (TemplateError, TypeError, ValueError) as error:
        raise ValueError(f"{error}. Correct the template") from None


def _joins(node: nodes.Node) -> int:
    """One within another could square a text's length again and again."""
    is_join = isinstance(node, nodes.Filter) and node.name == "join"
    return is_join and 1 + sum(inner.name == "join" for inner in node.find_all(nodes.Filter))
