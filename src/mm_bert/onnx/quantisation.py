"""Int8 for the backbone's linear layers, written as ONNX Runtime's operators."""

import re
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.onnx.ops import symbolic

from ..models.chfn.modeling import CHFNFusion
from ..models.modeling import MMBertPreTrainedModel

LARGEST_WEIGHT = 63  # 7 bits, since a CPU without VNNI adds pairs of products in 16 bits, which 8 would overflow
LOWEST_GELU = -0.17
OUTLIER = 8  # a channel's size, over the median channel's


@torch.no_grad()
def quantise_backbone(model: MMBertPreTrainedModel, samples: Mapping[str, Tensor]) -> None:
    """Replace the layers with ones that can be exported, and no longer run. `samples` is a batch of typical input."""
    linears = {name: layer for name, layer in model.backbone.named_modules() if isinstance(layer, nn.Linear)}
    seen: dict[nn.Module, list[Tensor]] = {layer: [] for layer in linears.values()}
    for layer in seen:
        layer.register_forward_pre_hook(lambda layer, inputs: seen[layer].append(inputs[0].flatten(0, -2)))
    model(**samples)
    if isinstance(model.fusion, CHFNFusion):
        # Padding changes the last bit of a sum over frames, and rounding to int8 would blow that up to 0.05.
        model.fusion.attention_dtype = torch.float64
    has_gelu = getattr(model.config.text_config, "hidden_act", None) == "gelu"
    for name, layer in linears.items():
        if seen[layer]:
            follows_gelu = has_gelu and bool(re.search(r"layer\.\d+\.output\.dense$", name))
            model.backbone.set_submodule(name, Int8Linear(layer, torch.cat(seen.pop(layer)), follows_gelu))


class Int8Linear(nn.Module):
    """A linear layer with a scale for each output and for each token. One for a batch would tie its clips together."""

    def __init__(self, linear: nn.Linear, samples: Tensor, follows_gelu: bool) -> None:
        super().__init__()
        weight = linear.weight
        self.follows_gelu = follows_gelu
        self.damping: Tensor | None
        self.register_buffer("damping", None)
        # BERT has a few huge channels, which would leave the rest few levels. Half their size moves to the weights.
        sizes = nn.functional.normalize(samples, p=torch.inf, dim=1).square().mean(dim=0).sqrt().clamp_min(1e-5)
        if not follows_gelu and sizes.max() > OUTLIER * sizes.median():
            self.damping = sizes.rsqrt()
            weight, samples = weight / self.damping, samples * self.damping
        self.scales = nn.Buffer(weight.abs().amax(dim=1).clamp_min(1e-12) / LARGEST_WEIGHT)
        levels = (weight.T / self.scales).round()
        self.levels = nn.Buffer(levels.to(torch.int8).contiguous())
        # The bias makes up for what rounding the weights does to the average token.
        lost = samples.mean(dim=0) @ (weight.T - levels * self.scales)
        self.bias = nn.Buffer(lost if linear.bias is None else lost + linear.bias)

    def forward(self, states: Tensor) -> Tensor:
        tokens = states.reshape(-1, states.shape[-1])
        if self.damping is not None:
            tokens = tokens * self.damping
        zero = 16 if self.follows_gelu else 128  # the level that stands for 0
        highest = tokens.amax(dim=1) / (255 - zero)
        if self.follows_gelu:
            steps = highest.clamp_min(-LOWEST_GELU / zero)
        else:
            steps = torch.maximum(highest, tokens.amin(dim=1) / -zero).clamp_min(1e-12)
        zero_level = torch.tensor(zero, dtype=torch.uint8)
        inputs = (tokens, steps, zero_level.expand(steps.shape))
        levels = symbolic("QuantizeLinear", inputs, {"axis": 0}, dtype=torch.uint8, shape=tokens.shape)
        products = symbolic(
            "com.microsoft::MatMulIntegerToFloat",
            (levels, self.levels, torch.tensor(1.0), self.scales, zero_level),
            dtype=states.dtype,
            shape=(tokens.shape[0], len(self.scales)),
            version=1,
        )
        return (products * steps[:, None]).view(*states.shape[:-1], len(self.scales)) + self.bias
