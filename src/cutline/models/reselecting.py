"""A ready model that reads what another selector chooses."""

from dataclasses import replace

from cutline.annotate.annotators import Annotators
from cutline.conditions.context import SELECTORS
from cutline.models.extractive import Extractive
from cutline.models.ready_fit import ReadyFit
from cutline.support import hub
from cutline.support.files import digest
from cutline.support.progress import notice


def with_selector(ready: ReadyFit, selection: str, device: str | None) -> ReadyFit:
    """`selection` is a name that `selector_named` gave.

    Replies are filed by the text that was read, so the fit's key need not know who chose it.
    """
    if selection == ready.context.selection:
        return ready
    if ready.trained_on:
        notice(f"{ready.name} reads what {selection} selects, not {ready.context.selection}.")
    elif device:
        ready = replace(ready, annotators=Annotators(None, device=device))
    context = ready.context.model_copy(update={"selection": selection})
    hub.fetch_all(context.hub_models if ready.wants.photo else ())
    if isinstance(ready.model, Extractive):
        model = replace(ready.model, is_ranked=SELECTORS[selection].is_ranked)
        ready = replace(ready, model=model, key=digest(model.identity))
    return replace(ready, context=context)
