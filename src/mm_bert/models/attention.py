"""A transformer block in which one sequence attends over another, or over itself."""

from torch import Tensor, nn

from .encoder.packed import attend
from .layers import Stream


class AttentionBlock(nn.Module):
    """Z' = Attention(LN(Z), LN(S)) + LN(Z), then FeedForward(LN(Z')) + LN(Z'), as MulT writes it."""

    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))
        self.feed_forward = nn.Sequential(nn.Linear(width, 4 * width), nn.ReLU(), nn.Linear(4 * width, width))
        self.dropout = nn.Dropout(dropout)

    def forward(self, states: Tensor, source: Stream) -> Tensor:
        states, others = self.norm(states), self.norm(source.rows)
        has_rows = source.mask.any(dim=1, keepdim=True)
        key_mask = (source.mask | ~has_rows)[:, None, None]  # a softmax over nothing is not finite
        query, key, value = map(self._by_head, (self.query(states), self.key(others), self.value(others)))
        attended = attend(query, key, value, key_mask, dropout=0.0)
        attended = self.out(attended.transpose(1, 2).flatten(2)) * has_rows[..., None]
        states = self.second_norm(states + self.dropout(attended))
        return states + self.dropout(self.feed_forward(states))

    def _by_head(self, rows: Tensor) -> Tensor:
        return rows.unflatten(-1, (self.heads, -1)).transpose(1, 2)
