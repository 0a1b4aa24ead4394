"""What a captioner gave back, with failures kept apart from captions."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from cutline.conditions.conditioned import ConditionedSample
from cutline.support.errors import CutlineError, InputError

TokenLogProb = tuple[int, int, float]
"""A token's start and end in the caption, and its log-probability in nats."""
Write = Callable[[Sequence[ConditionedSample]], list[str]]
Score = Callable[[Sequence[ConditionedSample]], list[list[TokenLogProb]]]
ERROR, EMPTY, CUT_OFF = "error", "empty", "cut off"


class CutOff(str):
    """A caption that reached its length limit before the model ended it."""


@dataclass(frozen=True)
class Reply:
    text: str
    """The caption or, for an error, its message."""
    problem: str | None = None
    log_probs: tuple[TokenLogProb, ...] | None = None
    """Of the reference."""


def writer_of(captioner: Any) -> Write:
    def write(samples: Sequence[ConditionedSample]) -> list[str]:
        captions = captioner.generate([s.text for s in samples], [s.image for s in samples])
        is_list = isinstance(captions, list | tuple) and len(captions) == len(samples)
        if not (is_list and all(isinstance(caption, str) for caption in captions)):
            raise InputError(
                f"{type(captioner).__name__}.generate must return one string for each of its "
                f"{len(samples)} texts."
            )
        return list(captions)

    return write


def scorer_of(captioner: Any) -> Score | None:
    def score(samples: Sequence[ConditionedSample]) -> list[list[TokenLogProb]]:
        found = captioner.log_probs(
            [s.text for s in samples], [s.image for s in samples], [s.caption for s in samples]
        )
        try:
            scored = [
                [(int(start), int(end), float(value)) for start, end, value in tokens]
                for _, tokens in zip(samples, found, strict=True)
            ]
        except (TypeError, ValueError):
            raise InputError(
                f"{type(captioner).__name__}.log_probs must return, for each caption, a list of "
                "(start, end, log-probability)."
            ) from None
        if not all(math.isfinite(value) for tokens in scored for *_, value in tokens):
            raise ValueError("a log-probability is not finite")
        return scored

    return score if hasattr(captioner, "log_probs") else None


def ask(write: Write, score: Score | None, samples: Sequence[ConditionedSample]) -> list[Reply]:
    """One reply each. A sample on which the model fails costs no other sample its reply."""
    try:
        captions = write(samples)
        scored = [tuple(tokens) for tokens in score(samples)] if score else None
    except CutlineError:
        raise
    except Exception as error:  # anybody's model may raise anything
        if len(samples) > 1:
            return [reply for sample in samples for reply in ask(write, score, [sample])]
        return [Reply(described(error), ERROR)]
    return [
        Reply(_storable(caption), _problem(caption), scored[row] if scored else None)
        for row, caption in enumerate(captions)
    ]


def described(error: Exception) -> str:
    return _storable(f"{type(error).__name__}: {str(error).strip()}".partition("\n")[0])


def _storable(text: str) -> str:
    """Half a character, as a cut-off JSON reply can end in, becomes a question mark."""
    return text.strip().encode(errors="replace").decode()


def _problem(caption: str) -> str | None:
    return CUT_OFF if isinstance(caption, CutOff) else None if caption.strip() else EMPTY
