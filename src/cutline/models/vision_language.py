"""Any Hugging Face image-text-to-text model: prompted as it is, or fine-tuned with LoRA."""

import math
from typing import Any

import torch
from PIL import Image
from torch import Tensor, nn

from cutline.conditions.conditioned import ConditionedSample
from cutline.encoders.image_memo import ImageMemo
from cutline.encoders.shelf import Shelf
from cutline.models.chat import Chat
from cutline.models.model import CutOff, Samples
from cutline.models.partly_frozen import PartlyFrozen
from cutline.models.prefill import Prefill, Read
from cutline.models.prompts import asked
from cutline.models.settings import DecodingSettings, PretrainedSettings
from cutline.models.shipped_settings import drop_shipped_settings
from cutline.scoring.generations import TokenLogProb
from cutline.support.pretrained import load_pretrained

RESERVED_TOKENS = 1500
"""Of the model's window: for the image and the wording of the prompt."""
BATCHED = ("gemma3", "idefics3", "llava", "qwen2_5_vl", "qwen3_vl", "smolvlm")
"""Architectures whose state is known to be only keys, values and a position. Others, and beams,
go through the library's `generate`, a sample at a time."""
SHARE_OF_MEMORY = 0.25
"""Of what is free, for the prompts that are decoded together."""

Scored = list[list[TokenLogProb]]


class VisionLanguageModel(PartlyFrozen):
    def __init__(
        self, settings: PretrainedSettings, decoding: DecodingSettings, shelf: Shelf
    ) -> None:
        super().__init__()
        self._settings, self._decoding, self._runtime = settings, decoding, shelf.runtime
        self.shelf = shelf
        dtype = str(shelf.runtime.compute_dtype).removeprefix("torch.")
        self.network = load_pretrained(settings.name, "AutoModelForImageTextToText", dtype)
        self.network.requires_grad_(False).eval()
        drop_shipped_settings(self.network)
        self.chat = Chat(settings.name)
        if hasattr(self.network.base_model, "get_image_features"):
            ImageMemo(self.network.base_model)
        positions = getattr(self.network.config.get_text_config(), "max_position_embeddings", 4096)
        self.window: int = max(positions - RESERVED_TOKENS, positions // 4)
        self._prefill = Prefill(self.network)
        self._is_known = self.network.config.model_type in BATCHED
        self.register_load_state_dict_post_hook(lambda model, _: model._prefill.forget())

    @property
    def is_batched(self) -> bool:
        return self._is_known and self._decoding.beams == 1

    def add_adapters(self) -> None:
        """On the language model alone, so that images are still encoded once."""
        from peft import LoraConfig, inject_adapter_in_model

        decoder = set(self.network.get_decoder().modules()) - {self.network.get_output_embeddings()}
        targets = [
            name
            for name, module in self.network.named_modules()
            if isinstance(module, nn.Linear) and module in decoder
        ]
        rank = self._settings.lora_rank
        config = LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=targets)
        inject_adapter_in_model(config, self.network)
        for weight in self.parameters():
            if weight.requires_grad:
                weight.data = weight.data.float()  # bf16 would round small updates away

    def resolution(self, image: Image.Image) -> str:
        inputs, without = (self._inputs(ConditionedSample.of("", one)) for one in (image, None))
        tokens = inputs["input_ids"].shape[1] - without["input_ids"].shape[1]
        pixels = inputs["pixel_values"]
        is_picture = pixels.ndim >= 4 and pixels.shape[-3] == 3
        size = f"{pixels.shape[-1]} × {pixels.shape[-2]} pixels, " if is_picture else ""
        return f"{size}{tokens} tokens, from a photo of {image.width} × {image.height}"

    def write(self, samples: Samples) -> list[str]:
        return self.reply(samples, scores=False)[0]

    @torch.no_grad()
    def score(self, samples: Samples) -> Scored:
        self.eval()
        return [self._read(sample, scores=True)[0] for sample in samples]

    @torch.no_grad()
    def reply(self, samples: Samples, scores: bool) -> tuple[list[str], Scored | None]:
        """Each prompt is read once, with the true caption after it if that is to be scored."""
        self.eval()
        if not self.is_batched:
            captions = [self._caption(self._generated(sample)) for sample in samples]
            return captions, self.score(samples) if scores else None
        replies, scored, waiting = [], [], []
        room = self._runtime.free_bytes() * SHARE_OF_MEMORY
        for count, sample in enumerate(samples, 1):
            tokens, first, read = self._read(sample, scores)
            assert read
            scored.append(tokens)
            waiting.append((first, read))
            if count == len(samples) or len(waiting) * max(r.nbytes for _, r in waiting) > room:
                replies += self._decoded(waiting)
                waiting = []
        return list(map(self._caption, replies)), scored if scores else None

    def loss(self, samples: Samples) -> tuple[Tensor, int]:
        self._prefill.forget()
        values = []
        for sample in samples:
            ids, _ = self.chat.tokens(sample.caption)
            inputs = _followed_by(self._inputs(sample), ids[:-1])
            values.append(_log_probs(self._logits(inputs, len(ids)), ids))
        return -torch.cat(values).sum() / math.log(2), sum(map(len, values))

    def _read(
        self, sample: ConditionedSample, scores: bool
    ) -> tuple[list[TokenLogProb], int, Read | None]:
        """The true caption's tokens, the likeliest first token, and the state before either."""
        ids, spans = self.chat.tokens(sample.caption) if scores else ([], [])
        prompt, keep, read = self._inputs(sample), len(ids) or 1, None
        inputs = _followed_by(prompt, ids[:-1])
        if self._is_known:
            with self._runtime.autocast():
                logits, read = self._prefill(inputs, getattr(sample._photo, "key", None), keep)
            read = read.first(prompt["input_ids"].shape[1])
        else:
            logits = self._logits(inputs, keep)
        values = _log_probs(logits, ids).tolist() if scores else []
        tokens = [(*span, value) for span, value in zip(spans, values, strict=True)]
        return tokens, int(logits[0].argmax()), read

    def _logits(self, inputs: dict[str, Any], keep: int) -> Tensor:
        with self._runtime.autocast():
            return self.network(**inputs, use_cache=False, logits_to_keep=keep).logits[0, -keep:]

    def _decoded(self, prompts: list[tuple[int, Read]]) -> list[list[int]]:
        from cutline.models.greedy import greedy  # imports transformers

        ends = self.network.generation_config.eos_token_id
        ends = ends if isinstance(ends, list) else [ends]
        with self._runtime.autocast():
            return greedy(self._prefill.logits, prompts, ends, self._decoding.max_tokens)

    def _generated(self, sample: ConditionedSample) -> list[int]:
        inputs, decoding = self._inputs(sample), self._decoding
        with self._runtime.autocast():
            output = self.network.generate(
                **inputs,
                do_sample=False,
                num_beams=decoding.beams,
                length_penalty=decoding.length_penalty,
                max_new_tokens=decoding.max_tokens,
            )
        return output[0, inputs["input_ids"].shape[1] :].tolist()

    def _caption(self, ids: list[int]) -> str:
        caption = self.chat.caption(ids)
        return CutOff(caption) if len(ids) >= self._decoding.max_tokens else caption

    def _inputs(self, sample: ConditionedSample) -> dict[str, Any]:
        inputs = self.chat.inputs(asked(self._settings.prompt, sample), sample.image)
        return dict(inputs.to(self._runtime.device, self._runtime.compute_dtype))


def _followed_by(prompt: dict[str, Any], ids: list[int]) -> dict[str, Any]:
    inputs = dict(prompt)
    for name, values in prompt.items():
        if getattr(values, "shape", None) == prompt["input_ids"].shape:  # one value a token
            added = ids if name == "input_ids" else [name == "attention_mask"] * len(ids)
            inputs[name] = torch.cat([values, values.new_tensor([added])], dim=1)
    return inputs


def _log_probs(logits: Tensor, ids: list[int]) -> Tensor:
    """(tokens,) from (tokens, vocabulary)."""
    return logits.float().log_softmax(-1)[range(len(ids)), ids]
