"""Writes an LSTM as ONNX's own operator. The exporter traces it step by step, and can fix the number of frames."""

import torch
from torch import Tensor, nn
from torch.onnx.ops import symbolic

from ..models.chfn.modeling import FrameEncoder


def use_onnx_lstms(model: nn.Module) -> None:
    """After this the model can be exported, and no longer run."""
    for module in list(model.modules()):
        if isinstance(module, FrameEncoder):
            module.set_submodule("lstm", OnnxLstm(module.lstm))


class OnnxLstm(nn.Module):
    def __init__(self, lstm: nn.LSTM) -> None:
        super().__init__()
        self.size = lstm.hidden_size
        # torch orders the gates input, forget, cell, output; ONNX orders them input, output, forget, cell.
        inputs, states, *biases = (
            w.detach().unflatten(0, (4, -1))[[0, 3, 1, 2]].flatten(0, 1) for w in lstm.parameters()
        )
        self.inputs, self.states, self.biases = (nn.Buffer(w[None]) for w in (inputs, states, torch.cat(biases)))

    def forward(self, rows: Tensor) -> tuple[Tensor, None]:
        inputs, (clips, steps, _) = (rows.transpose(0, 1), self.inputs, self.states, self.biases), rows.shape
        states = symbolic(
            "LSTM", inputs, {"hidden_size": self.size}, dtype=rows.dtype, shape=(steps, 1, clips, self.size)
        )
        return states.squeeze(1).transpose(0, 1), None
