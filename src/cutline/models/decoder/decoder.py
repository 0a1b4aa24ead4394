"""The decoder, and the one decoding loop. Greedy decoding is a beam of one."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn

from cutline.models.decoder.attention import State
from cutline.models.decoder.layers import LstmBody, TransformerBody
from cutline.models.decoder.tokens import AdaptiveTokens
from cutline.models.encoders.base import Features
from cutline.models.settings import DecoderSettings, DecodingSettings

# The decoder: caption tokens and named contexts in, one vector a position out.


class Decoder(nn.Module):
    def __init__(
        self, settings: DecoderSettings, contexts: Mapping[str, int], vocabulary: int, pad: int
    ) -> None:
        """`contexts` gives each context's width, in the order in which they are fused."""
        super().__init__()
        self.tokens = AdaptiveTokens(vocabulary, settings.cutoffs, settings.width, pad)
        self.dropout = nn.Dropout(settings.dropout)
        body = LstmBody if settings.mixer == "lstm" else TransformerBody
        self.body = body(settings, contexts)

    def start(
        self, contexts: Mapping[str, Features], queries: int, branch_weights: Tensor | None = None
    ) -> State:
        """`queries`, about how many will attend to each sample, affects speed alone."""
        return self.body.start(contexts, queries, branch_weights)

    def forward(self, tokens: Tensor, state: State) -> Tensor:
        """The next (batch, time) tokens to (batch, time, width). Advances `state`."""
        hidden = self.body(self.dropout(self.tokens.embed(tokens, state.length)), state)
        state.length += tokens.shape[1]
        return hidden

    def next_log_probs(self, tokens: Tensor, state: State) -> Tensor:
        """(batch,) to (batch, vocabulary)."""
        return self.tokens.log_probs(self(tokens[:, None], state)[:, 0])


# The one decoding loop. Greedy decoding is a beam of one.


def decode(
    next_log_probs: Callable[[Tensor, State], Tensor],
    state: State,
    first_tokens: Tensor,  # (samples,)
    end: int,
    settings: DecodingSettings,
) -> list[list[int]]:
    """Each sample's best continuation, without its end token.

    A finished caption takes one of its sample's beams for good, and a sample with no beams
    left is dropped from the batch.
    """
    beams, device = settings.beams, first_tokens.device
    samples = torch.arange(len(first_tokens), device=device)  # those still being decoded
    if beams > 1:
        state.select(samples.repeat_interleave(beams))
    history = first_tokens.repeat_interleave(beams)[:, None]  # (samples * beams, length)
    scores = torch.full((len(samples), beams), -torch.inf, device=device)
    scores[:, 0] = 0
    beams_left = torch.full_like(samples, beams)
    best: list[tuple[float, list[int]]] = [(-torch.inf, [])] * len(samples)

    for length in range(1, settings.max_tokens + 1):
        log_probs = next_log_probs(history[:, -1], state)  # (samples * beams, vocabulary)
        vocabulary = log_probs.shape[1]
        totals = scores[:, :, None] + log_probs.view(len(samples), beams, vocabulary)
        scores, choices = totals.flatten(1).topk(beams)  # (samples, beams)
        ranks = torch.arange(beams, device=device)
        scores = scores.masked_fill(ranks >= beams_left[:, None], -torch.inf)
        parents = choices // vocabulary + torch.arange(len(samples), device=device)[:, None] * beams
        tokens = choices % vocabulary
        history = torch.cat([history[parents], tokens[:, :, None]], dim=2)

        is_finished = ((tokens == end) | (length == settings.max_tokens)) & scores.isfinite()
        for row, beam in is_finished.nonzero().tolist():
            sample = int(samples[row])
            rank = scores[row, beam].item() / length**settings.length_penalty
            if rank > best[sample][0]:
                best[sample] = (rank, [t for t in history[row, beam, 1:].tolist() if t != end])
        scores = scores.masked_fill(is_finished, -torch.inf)
        beams_left = beams_left - is_finished.sum(dim=1)

        goes_on = scores.isfinite().any(dim=1)
        if not goes_on.any():
            break
        all_go_on = bool(goes_on.all())
        if beams > 1 or not all_go_on:
            state.select(parents[goes_on].flatten(), same_samples=all_go_on)
        samples, scores, beams_left = samples[goes_on], scores[goes_on], beams_left[goes_on]
        history = history[goes_on].flatten(0, 1)
    return [tokens for _, tokens in best]
