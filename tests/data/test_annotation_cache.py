import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from cutline.core.errors import CutlineError
from cutline.data.annotation_cache import AnnotationCache


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CUTLINE_CACHE", str(tmp_path))


def get(keys, signature="one", **options):
    """The values, and the keys that had to be computed."""
    computed = []

    def compute(batch):
        computed.extend(batch)
        if "stop" in batch:
            raise KeyboardInterrupt
        return [[key.upper()] for key in batch]

    cache = AnnotationCache("test", signature)
    return cache.get(list(keys), compute, batch_size=2, **options), "".join(computed)


def test_each_key_is_computed_once_for_each_signature():
    assert get("abab") == ([["A"], ["B"], ["A"], ["B"]], "ab")
    assert get("cb") == ([["C"], ["B"]], "c")
    assert get("cb", signature="two")[1] == "cb"


def test_finished_batches_survive_an_interruption():
    with pytest.raises(KeyboardInterrupt):
        get(["a", "b", "c", "stop"])
    assert get("abc")[1] == "c"


def test_progress_needs_a_label_and_work_to_do(capsys):
    get("a")
    get("a", label="Tagging")
    assert capsys.readouterr() == ("", "")
    get("abc", label="Tagging")
    assert "Tagging: 2 done" in capsys.readouterr().err


def test_threads_and_processes_share_one_file():
    code = (
        "from cutline.data.annotation_cache import AnnotationCache as Cache\n"
        "keys = [str(n) for n in range(300, 1200)]\n"
        "Cache('test', 'one').get(keys, lambda batch: [[key] for key in batch], batch_size=30)"
    )
    processes = [subprocess.Popen([sys.executable, "-c", code]) for _ in range(2)]
    cache, keys = AnnotationCache("test", "one"), [str(n) for n in range(1200)]

    def fill(_):
        return cache.get(keys[:600], lambda batch: [[key] for key in batch], batch_size=30)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(fill, range(4))) == [[[key] for key in keys[:600]]] * 4
    assert [process.wait() for process in processes] == [0, 0]
    assert get(keys) == ([[key] for key in keys], "")


def test_a_damaged_file_is_named_with_the_remedy():
    get("a")
    AnnotationCache("test", "one").path.write_bytes(b"not a database" * 100)
    with pytest.raises(CutlineError, match=r"\.sqlite: .*Delete the file"):
        get("a")
