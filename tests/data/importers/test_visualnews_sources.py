import shutil
import tarfile

import pytest

from cutline.core.errors import InputError
from cutline.formats.records import Reason


def records(outlet, count, **more):
    return [
        {
            "id": f"{outlet}{n}",
            "caption": "A pier.",
            "image_path": f"./{outlet}/images/{n}.jpg",
            "article_path": f"./{outlet}/story.txt",
        }
        | more
        for n in range(count)
    ]


@pytest.fixture
def herald(download):
    """The one source that is here, with two photos."""
    (images := download.folder / "herald" / "images").mkdir(parents=True)
    (images.parent / "story.txt").write_text("A story.")
    for name in "01":
        shutil.copy(download.images / "a1.jpg", images / f"{name}.jpg")
    return images.parent


@pytest.mark.parametrize("is_packed", [False, True])
def test_one_source_is_found_behind_the_others(download, herald, imported, capsys, is_packed):
    if is_packed:
        with tarfile.open(download.folder / "herald.tar", "w") as tar:
            tar.add(herald, "origin/herald")
        shutil.rmtree(herald)
    listed = records("post", 1100, source="The Post") + records("sun", 4) + records("herald", 3)
    corpus = imported(download.json(listed, "data.json"))
    assert sum(corpus.counts().values()) == 2
    assert corpus.skipped == {Reason.SOURCE_ABSENT: 1104, Reason.IMAGE_MISSING: 1}
    assert any("left out: The Post (1,100), sun (4)." in note for note in corpus.notes)
    assert "will fail" not in capsys.readouterr().err


def test_a_source_that_lacks_most_of_its_photos_still_stops_the_import(download, herald, imported):
    with pytest.raises(InputError, match="image not found: 3"):
        imported(download.json(records("sun", 4) + records("herald", 5), "data.json"))
