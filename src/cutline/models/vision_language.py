"""Any Hugging Face image-text-to-text model: prompted as it is, or fine-tuned with LoRA."""

import math
from typing import Any

import torch
from PIL import Image
from torch import Tensor, nn

from cutline.encoders.image_memo import ImageMemo
from cutline.encoders.shelf import Shelf
from cutline.models.model import CutOff, Samples
from cutline.models.partly_frozen import PartlyFrozen
from cutline.models.prompts import filled
from cutline.models.settings import DecodingSettings, PretrainedSettings
from cutline.models.special_tokens import defuser
from cutline.scoring.generations import TokenLogProb
from cutline.support import hub
from cutline.support.errors import InputError
from cutline.support.pretrained import load_pretrained

RESERVED_TOKENS = 1500
"""Of the model's window: for the image and the wording of the prompt."""
LONGEST_SIDE = 1024
"""Models that take any size would spend thousands of tokens on a camera's frame."""
REWINDABLE = ("idefics3", "smolvlm")
"""Architectures known to score a reply from the cache that generating one left behind."""


class VisionLanguageModel(PartlyFrozen):
    """Reads one sample at a time, so that no caption depends on its neighbours."""

    def __init__(
        self, settings: PretrainedSettings, decoding: DecodingSettings, shelf: Shelf
    ) -> None:
        from transformers import AutoProcessor

        super().__init__()
        self._settings, self._decoding, self._runtime = settings, decoding, shelf.runtime
        self.shelf = shelf
        dtype = str(shelf.runtime.compute_dtype).removeprefix("torch.")
        self.network = load_pretrained(settings.name, "AutoModelForImageTextToText", dtype)
        self.network.requires_grad_(False).eval()
        folder = hub.fetch_with(settings.name, "tokenizer.json")
        self._processor = AutoProcessor.from_pretrained(folder, trust_remote_code=False)
        if not getattr(self._processor, "chat_template", None):
            raise InputError(f"{settings.name} has no chat template. Name an instruction model.")
        self._tokenizer = self._processor.tokenizer
        self._defused = defuser(self._tokenizer)
        if hasattr(self._processor.image_processor, "do_image_splitting"):
            self._processor.image_processor.do_image_splitting = False  # tiles of an upscaled photo
        if hasattr(self.network.base_model, "get_image_features"):
            ImageMemo(self.network.base_model)
        positions = getattr(self.network.config.get_text_config(), "max_position_embeddings", 4096)
        self.window: int = max(positions - RESERVED_TOKENS, positions // 4)
        self._before_reply, self._end = self._reply_format()
        self._latest: tuple[str, Image.Image | None, Tensor, Any] | None = None
        """The last text and image that were captioned, with their token ids and output."""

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

    def count_tokens(self, text: str) -> int:
        return len(self._tokenizer.encode(self._defused(text), add_special_tokens=False))

    def resolution(self, image: Image.Image) -> str:
        inputs = self._inputs("", image)
        tokens = inputs["input_ids"].shape[1] - self._inputs("", None)["input_ids"].shape[1]
        pixels = inputs["pixel_values"]
        is_picture = pixels.ndim >= 4 and pixels.shape[-3] == 3
        size = f"{pixels.shape[-1]} × {pixels.shape[-2]} pixels, " if is_picture else ""
        return f"{size}{tokens} tokens, from a photo of {image.width} × {image.height}"

    @torch.no_grad()
    def write(self, samples: Samples) -> list[str]:
        self.eval()
        return [self._caption(sample.text, sample.image) for sample in samples]

    @torch.no_grad()
    def score(self, samples: Samples) -> list[list[TokenLogProb]]:
        scored = (self._scored(s.text, s.image, s.caption) for s in samples)
        return [
            [(*span, value) for span, value in zip(spans, values.tolist(), strict=True)]
            for spans, values in scored
        ]

    def loss(self, samples: Samples) -> tuple[Tensor, int]:
        self._latest = None
        values = torch.cat([self._scored(s.text, s.image, s.caption)[1] for s in samples])
        return -values.sum() / math.log(2), len(values)

    def _caption(self, text: str, image: Image.Image | None) -> str:
        inputs, decoding = self._inputs(text, image), self._decoding
        with self._runtime.autocast():
            output = self.network.generate(
                **inputs,
                do_sample=False,
                num_beams=decoding.beams,
                max_new_tokens=decoding.max_tokens,
                return_dict_in_generate=True,
            )
        if self.network.config.model_type in REWINDABLE and decoding.beams == 1:
            self._latest = text, image and image.copy(), inputs["input_ids"], output
        ids = output.sequences[0, inputs["input_ids"].shape[1] :].tolist()
        caption = self._tokenizer.decode(ids, skip_special_tokens=True).strip()
        return CutOff(caption) if len(ids) >= decoding.max_tokens else caption

    def _scored(
        self, text: str, image: Image.Image | None, caption: str
    ) -> tuple[list[tuple[int, int]], Tensor]:
        """Each token's span, and (tokens,) log-probabilities. The last ends the caption."""
        split = self._tokenizer(
            self._before_reply + caption,
            add_special_tokens=False,
            split_special_tokens=True,
            return_offsets_mapping=True,
        )
        shift = len(self._before_reply)
        spans = [(max(start - shift, 0), end - shift) for start, end in split["offset_mapping"]]
        targets = torch.tensor([*split["input_ids"], self._end], device=self._runtime.device)
        inputs: dict[str, Any] = self._rewound(text, image) or self._inputs(text, image)
        prompt_shape = inputs["input_ids"].shape
        for name, values in inputs.items():
            if getattr(values, "shape", None) == prompt_shape:  # one value a token
                filler = torch.full_like(targets, int(name == "attention_mask"))
                added = targets if name == "input_ids" else filler
                inputs[name] = torch.cat([values, added[None, :-1].to(values.dtype)], dim=1)
        with self._runtime.autocast():
            logits = self.network(**inputs, use_cache=False, logits_to_keep=len(targets)).logits
        log_probs = logits[0, -len(targets) :].float().log_softmax(-1)  # (tokens, vocabulary)
        return [*spans, (len(caption), len(caption))], log_probs.gather(1, targets[:, None])[:, 0]

    def _rewound(self, text: str, image: Image.Image | None) -> dict[str, Any] | None:
        """If this prompt was just captioned: its last token, and the cache of all before it."""
        if self._latest is None or self._latest[:2] != (text, image):
            return None
        _, _, ids, output = self._latest
        name = "cache" if "cache" in output else "past_key_values"  # renamed within version 5
        cache = output[name]
        cache.crop(ids.shape[1] - 1 - cache.get_seq_length())  # negative: how many to drop
        return {"input_ids": ids[:, -1:], name: cache}

    def _inputs(self, text: str, image: Image.Image | None) -> dict[str, Tensor]:
        content: list[dict[str, Any]] = []
        if image is not None:
            image = image.copy()
            image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
            content.append({"type": "image", "image": image})
        content.append({"type": "text", "text": self._defused(filled(self._settings.prompt, text))})
        inputs = self._processor.apply_chat_template(
            [{"role": "user", "content": content}],
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
        )
        return dict(inputs.to(self._runtime.device, self._runtime.compute_dtype))

    def _reply_format(self) -> tuple[str, int]:
        """What the chat template puts between the prompt and a reply, and the token after it."""
        asked, replied = (
            {"role": role, "content": [{"type": "text", "text": text}]}
            for role, text in (("user", "?"), ("assistant", "REPLY"))
        )
        prompt = self._processor.apply_chat_template([asked], add_generation_prompt=True)
        before, _, after = self._processor.apply_chat_template([asked, replied]).rpartition("REPLY")
        ends = self._tokenizer.encode(after.strip(), add_special_tokens=False)
        is_spaced = before.endswith(" ") and not prompt.endswith(" ")
        return " " * is_spaced, ends[0] if ends else self._tokenizer.eos_token_id
