"""Entities and verbs from a spaCy pipeline, installed as a package or saved in a folder."""

import json
from functools import cache, cached_property
from importlib import metadata, util
from pathlib import Path
from typing import Any

from cutline.annotate.tagger import Found, Tagger
from cutline.support.errors import InputError
from cutline.support.files import digest, file_digest

_EMBEDDERS = {"tok2vec", "transformer"}
_FOR_VERBS = {"tagger", "morphologizer", "attribute_ruler"}
_UNUSED = {"parser", "senter", "lemmatizer", "trainable_lemmatizer"}


def package_folder(name: str) -> Path | None:
    """Where a spaCy model is installed, by pip or as a plain folder. Imports nothing."""
    spec = util.find_spec(name) if name.isidentifier() else None
    if spec is None or spec.origin is None:
        return None
    folder = Path(spec.origin).parent
    return folder if (folder / "meta.json").is_file() else None


class SpacyTagger(Tagger):
    def __init__(self, name: str, folder: Path, *, is_package: bool) -> None:
        self.name = name
        self._folder = folder
        self._is_package = is_package
        try:
            meta = json.loads((folder / "meta.json").read_text(encoding="utf-8"))
            self._model = f"{meta['lang']}_{meta['name']}@{meta['version']}"
            components = set(meta["pipeline"])
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{name}: meta.json does not describe a spaCy pipeline ({error}). Install the "
                "model again, or save it with `nlp.to_disk`."
            ) from error
        self.finds_verbs = "morphologizer" in components or (
            {"tagger", "attribute_ruler"} <= components
        )

    @cached_property
    def signature(self) -> str:
        model = self._model
        if not self._is_package:  # a pipeline trained again usually keeps its version
            files = sorted(file for file in self._folder.rglob("*") if file.is_file())
            model += f"+{digest([file_digest(file) for file in files])[:8]}"
        return f"{model}/spacy@{metadata.version('spacy')}"

    def _find(self, texts: list[str], verbs: bool) -> list[Found]:
        nlp = load_pipeline(self.name if self._is_package else self._folder, self.signature)
        # spaCy's memory grows with the words in a batch; the first text is the longest.
        batch_size = max(1, 100_000 // len(texts[0]))
        return [
            (
                [(entity.start_char, entity.end_char, entity.label_) for entity in document.ents],
                any(token.pos_ == "VERB" for token in document) if verbs else None,
            )
            for document in nlp.pipe(texts, batch_size=batch_size, disable=idle_pipes(nlp, verbs))
        ]


@cache
def load_pipeline(source: str | Path, signature: str) -> Any:
    """`signature` only tells apart the pipelines that one folder has held."""
    from spacy.util import load_model_from_package, load_model_from_path

    try:
        load = load_model_from_path if isinstance(source, Path) else load_model_from_package
        nlp = load(source)
    except (OSError, ValueError, ImportError) as error:
        raise InputError(
            f"{source}: spaCy cannot load this model. Install the release of it that matches "
            f"spaCy {metadata.version('spacy')}. spaCy said: {str(error).strip()}"
        ) from error
    if not any("doc.ents" in nlp.get_pipe_meta(name).assigns for name in nlp.pipe_names):
        raise InputError(f"{source}: this pipeline finds no entities. Use one that has `ner`.")
    return nlp


def idle_pipes(nlp: Any, verbs: bool) -> list[str]:
    """The components that the answer does not need."""
    names = set(nlp.pipe_names)
    if not names <= {"ner"} | _EMBEDDERS | _FOR_VERBS | _UNUSED:
        return []  # rules and custom components may read anything
    needed = {"ner"} | (_FOR_VERBS if verbs else set())
    needed |= {
        name for name in names & _EMBEDDERS if needed & set(nlp.get_pipe(name).listening_components)
    }
    return sorted(names - needed)
