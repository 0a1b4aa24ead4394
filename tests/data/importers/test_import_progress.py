import re
import tarfile

import pytest

from cutline.core import progress


@pytest.fixture(autouse=True)
def every_line(monkeypatch):
    monkeypatch.setattr(progress, "SECONDS_TO_FIRST_LINE", 0)
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0)


def shows_time_remaining(label, said):
    shares = [int(n) for n in re.findall(rf"{label}: (?:\d+, )?(\d+)%, 0:\d\d:\d\d left", said)]
    return len(set(shares)) > 1 and shares == sorted(shares)


def test_a_dump_and_its_images(download, nytimes, imported, capsys):
    unread = [{"_id": str(n), "features": "0" * 50_000} for n in range(9)]
    dump = download.dump(("articles", nytimes), ("objects", unread), name="dump.archive")
    with tarfile.open(archive := download.folder.parent / "images.tar", "w") as tar:
        tar.add(download.images, "images")
    imported(dump, images=archive)
    said = capsys.readouterr().err
    assert shows_time_remaining("Importing", said)
    assert shows_time_remaining("Listing images", said)


def test_goodnews_json(download, imported, capsys):
    record = {"article": "Words. " * 9000, "images": {"0": "A caption."}}
    download.json({"5a01_0": "train"}, "img_splits.json")
    imported(download.json({f"5a0{n}": record for n in range(9)}, "captioning_dataset.json"))
    assert shows_time_remaining("Importing", capsys.readouterr().err)


def test_visualnews_json(download, imported, capsys):
    (download.folder / "story.txt").write_text("A story.")
    record = {"caption": "A caption.", "image_path": "images_processed/a1.jpg"}
    record |= {"article_path": "story.txt", "topic": "0" * 50_000}
    imported(download.json([record | {"id": n} for n in range(9)], "data.json"))
    assert shows_time_remaining("Importing", capsys.readouterr().err)
