"""What the first release stored differently: fits and captions to redo, and unfinished cells.

A mark goes into a key only where that release's result would differ, so all other work is kept.
"""

import json
from pathlib import Path
from typing import Any

from cutline.core import hub
from cutline.models.journal import Journal, Reply
from cutline.models.settings import DecodingSettings, PretrainedSettings

_NEUTRAL = {
    **dict.fromkeys(("repetition_penalty", "encoder_repetition_penalty", "guidance_scale"), 1),
    **dict.fromkeys(("bad_words_ids", "suppress_tokens", "begin_suppress_tokens", "sequence_bias")),
    **dict.fromkeys(("min_new_tokens", "exponential_decay_length_penalty", "max_time")),
    **dict.fromkeys(("encoder_no_repeat_ngram_size", "watermarking_config")),
}
"""Each setting that a publisher may ship, at the value that changes no caption."""
_TEMPLATES = ("chat_template.jinja", "chat_template.json", "processor_config.json")


def thinking_marks(pretrained: PretrainedSettings | None) -> list[str]:
    """The first release left a thinking model's prompt open for its thoughts."""
    if pretrained is None or pretrained.kind != "vision_language":
        return []
    files = [hub.fetch(pretrained.name, weights=False) / name for name in _TEMPLATES]
    return ["no thinking"] * any(b"think" in f.read_bytes() for f in files if f.is_file())


def decoding_marks(pretrained: PretrainedSettings | None, decoding: DecodingSettings) -> list[str]:
    """The first release followed shipped settings, so such captions are made again."""
    if pretrained is None:
        return []
    neutral, shipped = dict(_NEUTRAL), _shipped(hub.fetch(pretrained.name, weights=False))
    if decoding.beams > 1:
        neutral["early_stopping"] = None
    if pretrained.kind == "vision_language":  # the other kind has always been told these
        neutral |= {"no_repeat_ngram_size": None, "min_length": None}
        if decoding.beams > 1:
            shipped.setdefault("length_penalty", 1)
            neutral["length_penalty"] = decoding.length_penalty
    leaked = [name for name, value in neutral.items() if (shipped.get(name) or value) != value]
    return [*leaked, *thinking_marks(pretrained)]


def _shipped(folder: Path) -> dict[str, Any]:
    for name in ("generation_config.json", "config.json"):
        try:
            return json.loads((folder / name).read_bytes())
        except (OSError, ValueError):  # transformers falls back on the next, too
            continue
    return {}


def draft_to_journal(journal: Path) -> None:
    """The first release kept a cell's captions so far in a draft, where its journal now is."""
    if (draft := journal.with_suffix(".v1.draft")).is_file():
        Journal(journal).add({id: Reply(ours) for id, *_, ours in json.loads(draft.read_bytes())})
        draft.unlink()
