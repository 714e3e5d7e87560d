"""MFN: attention over the changes in each modality's LSTM memory writes to a shared, gated memory.

Zadeh et al., "Memory Fusion Network for Multi-view Sequential Learning", AAAI 2018.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch._higher_order_ops import scan

from ..baseline import Baseline, relu_layers
from ..layers import Fused, Stream
from ..sequences import last_row
from .configuration import MFNConfig


def linear_recurrence(kept: Tensor, added: Tensor) -> Tensor:
    """x_t = kept_t x_(t-1) + added_t, from zero, for (B, L, d)."""

    def step(state: Tensor, inputs: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        state = inputs[0] * state + inputs[1]
        return state, state.clone()

    state, steps = torch.zeros_like(added[:, 0]), (kept.transpose(0, 1), added.transpose(0, 1))
    if torch.onnx.is_in_onnx_export():  # a loop would fix the number of steps
        return scan(step, state, steps)[1].transpose(0, 1)
    states = []
    for inputs in zip(*steps, strict=True):
        state, _ = step(state, inputs)
        states.append(state)
    return torch.stack(states, dim=1)


class View(nn.Module):
    """One modality's LSTM. It also gives its cell at every step, which torch's keeps to itself."""

    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.lstm: Any = nn.LSTM(width, size, batch_first=True)

    def forward(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        lstm = self.lstm
        states = lstm(rows)[0]
        gates = nn.functional.linear(rows, lstm.weight_ih_l0, lstm.bias_ih_l0)
        gates = gates + nn.functional.linear(_one_step_earlier(states), lstm.weight_hh_l0, lstm.bias_hh_l0)
        input_gate, forget_gate, candidate, _ = gates.chunk(4, dim=-1)
        return states, linear_recurrence(forget_gate.sigmoid(), input_gate.sigmoid() * candidate.tanh())


def _one_step_earlier(states: Tensor) -> Tensor:
    return nn.functional.pad(states, (0, 0, 1, 0))[:, :-1]


class MFNFusion(nn.Module):
    def __init__(self, config: MFNConfig) -> None:
        super().__init__()
        sizes = {"text": config.text_size} | dict.fromkeys(config.feature_dims, config.lstm_size)
        self.views = nn.ModuleDict({name: View(width, sizes[name]) for name, width in config.input_widths.items()})
        cells, memory = sum(sizes.values()), config.fusion_size

        def network(outputs: int) -> nn.Module:
            return nn.Sequential(
                relu_layers(2 * cells, memory, dropout=config.fusion_dropout), nn.Linear(memory, outputs)
            )

        self.attention = network(2 * cells)
        self.proposal, self.retain_gate, self.update_gate = (network(memory) for _ in range(3))
        self.output_width = cells + memory

    def forward(self, states: Tensor, token_mask: Tensor, streams: dict[str, Stream]) -> Fused:
        rows = {"text": states} | {name: stream.rows for name, stream in streams.items()}
        outputs, cells = (
            torch.cat(each, dim=-1) for each in zip(*(self.views[n](x) for n, x in rows.items()), strict=True)
        )
        changes = torch.cat([_one_step_earlier(cells), cells], dim=-1)  # c^[t-1, t]
        attended = changes * self.attention(changes).softmax(dim=-1)
        memory = linear_recurrence(
            self.retain_gate(attended).sigmoid(), self.update_gate(attended).sigmoid() * self.proposal(attended).tanh()
        )
        return Fused(pooled=last_row(torch.cat([outputs, memory], dim=-1), token_mask))


class MFNForSequenceClassification(Baseline):
    config_class = MFNConfig
    fusion_class = MFNFusion
