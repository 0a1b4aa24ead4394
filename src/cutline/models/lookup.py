"""Any MODEL that a command takes, made ready to caption. Only those that need torch import it."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from PIL import Image

from cutline.conditions.conditioned import ConditionedSample
from cutline.conditions.context import ContextSettings
from cutline.conditions.view import Wants
from cutline.models import prompts
from cutline.models.description import DESCRIPTION, WEIGHTS, Description, read_description
from cutline.models.extractive import Extractive
from cutline.models.factory import FACTORY_NAME, factory_revision, find_factory
from cutline.models.protocols import Captioner
from cutline.models.replies import Score, Write, described, scorer_of, writer_of
from cutline.models.settings import DecodingSettings, PretrainedSettings
from cutline.support import hub
from cutline.support.errors import InputError
from cutline.support.files import digest, file_digest

EXTRACTIVE = "extractive"
SMALL_MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
LARGER_MODEL = "Qwen/Qwen3-VL-4B-Instruct"
LARGER_MODEL_BYTES = 15e9
CPU_TOKENS, TOKENS = 256, 1024
"""Of an article, unless the user says otherwise."""
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")


@dataclass(frozen=True, kw_only=True)
class Options:
    """What a user may say about a MODEL. None leaves it to the model."""

    prompt: str | None = None
    context_tokens: int | None = None
    max_tokens: int | None = None
    beams: int | None = None
    concurrency: int | None = None
    factory: str | None = None
    device: str | None = None

    def allow(self, model: str, *names: str) -> None:
        for name, value in vars(self).items():
            flag = f"--{name.replace('_', '-')}"
            if value is not None and name not in (*names, "device"):
                raise InputError(f"{model} takes no {flag}. Drop {flag}.")
            if isinstance(value, int) and value < (least := 8 if name == "context_tokens" else 1):
                raise InputError(f"{flag} is {value}. Give {least} or more.")

    @property
    def checked_prompt(self) -> str:
        try:
            return prompts.checked(prompts.PROMPT if self.prompt is None else self.prompt)
        except ValueError as error:
            raise InputError(f"--prompt: {error}.") from None

    def decoding(self, usual: DecodingSettings) -> DecodingSettings:
        changes = {"beams": self.beams, "max_tokens": self.max_tokens}
        return usual.model_copy(update={name: n for name, n in changes.items() if n})


def rough_tokens(text: str) -> int:
    """For a model whose tokenizer is unknown."""
    return math.ceil(len(text.encode()) / 4)


@dataclass(frozen=True, kw_only=True)
class ReadyModel:
    name: str
    key: str
    """Changes with anything that changes its replies."""
    write: Write
    score: Score | None
    wants: Wants
    context: ContextSettings
    count_tokens: Callable[[str], int] = rough_tokens
    batch_size: int = 1
    concurrency: int = 1
    details: Mapping[str, str] = field(default_factory=dict)
    resolution: Callable[[Image.Image], str] | None = None
    trained: Description | None = None
    may_change_unseen: bool = False
    """Whether it may load weights that `key` knows nothing of."""


def make_ready(model: str, options: Options) -> ReadyModel:
    path = Path(model).expanduser()
    if model.lower() == EXTRACTIVE:
        options.allow(EXTRACTIVE, "context_tokens")
        context = ContextSettings(selection="outwards", tokens=options.context_tokens or TOKENS)
        return _of(Extractive(), EXTRACTIVE, repr(Extractive()), context, batch_size=64)
    if model.lower().startswith(("http://", "https://")):
        return _served(model, options)
    if path.is_dir() and not (path / "config.json").is_file():
        return _trained(path, options)
    if path.is_dir() or _HUB_ID.fullmatch(model):
        return _prompted(model, options)
    if re.fullmatch(FACTORY_NAME, model):
        return _own(model, options)
    raise InputError(
        f"Unknown model {model!r}. Give a trained model's folder, {EXTRACTIVE}, a Hugging Face id "
        f"such as {SMALL_MODEL}, an OpenAI-compatible URL, or module:factory."
    )


def default_model(device: str | None) -> str:
    """The best that answers in seconds on this machine."""
    import torch

    from cutline.encoders.runtime import Runtime

    runtime = Runtime.choose(device)
    if runtime.device.type == "cuda" and runtime.uses_bf16:
        memory = torch.cuda.get_device_properties(runtime.device).total_memory
        return LARGER_MODEL if memory >= LARGER_MODEL_BYTES else SMALL_MODEL
    return SMALL_MODEL


def _of(
    captioner: Captioner, name: str, identity: Any, context: ContextSettings, **rest: Any
) -> ReadyModel:
    return ReadyModel(
        name=name,
        key=digest(identity),
        write=writer_of(captioner),
        score=scorer_of(captioner),
        wants=Wants(captioner.mask),
        context=context,
        **rest,
    )


def _nearest(tokens: int) -> ContextSettings:
    return ContextSettings(selection="nearest", tokens=tokens)


def _own(name: str, options: Options) -> ReadyModel:
    options.allow(name, "context_tokens", "concurrency")
    factory = find_factory(name, is_trainable=False)
    try:
        captioner = factory()
    except Exception as error:  # anybody's model may raise anything
        raise InputError(
            f"{name} failed ({described(error)}). Call it in Python to see where."
        ) from error
    if not isinstance(captioner, Captioner):
        raise InputError(f"{name} must return an object with `mask` and `generate`.")
    return _of(
        captioner,
        name,
        [name, revision := factory_revision(name)],
        _nearest(options.context_tokens or TOKENS),
        batch_size=1 if options.concurrency else 8,
        concurrency=options.concurrency or 1,
        details={name: revision},
        may_change_unseen=True,
    )


def _served(address: str, options: Options) -> ReadyModel:
    from cutline.models.served import LONGEST_SIDE, Served

    options.allow("A URL", "prompt", "context_tokens", "max_tokens", "concurrency")
    prompt, limit = options.checked_prompt, options.decoding(DecodingSettings()).max_tokens
    served = Served(address, prompt, limit)
    return _of(
        served,
        served.model,
        [served.url, served.model, prompt, limit],
        _nearest(options.context_tokens or TOKENS),
        concurrency=options.concurrency or 8,
        details={"Server": served.url, "Prompt": prompt},
        resolution=lambda _: f"sent whole, at most {LONGEST_SIDE} pixels; the server may scale it",
    )


def _prompted(name: str, options: Options) -> ReadyModel:
    options.allow(name, "prompt", "context_tokens", "max_tokens", "beams")
    settings = PretrainedSettings(name=name, prompt=options.checked_prompt)
    hub.fetch(name, remedy=f"Check the name and the network, or use the model {EXTRACTIVE}.")

    from cutline.encoders.runtime import Runtime
    from cutline.models.vision_language import VisionLanguageModel

    runtime, decoding = Runtime.choose(options.device), options.decoding(DecodingSettings())
    model = VisionLanguageModel(settings, decoding, runtime).to(runtime.device)
    tokens = options.context_tokens or (CPU_TOKENS if runtime.device.type == "cpu" else TOKENS)
    revision = hub.revision(name)
    return _of(
        model,
        short := Path(name).resolve().name,
        [revision, settings.prompt, decoding.model_dump(), runtime.uses_bf16],
        _nearest(min(tokens, model.window)),
        count_tokens=model.count_tokens,
        details={short: revision, "Prompt": settings.prompt, "Device": str(runtime)},
        resolution=model.resolution,
    )


def _trained(folder: Path, options: Options) -> ReadyModel:
    options.allow(str(folder), "max_tokens", "beams", "factory")
    description = read_description(folder)
    captioner = description.blueprint.captioner
    if (wanted := captioner.factory) != options.factory:
        remedy = f"If you trust that code, add --factory {wanted}" if wanted else "Drop --factory"
        raise InputError(f"{folder} was built by {wanted or 'cutline itself'}. {remedy}.")
    captioner = captioner.model_copy(update={"decoding": options.decoding(captioner.decoding)})
    blueprint = description.blueprint.model_copy(update={"captioner": captioner})
    hub.fetch_all(blueprint.hub_models)

    from cutline.encoders.runtime import Runtime
    from cutline.encoders.shelf import Shelf
    from cutline.models import building
    from cutline.models.checkpoint import load_trained
    from cutline.models.news_captioner import NewsCaptioner

    shelf = Shelf(Runtime.choose(options.device, blueprint.precision), cache_gb=1)
    model = load_trained(folder, description.model_copy(update={"blueprint": blueprint}), shelf)

    def write(samples: Sequence[ConditionedSample]) -> list[str]:
        shelf.runtime.seed(0)  # a user's model may sample
        return building.write_captions(model, samples)

    files = [file_digest(folder / name) for name in (DESCRIPTION, WEIGHTS)]
    revisions = building.revisions(blueprint)
    size = blueprint.image_encoder.size if blueprint.crop and blueprint.image_encoder else None
    return ReadyModel(
        name=description.name,
        key=digest(files, revisions, captioner.decoding.model_dump(), shelf.runtime.uses_bf16),
        write=write,
        score=model.score if isinstance(model, NewsCaptioner) else scorer_of(model),
        wants=building.wants_of(model, blueprint, has_targets=False),
        context=captioner.context,
        count_tokens=shelf.subwords(captioner.text_encoder).count,
        batch_size=captioner.decoding.batch_size,
        details={Path(name).name: revision for name, revision in revisions.items()},
        resolution=(lambda _: f"a centre crop of {size} × {size} pixels")
        if size
        else getattr(model, "resolution", None),
        trained=description,
    )
