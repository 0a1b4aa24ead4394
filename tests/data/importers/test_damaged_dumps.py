import gzip
import random
import re

import pytest

from cutline.core.errors import InputError

TRIALS = 120


def cut(content, at, chance):
    return content[:at]


def flip(content, at, chance):
    return content[:at] + bytes([content[at] ^ 1 << chance.randrange(8)]) + content[at + 1 :]


def overwrite(content, at, chance):
    junk = chance.choice([b"\xff" * 4, bytes(8), chance.randbytes(16)])
    return content[:at] + junk + content[at + len(junk) :]


def drop(content, at, chance):
    return content[:at] + content[at + chance.randrange(1, 200) :]


@pytest.fixture(params=["nytimes", "goodnews"])
def segments(request, nytimes, goodnews):
    if request.param == "nytimes":
        return [("articles", nytimes[:1]), ("objects", [{"_id": "a1"}]), ("articles", nytimes[1:])]
    articles = [{"_id": id, **record} for id, record in goodnews[0].items()]
    splits = [{"_id": id, "split": split} for id, split in goodnews[1].items()]
    return [("splits", splits[:2]), ("articles", articles), ("splits", splits[2:])]


@pytest.mark.slow_unless(when="never compressed")
# Damage done before compression passes gzip's check, and leaves only the dump's own.
@pytest.mark.parametrize("when", ["compressed", "before compression", "never compressed"])
def test_damage_gives_a_clear_error_or_the_same_corpus(
    when, segments, download, imported, tmp_path
):
    dump = download.dump(*segments, name="dump.gz" if when == "compressed" else "dump")
    whole, expected = dump.read_bytes(), imported(dump).fingerprint
    chance, corpora = random.Random(when), 1
    for _ in range(TRIALS):
        damage = chance.choice([cut, flip, overwrite, drop])
        content = damage(whole, chance.randrange(len(whole)), chance)
        dump.write_bytes(gzip.compress(content) if when == "before compression" else content)
        try:
            assert imported(dump).fingerprint == expected
            corpora += 1
        except InputError as error:
            assert str(error).startswith(str(dump))
    assert len(list(tmp_path.glob("out*"))) == corpora < TRIALS / 4


def test_a_cut_between_segments_is_noticed(segments, download, imported):
    dump = download.dump(*segments, name="dump")
    whole = dump.read_bytes()
    for terminator in list(re.finditer(b"\xff{4}", whole))[:4]:
        dump.write_bytes(whole[: terminator.end()])
        with pytest.raises(InputError, match="cut short"):
            imported(dump)


def test_a_changed_letter_fails_the_checksum(segments, download, imported):
    dump = download.dump(*segments, name="dump")
    dump.write_bytes(dump.read_bytes().replace(b"Dawn", b"Dusk"))
    with pytest.raises(InputError, match="articles fails its checksum"):
        imported(dump)
