"""What a run lacks for the tables and questions that it does not have."""

from collections.abc import Iterator, Sequence

from cutline.analysis import labels
from cutline.analysis.cell_scores import CellScores
from cutline.analysis.cells import FLOOR
from cutline.analysis.file_scores import ABOUT_PEOPLE
from cutline.analysis.result import Absent, Table
from cutline.analysis.tables import SECOND_SEED, TableSpec
from cutline.conditions.registry import CONDITIONS


def absent_tables(
    specs: Sequence[TableSpec], tables: Sequence[Table], scores: CellScores
) -> Iterator[Absent]:
    made = {table.key for table in tables}
    for spec in specs:
        if spec.needs and spec.key not in made:
            yield Absent(spec.key, spec.title, _wanted(spec, scores))


def unpaired(scores: CellScores) -> Iterator[str]:
    """A sentence for each system whose photo's part cannot be told."""
    paired = {cell.model for cell in scores.primaries}
    for cell in labels.main_cells(scores.cells) if scores.design.is_outside else ():
        if cell.model not in paired:
            wanted = _cells(["original" if cell.vision == "none" else "none"], cell.model, True)
            yield f"What the photo adds to {cell.model} cannot be told. That needs {wanted}."


def _wanted(spec: TableSpec, scores: CellScores) -> str:
    is_outside, model = scores.design.is_outside, (scores.primary or scores.cells[0]).model
    wanted = []
    if not scores.subsets.knows_people and all(m.subset in ABOUT_PEOPLE for m in spec.measures):
        how = "drop --no-people" if is_outside else "add the condition cover"
        wanted.append(f"the people in each photo ({how})")
    run = {
        "none" if cell.vision == "none" else cell.condition
        for cell in scores.cells
        if cell.model != FLOOR
    }
    if run == {"none"} and "none" in spec.needs:  # it is the other side that is missing
        wanted.append(_cells(["original"], model, is_outside))
    elif run.isdisjoint(spec.needs) or not wanted:
        wanted.append(_cells(spec.needs, model, is_outside))
    return " and ".join(wanted)


def _cells(names: Sequence[str], model: str, is_outside: bool) -> str:
    if SECOND_SEED in names:
        return f"two files for {model}:none" if is_outside else "a study with --seeds 2 or more"
    if is_outside:
        flags = (f"--system {model}{f':{name}' * (name != 'original')}=FILE" for name in names)
        return " or ".join(flags)
    plain = {"none": "a model with no photo", "original": "a model with the photo"}
    return " or ".join(
        plain.get(name) or f"the condition {CONDITIONS[name].name}" for name in names
    )
