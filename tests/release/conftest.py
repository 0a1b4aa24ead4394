import pytest


@pytest.fixture(scope="module", autouse=True)
def empty_plots():
    """Every run ends in a report, whose plots are slow to draw and are not pinned."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("matplotlib.figure.Figure.draw", lambda *_: None)
        yield
