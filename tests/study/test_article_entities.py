from dataclasses import replace

from cutline.conditions.selectors import entities_in, whole_article
from cutline.metrics.entities import matches
from cutline.metrics.taggers import resolve_tagger
from cutline.study.evidence import found_in_articles

TAGGER = resolve_tagger("newsroom")


def test_it_matches_what_tagging_the_whole_article_does(tiny):
    samples = list(tiny.corpus.samples("train"))
    wanted = [tagged.entities for tagged in TAGGER.tag([sample.caption for sample in samples])]
    plain = entities_in(list(map(whole_article, samples)), TAGGER)
    quick = found_in_articles(samples, wanted, TAGGER)
    expected = [matches(*pair, "text") for pair in zip(wanted, plain, strict=True)]
    assert [matches(*pair, "text") for pair in zip(wanted, quick, strict=True)] == expected
    assert {found for row in expected for found in row} == {True, False}
    assert all(set(some) <= set(every) for some, every in zip(quick, plain, strict=True))


def test_it_tags_only_until_the_name_is_found(tiny, monkeypatch):
    paragraphs = ["Morenos.", *(f"Moreno spoke {n} times." for n in range(99)), "Nobody did."]
    sample = replace(next(tiny.corpus.samples("train")), headline="", paragraphs=paragraphs)
    wanted, seen, find = [TAGGER.tag(["Moreno"])[0].entities], [], TAGGER._find
    monkeypatch.setattr(TAGGER, "_find", lambda *call: seen.extend(call[0]) or find(*call))
    [[mention]] = found_in_articles([sample], wanted, TAGGER)
    assert (mention.text, len(seen)) == ("Moreno", 3)
