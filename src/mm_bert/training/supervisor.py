"""Keeps what a model may see of each training clip: extra labels, a fusion's own state, and held-out experts."""

from collections.abc import Sequence

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor

from ..data.access import Clips, column_of
from ..experts.fitting import HeldOutExperts
from ..models.layers import Supervision
from ..models.modeling import MMBertForSequenceClassification


class Supervisor:
    def __init__(
        self,
        model: MMBertForSequenceClassification,
        clips: Clips,
        labels: Tensor,
        extra_labels: Sequence[str],
        experts: HeldOutExperts | None,
        accelerator: Accelerator,
    ) -> None:
        self.accelerator, device = accelerator, accelerator.device
        self.experts = experts and experts.to(device)
        self.extra_labels = {
            name: torch.tensor(np.array(column_of(clips, name), np.float32), device=device) for name in extra_labels
        }
        state = model.fusion.new_clip_state(labels) if hasattr(model.fusion, "new_clip_state") else {}
        self.clip_state: dict[str, Tensor] = {name: rows.to(device, copy=True) for name, rows in state.items()}

    def __call__(self, labels: Tensor, indices: Tensor) -> Supervision:
        extra_labels = {name: values[indices] for name, values in self.extra_labels.items()}
        return Supervision(labels, indices, extra_labels, self.clip_state, self.experts and self.experts.of(indices))

    def share(self, step_clips: list[int]) -> None:
        """Give every process the rows that the others changed in this step."""
        own = slice(self.accelerator.process_index, None, self.accelerator.num_processes)
        for state in self.clip_state.values():
            rows = torch.zeros_like(state[step_clips])
            rows[own] = state[step_clips[own]]
            state[step_clips] = self.accelerator.reduce(rows, "sum")
