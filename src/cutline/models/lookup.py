"""Any MODEL that a command takes, made ready to caption, and a cache of the last one loaded."""

import gc
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from os import PathLike, fspath
from pathlib import Path
from threading import Lock
from typing import Any

from safetensors import SafetensorError

from cutline.conditions.detector import Annotators
from cutline.conditions.plugins import selector_named
from cutline.conditions.selectors import SELECTORS, ContextSettings
from cutline.conditions.view import Wants
from cutline.core import hub
from cutline.core.arguments import AnyPath, whole_number, wrong_type
from cutline.core.errors import CutlineError, InputError, described
from cutline.core.files import cache_folder, digest, file_digest
from cutline.core.locks import locked
from cutline.core.progress import notice
from cutline.models import prompts
from cutline.models.adapters import OwnCaptioner
from cutline.models.description import DESCRIPTION, WEIGHTS, is_finished, read_description
from cutline.models.extractive import Extractive
from cutline.models.factory import FACTORY_NAME, factory_revision, find_factory
from cutline.models.model import Captioner, Model
from cutline.models.ready_fit import ReadyFit
from cutline.models.released.configuration import read_configuration
from cutline.models.released.finding import Release, find_release
from cutline.models.settings import DecodingSettings, PretrainedSettings, decoding_marks

# Where a release's converted folder is kept. Finding it imports no torch.

CONVERSION_VERSION = 1
TEXT_ENCODER = "FacebookAI/roberta-large"
"""Tell's code loads this whatever its configuration names, and never trains it."""


def place_of(release: Release) -> Path:
    """By content, so a changed file is converted again and a moved one is not."""
    stated, cache = read_configuration(release.config), cache_folder().absolute() / "released"
    # The description names the ResNet by its path, so a cache that has moved starts afresh.
    made_with = [CONVERSION_VERSION, TEXT_ENCODER, str(cache)]
    key = digest(stated.model_dump(), file_digest(release.weights), made_with)
    return cache / f"{stated.name.replace('/', '.')}.{key}"


def converted(release: Release) -> Path:
    """An ordinary model folder, made first if need be."""
    if is_finished(folder := place_of(release)):
        return folder
    from cutline.models.released.converting import convert

    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with locked(folder.parent / ".lock"):
            if not is_finished(folder):  # another process may have done it meanwhile
                convert(release, TEXT_ENCODER, folder)
    except (OSError, SafetensorError) as error:
        raise CutlineError(
            f"{folder} cannot be written ({error}). Set CUTLINE_CACHE to a folder with 1 GB free."
        ) from error
    return folder


# Any MODEL that a command takes, made ready to caption. Only those that need torch import it.

EXTRACTIVE = "extractive"
SMALL_MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
LARGER_MODEL = "Qwen/Qwen3-VL-4B-Instruct"
LARGER_MODEL_BYTES = 15e9
STRONG_PARAMETERS = 1.5e9
"""A smaller model cannot be told facts: it copies the headline, or misplaces a name."""
CPU_TOKENS, TOKENS = 256, 1024
"""Of an article, unless the user says otherwise."""
PROMPTS_AT_ONCE = 32
"""Every step of a batch's longest caption reads all the weights, however few rows are left."""
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")


@dataclass(frozen=True, kw_only=True)
class Options:
    """What a user may say about a MODEL. None leaves it to the model."""

    prompt: str | None = None
    selector: str | None = None
    """A name that `selector_named` gave."""
    context_tokens: int | None = None
    max_tokens: int | None = None
    beams: int | None = None
    concurrency: int | None = None
    factory: str | None = None
    """The code that a checkpoint names and the user trusts, joined by commas."""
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


def make_ready(model: str, options: Options) -> ReadyFit:
    if options.selector:
        usual = make_ready(model, replace(options, selector=None))
        return with_selector(usual, options.selector, options.device)
    path = Path(model).expanduser()
    if model.lower() == EXTRACTIVE:
        options.allow(EXTRACTIVE, "context_tokens")
        context = ContextSettings(selection="by_place", tokens=options.context_tokens or TOKENS)
        return _of(Extractive(), EXTRACTIVE, Extractive().identity, context, batch_size=64)
    if model.lower().startswith(("http://", "https://")):
        return _served(model, options)
    if release := find_release(path):
        options.allow(model, "max_tokens", "beams")
        return _trained(converted(release), options)
    if _is_trained(path):
        return _trained(path, options)
    if path.is_dir() or _HUB_ID.fullmatch(model):
        return _prompted(model, options)
    if re.fullmatch(FACTORY_NAME, model):
        return _own(model, options)
    raise InputError(
        f"Unknown model {model!r}. Give a trained model's folder, {EXTRACTIVE}, a Hugging Face id "
        f"such as {SMALL_MODEL}, an OpenAI-compatible URL, or module:factory."
    )


def identity(model: str) -> object:
    """What changes with a MODEL's weights, short of loading them. None if that cannot be known."""
    path = Path(model).expanduser()
    if model.lower() == EXTRACTIVE:
        return None
    if (release := find_release(path)) and not is_finished(path := place_of(release)):
        return None
    if _is_trained(path):
        blueprint = read_description(path).blueprint
        is_here = (path / WEIGHTS).is_file() and all(map(hub.local_folder, blueprint.hub_models))
        if not is_here or blueprint.captioner.factory:
            return None
        return [file_digest(path / name) for name in (DESCRIPTION, WEIGHTS)], blueprint.revisions()
    if (path.is_dir() or _HUB_ID.fullmatch(model)) and (folder := hub.local_folder(model)):
        return folder.resolve(), hub.revision(model)
    return None


def default_model(device: str | None) -> str:
    """The best that answers in seconds on this machine."""
    import torch

    from cutline.models.encoders.runtime import Runtime

    runtime = Runtime.choose(device)
    if runtime.device.type == "cuda" and runtime.uses_bf16:
        memory = torch.cuda.get_device_properties(runtime.device).total_memory
        return LARGER_MODEL if memory >= LARGER_MODEL_BYTES else SMALL_MODEL
    return SMALL_MODEL


def _is_trained(path: Path) -> bool:
    return path.is_dir() and not (path / "config.json").is_file()


def _of(model: Model, name: str, identity: Any, context: ContextSettings, **rest: Any) -> ReadyFit:
    wants = Wants(model.mask)
    return ReadyFit(
        model=model, name=name, key=digest(identity), wants=wants, context=context, **rest
    )


def _nearest(tokens: int) -> ContextSettings:
    return ContextSettings(selection="nearest", tokens=tokens)


def _own(name: str, options: Options) -> ReadyFit:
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
        OwnCaptioner(captioner),
        name,
        [name, revision := factory_revision(name)],
        _nearest(options.context_tokens or TOKENS),
        batch_size=1 if options.concurrency else 8,
        concurrency=options.concurrency or 1,
        details={name: revision},
        may_change_unseen=True,
    )


def _served(address: str, options: Options) -> ReadyFit:
    from cutline.models.served import Served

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
        may_change_unseen=True,
        is_served=True,
        drafts="own" if options.prompt else "whole",
    )


def _prompted(name: str, options: Options) -> ReadyFit:
    options.allow(name, "prompt", "context_tokens", "max_tokens", "beams")
    settings = PretrainedSettings(name=name, kind="vision_language", prompt=options.checked_prompt)
    hub.fetch(name, remedy=f"Check the name and the network, or use the model {EXTRACTIVE}.")

    from cutline.models.encoders.pool import EncoderPool
    from cutline.models.encoders.runtime import Runtime
    from cutline.models.vision_language import VisionLanguageModel

    runtime, decoding = Runtime.choose(options.device), options.decoding(DecodingSettings())
    model = VisionLanguageModel(settings, decoding, EncoderPool(runtime)).to(runtime.device)
    tokens = options.context_tokens or (CPU_TOKENS if runtime.device.type == "cpu" else TOKENS)
    is_strong = sum(weight.numel() for weight in model.parameters()) >= STRONG_PARAMETERS
    revision, marks = hub.revision(name), decoding_marks(settings, decoding)
    return _of(
        model,
        short := Path(name).resolve().name,
        [revision, settings.prompt, decoding.model_dump(), runtime.uses_bf16, *marks],
        _nearest(min(tokens, model.window)),
        count_tokens=model.chat.count_tokens,
        batch_size=PROMPTS_AT_ONCE if model.is_batched else 1,
        details={short: revision, "Prompt": settings.prompt, "Device": str(runtime)},
        drafts="own" if options.prompt else "whole" if is_strong else "describes",
    )


def _trained(folder: Path, options: Options) -> ReadyFit:
    options.allow(str(folder), "max_tokens", "beams", "factory")
    description = read_description(folder)
    captioner = description.blueprint.captioner
    ReadyFit.import_trusted(folder, description, options.factory)
    captioner = captioner.model_copy(update={"decoding": options.decoding(captioner.decoding)})
    blueprint = description.blueprint.model_copy(update={"captioner": captioner})
    hub.fetch_all(blueprint.hub_models)

    from cutline.models.encoders.pool import EncoderPool
    from cutline.models.encoders.runtime import Runtime

    pool = EncoderPool(Runtime.choose(options.device, blueprint.precision), cache_gb=1)
    if description.condition != "original":
        notice(f"{folder} was trained under {description.condition}, and is tested under it too.")
    return ReadyFit.load(folder, description.model_copy(update={"blueprint": blueprint}), pool)


# A ready model that reads what another selector chooses.


def with_selector(ready: ReadyFit, selection: str, device: str | None) -> ReadyFit:
    """`selection` is a name that `selector_named` gave.

    Replies are filed by the text that was read, so the fit's key need not know who chose it.
    """
    if selection == ready.context.selection:
        return ready
    if ready.trained_on:
        notice(f"{ready.name} reads what {selection} selects, not {ready.context.selection}.")
    elif device:
        ready = replace(ready, annotators=Annotators(None, device=device))
    context = ready.context.model_copy(update={"selection": selection})
    hub.fetch_all(context.hub_models if ready.wants.photo else ())
    if isinstance(ready.model, Extractive):
        model = replace(ready.model, is_ranked=SELECTORS[selection].is_ranked)
        ready = replace(ready, model=model, key=digest(model.identity))
    return replace(ready, context=context)


# The last model that `caption` loaded, kept for its next call.

_KEPT: list[tuple[object, ReadyFit]] = []
_IN_USE = Lock()


@contextmanager
def kept_ready(model: str, options: Options) -> Iterator[ReadyFit]:
    """Threads take turns with a kept model. One whose weights cannot be seen is made afresh."""
    if (weights := identity(model)) is None:
        ready = make_ready(model, options)
        if (weights := identity(model)) is None:  # or else it has just been downloaded
            yield ready
            return
        with _IN_USE:
            _KEPT[:] = [((weights, options), ready)]
    with _IN_USE:
        if not _KEPT or _KEPT[0][0] != (weights, options):
            if _KEPT:  # first, so that two never share the device's memory
                _KEPT.clear()
                gc.collect()
            _KEPT.append(((weights, options), make_ready(model, options)))
        yield on_this_thread(_KEPT[0][1])


def on_this_thread(ready: ReadyFit) -> ReadyFit:
    """A model that is kept may have been loaded by another thread."""
    if pool := ready.model.pool:
        pool.runtime.make_current()
    return ready


_TEXT_OPTIONS = ("prompt", "factory", "device")


class HeldModel:
    """A model that its caller loaded once, and gives in place of a name."""

    def __init__(self, source: str, options: Options) -> None:
        self._source, self._ready, self._in_use = source, make_ready(source, options), Lock()
        self.name, self.mask = self._ready.name, self._ready.model.mask

    def __repr__(self) -> str:
        return f"<cutline model {self.name!r}>"


AnyModel = AnyPath | HeldModel


def model_name(model: AnyModel) -> str:
    if isinstance(model, HeldModel):
        return model._source
    if isinstance(model, str | PathLike):
        return fspath(model)
    taken = "its name, folder, URL or module:factory, or what cutline.load_model gave"
    raise wrong_type("The model", model, taken)


def options_from(given: Mapping[str, Any]) -> Options:
    """Those among a function's arguments, with their types checked."""
    chosen: dict[str, Any] = {}
    for name in (field.name for field in fields(Options) if given.get(field.name) is not None):
        if name == "selector":
            chosen[name] = selector_named(given[name])
            continue
        if name in _TEXT_OPTIONS and not isinstance(given[name], str):
            raise wrong_type(name, given[name], "a string")
        chosen[name] = given[name] if name in _TEXT_OPTIONS else whole_number(name, given[name])
    return Options(**chosen)


def ready_from(model: AnyModel, options: Options) -> ReadyFit:
    if not isinstance(model, HeldModel):
        return make_ready(model_name(model), options)
    for name, value in vars(options).items():
        if value is not None:
            raise InputError(f"{model.name} is already loaded. Give {name} to load_model instead.")
    return on_this_thread(model._ready)


@contextmanager
def turn_with(model: AnyModel | None, options: Options) -> Iterator[ReadyFit]:
    if isinstance(model, HeldModel):
        with model._in_use:
            yield ready_from(model, options)
    else:
        name = default_model(options.device) if model is None else model_name(model)
        with kept_ready(name, options) as ready:
            yield ready
