import pytest
import tokenizers
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from cutline.core import hub
from cutline.core.errors import InputError
from cutline.metrics.taggers import FALLBACK, _words, join_words, resolve_tagger, windows

TAGS = ["O", "B-PER", "I-PER", "B-LOC"]
PIECES = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "in", ".", "##more"], "O")
PIECES |= {"Mara": "B-PER", "Qu": "I-PER", "##ill": "B-LOC", "Dun": "B-LOC"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A BERT of 16 positions and no layers, which gives each piece its tag from `PIECES`."""
    folder = tmp_path_factory.mktemp("models") / "tiny"
    config = transformers.BertConfig(
        vocab_size=len(PIECES),
        hidden_size=len(TAGS),
        num_hidden_layers=0,
        num_attention_heads=1,
        max_position_embeddings=16,
        id2label=dict(enumerate(TAGS)),
    )
    model, identity = transformers.BertForTokenClassification(config), torch.eye(len(TAGS))
    model.bert.embeddings.word_embeddings.weight.data = identity[
        [*map(TAGS.index, PIECES.values())]
    ]
    model.classifier.weight.data = identity
    vocabulary = {piece: number for number, piece in enumerate(PIECES)}
    tokenizer = transformers.BertTokenizer(vocab=vocabulary, do_lower_case=False)
    for name, part in {"tiny": model, "headless": model.bert}.items():
        part.save_pretrained(folder.with_name(name))
        tokenizer.save_pretrained(folder.with_name(name))
    return folder


def names(tagged):
    return [(entity.text, entity.label) for entity in tagged.entities]


def test_long_texts_are_tagged_to_the_end_in_whole_words(folder):
    sentence = "Mara Quill in Dunmore. "
    tagger = resolve_tagger(str(folder))
    short, invisible, long = tagger.tag([sentence, "\u200b", "\n" + sentence * 40])
    assert names(short) == [("Mara Quill", "PERSON"), ("Dunmore", "LOC")]
    assert names(invisible) == []
    assert names(long) == names(short) * 40
    assert [entity.start for entity in long.entities[::2]] == [1 + 23 * n for n in range(40)]
    assert tagger.signature.startswith("tiny@")


def test_a_model_without_a_trained_head_is_refused(folder):
    with pytest.raises(InputError, match="not trained to tag entities"):
        resolve_tagger(str(folder.with_name("headless"))).tag(["Mara"])


def test_sentencepiece_words_lose_their_space_and_closing_punctuation():
    pieces = {"▁in": "O", "▁Dun": "B-LOC", "more": "O", ",": "O"}
    tokenizer = tokenizers.Tokenizer(
        tokenizers.models.Unigram([(piece, -1.0) for piece in pieces], 0)
    )
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    text = "in Dunmore, in"
    encoding = tokenizer.encode(text)
    words = _words(text, encoding, [pieces[piece] for piece in encoding.tokens])
    assert join_words(words) == [(3, 10, "LOC")]


@given(st.integers(0, 300), st.integers(1, 64))
def test_windows_keep_every_token_once_with_context_on_both_sides(length, size):
    parts = list(windows(length, size))
    assert [token for _, keep in parts for token in keep] == list(range(length))
    for read, keep in parts:
        assert len(read) <= size
        assert read.start <= max(0, keep.start - size // 8)
        assert read.stop >= min(length, keep.stop + size // 8)


@pytest.mark.parametrize(
    "tags",
    [
        "B-PER I-PER B-PER O B-LOC",
        "I-PER I-PER B-PER O I-LOC",
        "B-PER E-PER S-PER O S-LOC",
        "B-PER L-PER U-PER O U-LOC",
        "PER PER B-PER O LOC",
    ],
)
def test_tagging_schemes(tags):
    words = [(number, number + 1, tag) for number, tag in enumerate(tags.split())]
    assert join_words(words) == [(0, 2, "PERSON"), (2, 3, "PERSON"), (4, 5, "LOC")]


@pytest.mark.slow
@pytest.mark.skipif(not hub.local_folder(FALLBACK), reason=f"{FALLBACK} is not downloaded")
def test_the_fallback_agrees_with_the_transformers_pipeline():
    texts = [
        "Angela Merkel met Sundar Pichai of Google in Reykjavik on Friday.",
        "Fans waited outside Wembley Stadium for Zlatan Ibrahimović.",
    ]
    plain = transformers.pipeline("ner", str(hub.fetch(FALLBACK)), aggregation_strategy="first")
    for tagged, expected in zip(resolve_tagger(FALLBACK).tag(texts), plain(texts), strict=True):
        assert len(expected) >= 2
        assert [(e.start, e.end, e.label[:3]) for e in tagged.entities] == [
            (e["start"], e["end"], e["entity_group"][:3]) for e in expected
        ]
    [long] = resolve_tagger(FALLBACK).tag(["It rained all day. " * 150 + texts[0]])
    assert ("Angela Merkel", "PERSON") in names(long)
