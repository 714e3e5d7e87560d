"""What the baselines share. Each reads the backbone's last states, and gives the head features of its own."""

from itertools import pairwise

from torch import nn

from .configuration import MMBertConfig
from .fields import BaselineFields
from .modeling import MMBertForSequenceClassification


class BaselineConfig(BaselineFields, MMBertConfig):
    @property
    def input_widths(self) -> dict[str, int]:
        return {"text": self.text_config.hidden_size, **self.feature_dims}


class Baseline(MMBertForSequenceClassification):
    fuses_embeddings = False

    def _init_weights(self, module: nn.Module) -> None:
        """As in the papers' code. Transformers' N(0, 0.02) would let little through a stack of narrow layers."""
        if self.fusion is not None and hasattr(module, "reset_parameters"):
            module.reset_parameters()  # type: ignore[operator]
        else:
            super()._init_weights(module)


def relu_layers(*widths: int, dropout: float = 0.0) -> nn.Sequential:
    """Dropout, then a linear layer with ReLU from each width to the next."""
    layers: list[nn.Module] = [nn.Dropout(dropout)]
    for inputs, outputs in pairwise(widths):
        layers += [nn.Linear(inputs, outputs), nn.ReLU()]
    return nn.Sequential(*layers)
