"""What a captioner gave back, with failures kept apart from captions."""

from dataclasses import dataclass

from cutline.models.model import CutOff, Model, Samples
from cutline.scoring.generations import CUT_OFF, EMPTY, ERROR, TokenLogProb
from cutline.support.errors import CutlineError, described, storable

UNWRITTEN = "not asked for"
"""The problem of a reply that has only log-probabilities."""


@dataclass(frozen=True)
class Reply:
    text: str
    """The caption or, for an error, its message."""
    problem: str | None = None
    log_probs: tuple[TokenLogProb, ...] | None = None
    """Of the reference."""


def replies_to(model: Model, samples: Samples, scores: bool, writes: bool = True) -> list[Reply]:
    """One reply each. A sample on which the model fails costs no other sample its reply."""
    try:
        if not writes:
            return [Reply("", UNWRITTEN, tuple(tokens)) for tokens in model.score(samples)]
        captions, found = model.reply(samples, scores)
        scored = [tuple(tokens) for tokens in found or ()]
    except CutlineError:
        raise
    except Exception as error:  # anybody's model may raise anything
        if len(samples) > 1:
            return [replies_to(model, [sample], scores, writes)[0] for sample in samples]
        return [Reply(described(error), ERROR)]
    return [
        Reply(storable(caption), _problem(caption), scored[row] if scored else None)
        for row, caption in enumerate(captions)
    ]


def _problem(caption: str) -> str | None:
    return CUT_OFF if isinstance(caption, CutOff) else None if caption.strip() else EMPTY
