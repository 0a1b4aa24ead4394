"""Every table and figure of a study, as a choice of cells and measures.

Numbers are those of Zhang & Wan (2023), so that `results.csv` joins with their tables.
"""

from cutline.study.analysis import measures
from cutline.study.analysis.roles import floor_under, is_original, text_only_twin
from cutline.study.analysis.tables import Baseline, TableSpec
from cutline.study.cells import FLOOR, Cell

NO_PHOTO = Baseline("_gain", text_only_twin)
THE_FLOOR = Baseline("_over_floor", floor_under)

IMAGE_CONTROLS = frozenset({"incongruent", "blind", "blank", "rd_resnet"})
BY_CONTEXT = (
    measures.ENTITIES_IN_CONTEXT,
    measures.ENTITIES_OUT_OF_CONTEXT,
    measures.NAMES_IN_CONTEXT,
    measures.NAMES_OUT_OF_CONTEXT,
)
PAIRED = "Paired differences on the same test photos."


def _is_model(cell: Cell) -> bool:
    return cell.model != FLOOR and is_original(cell)


def _is_control(cell: Cell) -> bool:
    return cell.condition in IMAGE_CONTROLS


def _is_swap(cell: Cell) -> bool:
    return cell.condition == "incongruent"


def _is_trained_on_originals(cell: Cell) -> bool:
    return cell.train_condition == "original"


SUMMARY = TableSpec(
    key="summary",
    title="The scores at a glance",
    note="CIDEr measures how much of the reference's distinctive wording a caption "
    "shares. In-context recall is the share of its entities, or people's names, that a caption "
    "gets right among those that the model's context mentions.",
    measures=(measures.CIDER, measures.ENTITIES_IN_CONTEXT, measures.NAMES_IN_CONTEXT),
    includes=_is_trained_on_originals,
)
"""Leads the report. Its figures are exported with the tables that they come from."""

TABLES = (
    TableSpec(
        key="2",
        title="Caption quality",
        note="An entity is right when the reference has the same text with the same "
        "label. Names are the entities labelled PERSON.",
        measures=measures.SEVEN,
    ),
    TableSpec(
        key="2",
        title="Caption quality: the change from no photo",
        note=PAIRED,
        measures=measures.SEVEN,
        baseline=NO_PHOTO,
    ),
    TableSpec(
        key="F2",
        title="The right photo against a wrong one",
        note="One trained model, shown each article's own photo and then another article's.",
        measures=(measures.CIDER, measures.ENTITY_RECALL),
        includes=_is_swap,
        beside=lambda cell: _is_model(cell) and cell.vision != "none",
        is_figure=True,
    ),
    TableSpec(
        key="3",
        title="Photos that say nothing about the story",
        note="A gain that survives here does not come from what the photo shows.",
        measures=(measures.CIDER, measures.ENTITY_RECALL),
        includes=_is_control,
        beside=_is_model,
    ),
    TableSpec(
        key="5",
        title="Recall in and out of context",
        note="An entity of the reference is in context when the tagger finds the same "
        "text in the part of the article that was selected for the model.",
        measures=BY_CONTEXT,
        includes=_is_trained_on_originals,
    ),
    TableSpec(
        key="5",
        title="Recall in and out of context: the change from no photo",
        note=PAIRED,
        measures=BY_CONTEXT,
        includes=_is_trained_on_originals,
        baseline=NO_PHOTO,
    ),
    TableSpec(
        key="floor",
        title="The lead over the floor",
        note="The floor copies the first sentence of the paragraph before the photo. " + PAIRED,
        measures=measures.SEVEN,
        includes=_is_model,
        baseline=THE_FLOOR,
    ),
)
