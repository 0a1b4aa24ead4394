import pytest

import cutline

GRID = {
    "models": ["Tell(full)"],
    "vision": ["none", "resnet"],
    "conditions": ["original", "incongruent", "cover", "em"],
}


@pytest.fixture(scope="session")
def preset(tiny):
    """Two epochs of three steps, with a save after each step."""
    training = {"batch_size": 16, "epochs": 2}
    return tiny.quick_preset_file(grid=[GRID], training=training, checkpoint_minutes=0)


@pytest.fixture(scope="session")
def unbroken(tiny, preset, tmp_path_factory):
    """One job's run of the whole preset."""
    run = tmp_path_factory.mktemp("unbroken")
    cutline.run_study(tiny.corpus.path, run, preset=preset, device="cpu")
    return run


@pytest.fixture
def study(tiny, preset, tmp_path):
    def run(**options):
        options = {"preset": preset, "device": "cpu"} | options
        return cutline.run_study(tiny.corpus.path, tmp_path, **options)

    return run
