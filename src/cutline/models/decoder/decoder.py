"""The decoder: caption tokens and named contexts in, one vector a position out."""

from collections.abc import Mapping

from torch import Tensor, nn

from cutline.encoders.cache import Features
from cutline.models.decoder.lstm import LstmBody
from cutline.models.decoder.state import State
from cutline.models.decoder.tokens import AdaptiveTokens
from cutline.models.decoder.transformer import TransformerBody
from cutline.models.settings import DecoderSettings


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
