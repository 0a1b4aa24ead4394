import gc
import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import huggingface_hub.constants
import pytest
from hypothesis import settings
from rendering import rendering

pytest_plugins = ["sources"]
SHARED = Path(__file__).resolve().parents[2] / "shared"
DOWNLOADS = {"tiny_vlm"}

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """What a bare machine lacks is left to CI, so that the quick tests skip nothing."""
    for item in items:
        is_marked = item.get_closest_marker("external") or item.get_closest_marker("needs")
        is_further_case = any(
            item.callspec.params[name] != value
            for marker in item.iter_markers("slow_unless")
            for name, value in marker.kwargs.items()
        )
        if is_marked or is_further_case or DOWNLOADS.intersection(item.fixturenames):
            item.add_marker("slow")


def pytest_runtest_setup(item):
    if item.get_closest_marker("external") and not SHARED.is_dir():
        pytest.skip("../shared is absent")
    for marker in item.iter_markers("needs"):
        for name in marker.args:
            if not (shutil.which(name) or find_spec(name)):
                pytest.skip(f"{name} is not installed")


@pytest.fixture(scope="session")
def shared():
    return SHARED


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["CUTLINE_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session", autouse=True)
def no_rendering():
    with rendering(False):
        yield


@pytest.fixture(autouse=True)
def rendering_if_marked(request):
    with rendering(bool(request.node.get_closest_marker("renders"))):
        yield


@pytest.fixture(scope="session", autouse=True)
def no_hub_for_quick_tests(request, tmp_path_factory):
    """So a quick test that needs a download fails on every machine."""
    if request.config.getoption("markexpr") == "not slow":
        empty = str(tmp_path_factory.mktemp("hub"))
        os.environ.update(HF_HUB_CACHE=empty, HF_HUB_OFFLINE="1")
        vars(huggingface_hub.constants).update(HF_HUB_CACHE=empty, HF_HUB_OFFLINE=True)


@pytest.fixture(scope="module", autouse=True)
def frozen_heap():
    """Training collects garbage after each fit, which would walk all of torch every time."""
    gc.freeze()


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    from tiny import Tiny

    return Tiny(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    from tiny_mixture import TinyMixture

    return TinyMixture(tmp_path_factory.mktemp("small"))


@pytest.fixture
def run_command(capsys):
    """Run the command in process, and give its exit code, output and notices."""
    from cutline.cli.main import main

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return (stopped.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def tiny_vlm(tmp_path_factory):
    """SmolVLM's processor and chat template, around a tiny network with random weights."""
    import torch
    import transformers

    from cutline.core import hub

    real = hub.fetch("HuggingFaceTB/SmolVLM-256M-Instruct", weights=False)
    config = transformers.AutoConfig.from_pretrained(real)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    config.vision_config.update(sizes | {"num_attention_heads": 1})
    config.text_config.update(sizes | {"num_attention_heads": 1, "num_key_value_heads": 1})
    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("vlm")
    transformers.Idefics3ForConditionalGeneration(config).save_pretrained(folder)
    transformers.AutoProcessor.from_pretrained(real).save_pretrained(folder)
    return str(folder)
