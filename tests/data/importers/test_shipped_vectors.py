import numpy as np
import pytest

FACES = np.random.default_rng(0).normal(size=(3, 512))
OBJECTS = np.random.default_rng(1).uniform(size=(2, 2048))


def assert_kept(corpus, id, kind, expected):
    np.testing.assert_allclose(corpus.vectors(id, kind), expected, rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize("step", [1, -1], ids=["objects-last", "objects-first"])
def test_nytimes(download, nytimes, imported, step):
    plain = imported(download.dump(("articles", nytimes)))
    assert (plain.vector_kinds, plain.vectors("library_0", "faces")) == ((), None)
    assert not (plain.path / "vectors").exists()

    nytimes[0]["parsed_section"][5]["facenet_details"] = {"embeddings": FACES.tolist()}
    listed = {"unused": [[1.0]], "b1": OBJECTS.tolist(), "a1": []}
    objects = [{"_id": id, "object_features": vectors} for id, vectors in listed.items()]
    corpus = imported(download.dump(*[("articles", nytimes), ("objects", objects)][::step]))
    assert_kept(corpus, "library_5", "faces", FACES)
    assert_kept(corpus, "ferry_1", "objects", OBJECTS)
    for id, kind in [("library_0", "faces"), ("library_0", "objects"), ("library_5", "objects")]:
        assert len(corpus.vectors(id, kind)) == 0
    assert corpus.fingerprint == plain.fingerprint

    objects[1]["object_features"] = OBJECTS[::-1].tolist()
    changed = imported(download.dump(*[("articles", nytimes), ("objects", objects)][::step]))
    assert changed.vectors_fingerprint != corpus.vectors_fingerprint


def test_goodnews_with_damaged_vectors(download, goodnews, imported):
    records, splits = goodnews
    listed = [{"_id": id, "split": split} for id, split in splits.items()]
    listed[1]["facenet_details"] = {"embeddings": FACES.tolist()}
    vectors = {"5a02_1": OBJECTS.tolist(), "5a01_0": [[1], [1, 2]], "5a01_2": [[1e9]]}
    dump = download.dump(
        ("articles", [record | {"_id": id} for id, record in records.items()]),
        ("objects", [{"_id": id, "object_features": rows} for id, rows in vectors.items()]),
        ("splits", listed),
        database="goodnews",
    )
    corpus = imported(dump)
    assert_kept(corpus, "5a01_2", "faces", FACES)
    assert_kept(corpus, "5a02_1", "objects", OBJECTS)
    assert len(corpus.vectors("5a01_0", "objects")) == 0
    assert "Photos whose vectors of objects are damaged, and so have none: 2." in corpus.notes
