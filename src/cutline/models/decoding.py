"""The one decoding loop. Greedy decoding is a beam of one."""

from collections.abc import Callable

import torch
from torch import Tensor

from cutline.models.decoder.state import State
from cutline.models.settings import DecodingSettings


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
