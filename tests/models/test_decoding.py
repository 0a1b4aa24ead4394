"""The batched, cached loop against searches written the plain way."""

from itertools import product

import pytest
import torch

from cutline.models.decoder.decoder import Decoder, decode
from cutline.models.encoders.base import Features
from cutline.models.settings import DecoderSettings, DecodingSettings

START, END, VOCABULARY, SAMPLES = 0, 2, 5, 8


@pytest.fixture(params=["convolution", "attention", "lstm"])
def problem(request):
    torch.manual_seed(3)
    settings = DecoderSettings(
        mixer=request.param, width=8, heads=2, feed_forward=8, lstm_width=8, kernels=(2, 3)
    )
    decoder = Decoder(settings, {"article": 6}, VOCABULARY, pad=1).eval().requires_grad_(False)
    articles = torch.randn(SAMPLES, 3, 6) * 3

    def uncached(sample, prefix):
        state = decoder.start({"article": Features(articles[sample, None])}, 100)
        return decoder.tokens.log_probs(decoder(torch.tensor([[START, *prefix]]), state))[0]

    def search(**settings):
        state = decoder.start({"article": Features(articles)}, 1)
        first = torch.full((SAMPLES,), START)
        return decode(decoder.next_log_probs, state, first, END, DecodingSettings(**settings))

    return uncached, search


def plain_beam_search(uncached, sample, beams, max_tokens, length_penalty):
    alive, finished = [(0.0, ())], []
    for length in range(1, max_tokens + 1):
        longer = [
            (score + log_prob, (*prefix, token))
            for score, prefix in alive
            for token, log_prob in enumerate(uncached(sample, prefix)[-1].tolist())
        ]
        alive = []
        for score, tokens in sorted(longer, reverse=True)[: beams - len(finished)]:
            if tokens[-1] == END or length == max_tokens:
                finished.append((score / length**length_penalty, tokens))
            else:
                alive.append((score, tokens))
    return [token for token in max(finished)[1] if token != END]


def test_one_beam_is_greedy(problem):
    uncached, search = problem
    expected = []
    for sample in range(SAMPLES):
        tokens = []
        while len(tokens) < 9 and (token := int(uncached(sample, tokens)[-1].argmax())) != END:
            tokens.append(token)
        expected.append(tokens)
    assert search(max_tokens=9) == expected


@pytest.mark.parametrize(("beams", "length_penalty"), [(2, 1), (3, 0), (7, 1)])
def test_beams_match_a_plain_search(problem, beams, length_penalty):
    uncached, search = problem
    expected = [plain_beam_search(uncached, s, beams, 6, length_penalty) for s in range(SAMPLES)]
    assert search(beams=beams, max_tokens=6, length_penalty=length_penalty) == expected


def test_enough_beams_find_the_likeliest_caption(problem):
    uncached, search = problem
    words = [token for token in range(VOCABULARY) if token != END]
    captions = [(*body, END) for n in range(3) for body in product(words, repeat=n)]
    captions += product(words, repeat=3)

    def mean_log_prob(sample, caption):
        return uncached(sample, caption[:-1])[range(len(caption)), caption].mean()

    found = search(beams=VOCABULARY**3, max_tokens=3)
    for sample in range(3):
        best = max(captions, key=lambda caption: mean_log_prob(sample, caption))
        assert found[sample] == [token for token in best if token != END]
