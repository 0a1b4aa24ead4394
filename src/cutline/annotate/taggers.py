"""Entity taggers by name. Choosing one loads no model, and imports neither torch nor spaCy."""

import re
from pathlib import Path

from cutline.annotate.hub_tagger import HubTagger
from cutline.annotate.lookup_tagger import LookupTagger
from cutline.annotate.spacy_tagger import SpacyTagger, package_folder
from cutline.annotate.tagger import Tagged, Tagger
from cutline.support.errors import InputError
from cutline.support.progress import notice

__all__ = ["NEWSROOM", "Tagged", "Tagger", "resolve_tagger"]

NEWSROOM = "newsroom"
ENGLISH_MODELS = ("en_core_web_lg", "en_core_web_trf", "en_core_web_md", "en_core_web_sm")
"""Largest first. The first is the paper's."""
FALLBACK = "dslim/bert-base-NER"

_SPACY_MODEL = re.compile(r"[a-z]{2,3}_[a-z]+_\w+")
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def resolve_tagger(name: str | None, device: str | None = None) -> Tagger:
    """A spaCy package or folder, a Hugging Face id or folder, or "newsroom".

    None gives the largest English spaCy model installed, or else a Hugging Face one.
    """
    if name is None:
        name = _default()
    if name == NEWSROOM:
        from cutline.corpus.newsroom.lexicon import ENTITY_LABELS, VERBS

        return LookupTagger(NEWSROOM, ENTITY_LABELS, VERBS)
    if package := package_folder(name):
        return SpacyTagger(name, package, is_package=True)
    if name and (folder := Path(name).expanduser()).is_dir():
        return _from_folder(name, folder, device)
    if _HUB_ID.fullmatch(name):
        return HubTagger(name, device)
    if _SPACY_MODEL.fullmatch(name):
        raise InputError(
            f"The spaCy model {name} is not installed. Run `python -m spacy download {name}`, "
            f"or name another tagger, such as {FALLBACK}."
        )
    raise InputError(
        f"Unknown tagger {name!r}. Name a spaCy model such as {ENGLISH_MODELS[0]}, a Hugging Face "
        f"model such as {FALLBACK}, an existing folder that holds either, or {NEWSROOM}."
    )


def _default() -> str:
    for name in ENGLISH_MODELS:
        if package_folder(name):
            return name
    notice(
        f"Tagging entities with {FALLBACK}. For the paper's tagger, run "
        f"`python -m spacy download {ENGLISH_MODELS[0]}`."
    )
    return FALLBACK


def _from_folder(name: str, folder: Path, device: str | None) -> Tagger:
    if (folder / "config.cfg").is_file():
        return SpacyTagger(name, folder.resolve(), is_package=False)
    if (folder / "config.json").is_file():
        return HubTagger(name, device)
    raise InputError(
        f"{name}: the folder holds no tagger. Name the one with spaCy's config.cfg or "
        "Hugging Face's config.json in it."
    )
