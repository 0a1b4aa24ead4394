"""A model behind an OpenAI-compatible URL, such as vLLM's."""

import base64
import io
import os
from typing import Any
from urllib.parse import unquote, urlsplit

import openai
from PIL import Image

from cutline.models.model import CutOff, Model, Samples
from cutline.models.prompts import filled
from cutline.support.errors import InputError

RETRIES = 4
TIMEOUT_SECONDS = 120
LONGEST_SIDE = 1024
EXAMPLE = "http://localhost:8000/v1#MODEL"


class ReplyError(Exception):
    """The server failed on one sample. Its own words are left out: they may echo the key."""


class Served(Model):
    def __init__(self, address: str, prompt: str, max_tokens: int) -> None:
        """`address` is the API's base URL, then `#model` unless the server has only one."""
        self.url, _, model = address.partition("#")
        try:
            parts = urlsplit(self.url)
            is_whole = bool(parts.hostname) and parts.port != 0
        except ValueError:
            is_whole = False
        if not is_whole:
            raise InputError(f"The model's URL has no valid host and port. Write it as {EXAMPLE}")
        if "@" in parts.netloc or parts.query:
            raise InputError(
                "The model's URL is saved with its results, so it may hold no password or query. "
                "Put the key in CUTLINE_API_KEY."
            )
        self.url = self.url.rstrip("/").removesuffix("/chat/completions")
        self.url += "" if parts.path.strip("/") else "/v1"
        key = os.environ.get("CUTLINE_API_KEY") or os.environ.get("OPENAI_API_KEY") or "none"
        self._client = openai.OpenAI(
            base_url=self.url, api_key=key.strip(), max_retries=RETRIES, timeout=TIMEOUT_SECONDS
        )
        self._prompt, self._max_tokens = prompt, max_tokens
        self._has_answered = False
        self.model = unquote(model) or self._only_model()

    def write(self, samples: Samples) -> list[str]:
        return [self._caption(sample.text, sample.image) for sample in samples]

    def resolution(self, image: Image.Image) -> str:
        return f"sent whole, at most {LONGEST_SIDE} pixels; the server may scale it"

    def _caption(self, text: str, image: Image.Image | None) -> str:
        content: list[Any] = [{"type": "text", "text": filled(self._prompt, text)}]
        if image is not None:
            content.insert(0, {"type": "image_url", "image_url": {"url": _data_url(image)}})
        try:
            choice = self._client.chat.completions.create(
                model=self.model,
                messages=[{"role": "user", "content": content}],
                temperature=0,
                max_tokens=self._max_tokens,
            ).choices[0]
        except openai.APIError as error:
            raise self._failure(error) from None
        self._has_answered = True
        if choice.finish_reason in ("content_filter", "abort", "error"):
            raise ReplyError(f"the server stopped the reply: {choice.finish_reason}")
        caption = (choice.message.content or "").strip()
        return CutOff(caption) if choice.finish_reason == "length" else caption

    def _only_model(self) -> str:
        try:
            names = [model.id for model in self._client.models.list()]
        except openai.APIError as error:
            failure = self._failure(error)
            if isinstance(failure, InputError):
                raise failure from None
            names = []
        except (AttributeError, TypeError):  # it answered, but not with a list
            names = []
        if len(names) != 1:
            raise InputError(
                f"{self.url} lists {', '.join(names[:5]) or 'no model'}. Name one: {self.url}#MODEL"
            )
        return names[0]

    def _failure(self, error: openai.APIError) -> Exception:
        """What would fail every sample alike stops the job, and the rest is one sample's."""
        status = getattr(error, "status_code", None)
        if status == 401 or (status == 403 and not self._has_answered):
            return InputError(f"{self.url} refused the key ({status}). Set CUTLINE_API_KEY.")
        if status == 404:
            return InputError(
                f"{self.url} has no such path or model (404). Give the API's base URL and the "
                f"model, as in {EXAMPLE}"
            )
        if status is None and not self._has_answered:
            return InputError(f"{self.url} does not answer. Check the URL, and start the server.")
        if status in (400, 413, 422):
            return ReplyError(
                f"the server answered {status}: its model may take no photos, or need fewer "
                "--context-tokens"
            )
        return ReplyError(
            f"the server answered {status}" if status else "the server did not answer"
        )


def _data_url(image: Image.Image) -> str:
    image, file = image.convert("RGB"), io.BytesIO()
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    image.save(file, "JPEG", quality=95)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
