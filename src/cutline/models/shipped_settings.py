"""How a pretrained generator's publisher would have it decode, which cutline does not follow."""

import json
from pathlib import Path
from typing import Any

from cutline.models.settings import DecodingSettings, PretrainedSettings
from cutline.support import hub

TOKEN_IDS = tuple(
    f"{role}_token_id"
    for role in ("bos", "eos", "pad", "decoder_start", "forced_bos", "forced_eos")
)
_NEUTRAL = {
    **dict.fromkeys(("repetition_penalty", "encoder_repetition_penalty", "guidance_scale"), 1),
    **dict.fromkeys(("bad_words_ids", "suppress_tokens", "begin_suppress_tokens", "sequence_bias")),
    **dict.fromkeys(("min_new_tokens", "exponential_decay_length_penalty", "max_time")),
    **dict.fromkeys(("encoder_no_repeat_ngram_size", "watermarking_config")),
}
_TEMPLATES = ("chat_template.jinja", "chat_template.json", "processor_config.json")


def drop_shipped_settings(network: Any) -> None:
    """`generate` fills whatever it is not told from the network's own configuration."""
    shipped = network.generation_config
    network.generation_config = type(shipped)(**{n: getattr(shipped, n) for n in TOKEN_IDS})


def thinking_marks(pretrained: PretrainedSettings | None) -> list[str]:
    """For keys. The first release left a thinking model's prompt open for its thoughts."""
    if pretrained is None or pretrained.kind != "vision_language":
        return []
    files = [hub.fetch(pretrained.name, weights=False) / name for name in _TEMPLATES]
    return ["no thinking"] * any(b"think" in f.read_bytes() for f in files if f.is_file())


def decoding_marks(pretrained: PretrainedSettings | None, decoding: DecodingSettings) -> list[str]:
    """For keys: why the first release's captions would differ. Other stored replies stay good."""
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
