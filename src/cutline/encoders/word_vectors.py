"""Static word vectors: a GloVe text file, a spaCy model's, or a text encoder's embeddings."""

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from cutline.encoders.base import FrozenEncoder
from cutline.encoders.cache import FeatureCache
from cutline.encoders.runtime import Runtime
from cutline.encoders.subwords import MASK
from cutline.support.errors import InputError
from cutline.support.files import file_digest
from cutline.support.progress import progress


class WordVectors(FrozenEncoder[str]):
    """Gives (batch, words, width). Words without a vector are dropped."""

    def __init__(
        self,
        table: Tensor,  # (vocabulary, width)
        rows_of: Callable[[str], list[int]],
        limit: int,
        runtime: Runtime,
    ) -> None:
        super().__init__(runtime, FeatureCache(0))  # a look-up is as quick as any cache
        self.width = table.shape[1]
        self._table = table
        self._rows_of = rows_of
        self._limit = limit

    def _encode(self, items: list[str]) -> list[Tensor]:
        nothing = self._table.new_zeros(1, self.width)
        rows = (self._rows_of(text)[: self._limit] for text in items)
        return [self._table[found] if found else nothing for found in rows]


def vectors_revision(source: str) -> str:
    """Identifies the vectors without loading them, or says how to get them."""
    import spacy

    path = Path(source).expanduser()
    if path.is_file():
        return file_digest(path)
    if path.is_dir() and (path / "vocab" / "vectors").is_file():
        return file_digest(path / "vocab" / "vectors")
    if source.isidentifier() and find_spec(source) and spacy.util.is_package(source):
        return str(spacy.util.get_package_version(source))
    raise InputError(
        f"Word vectors {source!r} were not found. Set word_vectors to a GloVe text file or a "
        "spaCy model with vectors (`python -m spacy download en_core_web_lg`)."
    )


def load_vectors(source: str) -> tuple[Tensor, Callable[[str], list[int]]]:
    """The table, and a function from a text to the rows of its lower-cased words."""
    import spacy

    vectors_revision(source)
    path = Path(source).expanduser()
    if path.is_file():
        table, row_by_word = _read_glove(path)
    else:
        vocabulary = spacy.load(path if path.is_dir() else source).vocab
        table = np.asarray(vocabulary.vectors.data)
        if not table.size:
            raise InputError(f"{source} has no word vectors. Use en_core_web_lg or en_core_web_md.")
        rows = vocabulary.vectors.key2row
        row_by_word = {vocabulary.strings[key]: row for key, row in rows.items()}
    split = spacy.blank("en").tokenizer

    def rows_of(text: str) -> list[int]:
        words = (token.text for token in split(text.replace(MASK, " ").lower()))
        return [row_by_word[word] for word in words if word in row_by_word]

    return torch.from_numpy(table), rows_of


def _read_glove(path: Path) -> tuple[np.ndarray, dict[str, int]]:
    vectors: list[np.ndarray] = []
    row_by_word: dict[str, int] = {}
    width = 0
    with path.open("rb") as lines, progress("Reading word vectors", None) as advance:
        for number, line in enumerate(lines, start=1):
            fields = line.split()
            is_word2vec_header = not width and len(fields) == 2 and all(map(bytes.isdigit, fields))
            if not fields or is_word2vec_header:
                continue
            width = width or len(fields) - 1
            try:
                # Counted from the right: the published files hold a few words with spaces.
                word = b" ".join(fields[:-width]).decode("utf-8-sig")
                vector = np.array(fields[-width:], dtype=np.float32)
                if len(fields) <= width or not np.isfinite(vector).all():
                    raise ValueError
            except ValueError:
                raise InputError.at(
                    path,
                    number,
                    f"expected a word and {width or 'some'} numbers, separated by spaces, in "
                    "UTF-8. Give GloVe's unzipped text file, whole.",
                ) from None
            if word == word.lower():  # no other word is ever looked up
                row_by_word.setdefault(word, len(vectors))
                vectors.append(vector)
            advance()
    if not vectors:
        raise InputError.at(path, None, "holds no lower-case words. Give GloVe's text file.")
    return np.stack(vectors), row_by_word
