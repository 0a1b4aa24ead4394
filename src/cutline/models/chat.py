"""A vision-language model's chat: its prompt and a caption as tokens, and its reply as text."""

import copy
from typing import Any

from PIL import Image

from cutline.models.special_tokens import defuser
from cutline.models.thinking import without_thinking
from cutline.support import hub
from cutline.support.errors import InputError, described

LONGEST_SIDE = 1024
"""Models that take any size would spend thousands of tokens on a camera's frame."""
NO_THINKING = ("enable_thinking", "thinking")
"""What chat templates call their switch."""


class Chat:
    def __init__(self, name: str) -> None:
        from transformers import AutoProcessor

        folder = hub.fetch_with(name, "tokenizer.json")
        try:
            self._processor = AutoProcessor.from_pretrained(folder, trust_remote_code=False)
        except ImportError as error:
            raise InputError(f"{name} needs another package: {described(error)}") from None
        if not (template := getattr(self._processor, "chat_template", None)):
            raise InputError(f"{name} has no chat template. Name an instruction model.")
        if hasattr(self._processor.image_processor, "do_image_splitting"):
            self._processor.image_processor.do_image_splitting = False  # tiles of an upscaled photo
        self._switches = {switch: False for switch in NO_THINKING if switch in str(template)}
        self.tokenizer = self._processor.tokenizer
        self._defused = defuser(self.tokenizer)
        self._unspoken = {
            id
            for id, token in self.tokenizer.added_tokens_decoder.items()
            if token.special and "think" not in str(token).lower()
        }
        # A copy, since loaders count on other threads while the original's settings change.
        self._counter = copy.deepcopy(self.tokenizer.backend_tokenizer)
        self._counter.no_truncation()
        self._counter.no_padding()
        self._no_thought, self._before_reply, self._end = self._reply_format()

    def count_tokens(self, text: str) -> int:
        return len(self._counter.encode(self._defused(text), add_special_tokens=False))

    def inputs(self, question: str, image: Image.Image | None) -> Any:
        """The processor's tensors for one row, up to where the caption begins."""
        if image is not None:
            image = image.copy()
            image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        asked = _turn("user", self._defused(question), has_image=image is not None)
        prompt = self._rendered([asked], add_generation_prompt=True) + self._no_thought
        start = self.tokenizer.bos_token
        options = {"add_special_tokens": False} if start and prompt.startswith(start) else {}
        images = None if image is None else [[image]]
        return self._processor(text=[prompt], images=images, return_tensors="pt", **options)

    def tokens(self, caption: str) -> tuple[list[int], list[tuple[int, int]]]:
        """Their ids and their spans. The last ends the caption."""
        split = self.tokenizer(
            self._before_reply + caption,
            add_special_tokens=False,
            split_special_tokens=True,
            return_offsets_mapping=True,
        )
        shift = len(self._before_reply)
        spans = [(max(start - shift, 0), end - shift) for start, end in split["offset_mapping"]]
        return [*split["input_ids"], self._end], [*spans, (len(caption), len(caption))]

    def caption(self, ids: list[int]) -> str:
        spoken = [id for id in ids if id not in self._unspoken]
        return without_thinking(self.tokenizer.decode(spoken))

    def _rendered(self, turns: list[dict[str, Any]], **options: bool) -> str:
        return self._processor.apply_chat_template(turns, **options, **self._switches)

    def _reply_format(self) -> tuple[str, str, int]:
        """What ends the prompt's thought, what a reply begins with, and the token after it."""
        asked = _turn("user", "?")
        prompt = self._rendered([asked], add_generation_prompt=True)
        before, _, after = self._rendered([asked, _turn("assistant", "REPLY")]).rpartition("REPLY")
        if before.startswith(prompt) and "</think>" in before[len(prompt) :]:
            no_thought = before[len(prompt) :]  # the template's own empty one
        else:
            no_thought = "\n</think>\n\n" * prompt.rstrip().endswith("<think>")
        ends = self.tokenizer.encode(after.strip(), add_special_tokens=False)
        is_spaced = before.endswith(" ") and not (prompt + no_thought).endswith(" ")
        return no_thought, " " * is_spaced, ends[0] if ends else self.tokenizer.eos_token_id


def _turn(role: str, text: str, has_image: bool = False) -> dict[str, Any]:
    parts = [{"type": "image"}] * has_image
    return {"role": role, "content": [*parts, {"type": "text", "text": text}]}
