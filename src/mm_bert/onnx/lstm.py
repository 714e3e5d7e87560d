"""Writes an LSTM as ONNX's own operator. The exporter traces it step by step, and can fix the number of frames."""

import torch
from torch import Tensor, nn
from torch.onnx.ops import symbolic


def use_onnx_lstms(model: nn.Module) -> None:
    """After this the model can be exported, and no longer run."""
    for module in list(model.modules()):
        for name, child in list(module.named_children()):
            if isinstance(child, nn.LSTM) and _is_plain(child):
                module.set_submodule(name, OnnxLstm(child))


def _is_plain(lstm: nn.LSTM) -> bool:
    return lstm.batch_first and lstm.bias and lstm.num_layers == 1 and not lstm.bidirectional and not lstm.proj_size


class OnnxLstm(nn.Module):
    def __init__(self, lstm: nn.LSTM) -> None:
        super().__init__()
        self.size = lstm.hidden_size
        for name, weight in lstm.named_parameters():  # MFN reads them
            self.register_parameter(name, weight)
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
