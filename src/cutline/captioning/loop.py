"""The one captioning loop. Tasks take each batch in turn, so that it is encoded once."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from cutline.captioning.asking import Asker
from cutline.conditions.view import View
from cutline.models.loader import Loader
from cutline.scoring.generations import ERROR, Generation
from cutline.support import team
from cutline.support.progress import progress
from cutline.training.pacing import Pacing

Asked = tuple[str, str, str, str]
"""A sample's id, article and true caption, and the key of its reply."""


@dataclass(frozen=True, eq=False)
class Task:
    asker: Asker
    view: View
    attempt: int = 0
    """Another attempt asks again about the same inputs."""


def caption_all(
    tasks: Sequence[Task], label: str = "Writing captions", pacing: Pacing | None = None
) -> list[list[Generation]]:
    """Each task's captions in its view's order. Errors are left out, so that none is scored."""
    pacing, queues = pacing or Pacing(), {}
    asked: dict[Task, list[list[Asked]]] = {}
    for task in tasks:
        fit, view = task.asker.fit, task.view
        task.asker.spot_check(view)
        shares = team.my_batches(len(view), fit.batch_size)
        asked[task] = list(takewhile(bool, (_already_asked(task, rows) for rows in shares)))
        queues[task] = [(fit.model, view, indices) for indices in shares[len(asked[task]) :]]
    is_cut_short = False
    total = sum(len(indices) for queue in queues.values() for *_, indices in queue)
    with progress(label, total) as advance, Loader() as loader:
        for batches in loader.in_turn(queues):
            if is_cut_short := pacing.is_out_of_time:
                break
            for task, batch in batches.items():
                pairs = zip(batch, task.asker.ask(batch, task.attempt), strict=True)
                asked[task].append([(s.id, s.article_id, s.caption, key) for s, key in pairs])
                advance(len(batch))
            for shelf in filter(None, {task.asker.fit.model.shelf for task in batches}):
                shelf.cache.end_step()
        for task in tasks:
            task.asker.wait()
        pacing.stop_if(is_cut_short)
    for shelf in filter(None, {task.asker.fit.model.shelf for task in tasks}):
        shelf.report()
    return [
        list(filter(None, team.in_order([_line(task, *row) for row in rows] for rows in batches)))
        for task, batches in asked.items()
    ]


def _already_asked(task: Task, indices: range) -> list[Asked]:
    """All of a batch or nothing, with no photo decoded and no context made."""
    entries = [task.view.entries[index] for index in indices]
    if not all(task.asker.knows(entry.id) for entry in entries):
        return []
    return [(e.id, e.article_id, task.view.corpus.sample(e.id).caption, e.id) for e in entries]


def _line(task: Task, id: str, article: str, true: str, key: str) -> Generation | None:
    reply, references = task.asker.journal.replies[key], (true,) if true else ()
    if reply.problem == ERROR:
        return None
    return Generation(
        id, article, references, reply.text, problem=reply.problem, log_probs=reply.log_probs
    )
