"""When a model that reads a corpus's stored faces or objects cannot be run honestly."""

from collections.abc import Collection, Sequence

from cutline.conditions.registry import Condition
from cutline.corpus.sample import FACES
from cutline.corpus.store import Corpus
from cutline.support.errors import InputError

NO_FACES = (
    "This model reads face vectors, and these photos came with none. cutline never computes "
    "them: only the database dumps of NYTimes800k and GoodNews hold them. Import one of those "
    "afresh, or use a model without faces."
)


def leak(kinds: Collection[str], corpus: Corpus, conditions: Sequence[Condition]) -> str | None:
    """Why `conditions`, applied in order, would leave the stored vectors of `kinds` unchanged."""
    read = [kind for kind in kinds if kind in corpus.vector_kinds]
    changing = [one for one in conditions if one.changes in ("photo", "encoder")]
    if not (read and changing) or changing[-1].blanks:
        return None
    return (
        f"{changing[-1].name} cannot change the stored vectors of {' and '.join(read)}, which "
        "would give the photo away"
    )


def require_vectors(
    kinds: Collection[str], corpus: Corpus, conditions: Sequence[Condition]
) -> None:
    if FACES in kinds and FACES not in corpus.vector_kinds:
        raise InputError(NO_FACES)
    if cause := leak(kinds, corpus, conditions):
        other = (
            "use a model without faces" if FACES in kinds else "train with detect_objects = true"
        )
        raise InputError(f"{cause}. Leave that condition out, or {other}.")
