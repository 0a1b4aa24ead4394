"""Lining up several systems' samples, and deciding what the bootstrap draws."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from cutline.scoring.generations import Generation
from cutline.scoring.sources import Source
from cutline.support.errors import InputError
from cutline.support.progress import notice

EXAMPLES = 3
_REMEDY = "Generate every file from the same test set."

Key = tuple[tuple[str, ...], int]
"""What tells a sample apart, and how many like it came before."""


def pair(files: Sequence[Source], systems: Sequence[list[Generation]]) -> list[list[Generation]]:
    """Each system's samples in the order of the first's, with article ids that any file gives."""
    everything = [item for items in systems for item in items]
    by_id = all(item.id is not None for item in everything)
    by_image = all(item.image for item in everything)
    keys = [_keys(items, by_id, by_image) for items in systems]
    if not by_id:
        basis = "image and reference" if by_image else "reference"
        repeats = sum(earlier > 0 for _, earlier in keys[0])
        order = f" Repeats ({repeats:,}) are paired by article, then in file order." * (repeats > 0)
        notice(f"Not every sample has an id, so samples are paired by {basis}.{order}")
    wanted = dict(zip(keys[0], systems[0], strict=True))
    paired = [systems[0]]
    for file, items, own_keys in zip(files[1:], systems[1:], keys[1:], strict=True):
        given = dict(zip(own_keys, items, strict=True))
        _require_same_samples(files[0], wanted, file, given)
        paired.append([given[key] for key in wanted])
    return _share_articles(files, paired)


def resampling_units(items: Sequence[Generation]) -> list[str]:
    """Each sample's article, or else the photo itself."""
    return [
        f"photo {item.id or position}" if item.article_id is None else f"article {item.article_id}"
        for position, item in enumerate(items)
    ]


def _keys(items: list[Generation], by_id: bool, by_image: bool) -> list[Key]:
    if by_id:
        return [((str(item.id),), 0) for item in items]
    keys: dict[int, Key] = {}
    seen: Counter[tuple[str, ...]] = Counter()
    # Tell shuffles its lines, and one photo can recur with its caption in another article.
    for position in sorted(range(len(items)), key=lambda at: items[at].article_id or ""):
        item = items[position]
        # The folder differs from one machine to the next.
        image = [str(item.image).replace("\\", "/").rpartition("/")[2]] if by_image else []
        name = (*image, *sorted(item.references))
        keys[position] = name, seen[name]
        seen[name] += 1
    return [keys[position] for position in range(len(items))]


def _require_same_samples(
    baseline: Source, wanted: dict[Key, Generation], file: Source, given: dict[Key, Generation]
) -> None:
    changed = [
        key
        for key, item in wanted.items()
        if key in given and sorted(item.references) != sorted(given[key].references)
    ]
    kinds = {
        f"only in {baseline}": [key for key in wanted if key not in given],
        f"only in {file}": [key for key in given if key not in wanted],
        "with other references": changed,
    }
    problems = [f"{len(keys):,} {kind} ({_some(keys)})" for kind, keys in kinds.items() if keys]
    if problems:
        raise InputError(
            f"{file}: its samples differ from those of {baseline}: {'; '.join(problems)}. {_REMEDY}"
        )


def _some(keys: list[Key]) -> str:
    names = [repr(": ".join(name)[:100]) for name, _ in keys[:EXAMPLES]]
    return ", ".join(names + ["..."] * (len(keys) > EXAMPLES))


def _share_articles(
    files: Sequence[Source], systems: list[list[Generation]]
) -> list[list[Generation]]:
    """Files may name articles in their own ways, but must group the photos alike."""
    columns = [[item.article_id for item in items] for items in systems]
    fullest = min(range(len(columns)), key=lambda at: columns[at].count(None))
    articles = columns[fullest]
    for file, column in zip(files, columns, strict=True):
        ours: dict[str, str] = {}
        theirs: dict[str, str] = {}
        for one, other in zip(articles, column, strict=True):
            if one is None or other is None:
                continue
            if ours.setdefault(one, other) != other or theirs.setdefault(other, one) != one:
                raise InputError(
                    f"{file}: its article {other!r} holds other photos than {one!r} of "
                    f"{files[fullest]}. {_REMEDY}"
                )
    return [
        items
        if column == articles
        else [replace(item, article_id=id) for item, id in zip(items, articles, strict=True)]
        for items, column in zip(systems, columns, strict=True)
    ]
