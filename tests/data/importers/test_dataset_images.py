import io
import shutil
import tarfile

import pytest

from cutline.core.errors import InputError
from cutline.data.importers import dataset_images


def pack(download, name, under="./data/nytimes/images_processed"):
    with tarfile.open(download.folder / name, "w:gz" if name.endswith("gz") else "w") as tar:
        for file in sorted(download.images.iterdir(), reverse=True):
            tar.add(file, f"{under}/{file.name}")
    shutil.rmtree(download.images)
    return download.folder / name


@pytest.fixture
def dump(download, nytimes):
    return download.dump(("articles", nytimes))


@pytest.mark.parametrize("name", ["images_processed.tar.gz", "images.tar"])
def test_an_archive_gives_the_corpus_of_its_folder(name, download, dump, imported, tmp_path):
    expected = imported(dump)
    archive = pack(download, name)
    beside = imported(download.folder)
    given = imported(dump, images=archive.rename(tmp_path / "photos.bin"))
    assert beside.fingerprint == given.fingerprint == expected.fingerprint
    assert {p.name for p in beside.path.iterdir()} == {p.name for p in expected.path.iterdir()}


def test_no_member_is_extracted_or_followed(download, dump, imported, tmp_path):
    outside = (download.images / "b1.jpg").rename(tmp_path / "outside.jpg")
    with tarfile.open(pack(download, "images.tar", under="."), "a") as tar:
        link = tarfile.TarInfo("b1.jpg")
        link.type, link.linkname = tarfile.SYMTYPE, str(outside)
        tar.addfile(link)
        tar.addfile(tarfile.TarInfo("../escaped.jpg"), io.BytesIO())
    assert imported(dump).skipped == {"image not found": 1}
    assert not list(tmp_path.rglob("escaped.jpg"))


@pytest.mark.parametrize("name", ["images.tar.gz", "images.tar"])
@pytest.mark.parametrize("damage", ["cut", "zeros lost", "not an archive"])
def test_a_damaged_archive_is_named(name, damage, download, dump, imported):
    archive = pack(download, name)
    whole = archive.read_bytes()
    lengths = {"cut": len(whole) // 2, "zeros lost": len(whole.rstrip(b"\0")) - 1}
    archive.write_bytes(whole[: lengths[damage]] if damage in lengths else b"<html>")
    with pytest.raises(InputError, match=f"{name}: not a whole tar archive"):
        imported(dump)


def test_the_other_datasets_archive_is_not_decompressed(download, dump, imported, monkeypatch):
    shutil.rmtree(download.images)
    with tarfile.open(download.folder / "images.tar.gz", "w:gz") as tar:
        for number in range(1100):
            tar.addfile(tarfile.TarInfo(f"images/5a{number}_0.jpg"), io.BytesIO())
    monkeypatch.delattr(dataset_images, "_open_archive")
    with pytest.raises(InputError, match=r"images\.tar\.gz, which holds 'images/5a0_0\.jpg'"):
        imported(dump)


def test_a_linked_folder_needs_to_be_allowed(download, dump, imported, tmp_path):
    download.images.symlink_to(download.images.rename(tmp_path / "big disk"))
    with pytest.raises(InputError, match=r"leads to .*big disk"):
        imported(dump)
    assert not imported(dump, images=download.images).skipped


def test_visualnews_articles_may_lie_in_the_archive(download, imported):
    (download.images / "7.txt").write_text("One.")
    pack(download, "origin.tar", under="origin/bbc")
    row = {"id": 7, "caption": "A.", "image_path": "./bbc/a1.jpg", "article_path": "./bbc/7.txt"}
    assert imported(download.json([row], "data.json")).sample("7").paragraphs == ("One.",)
