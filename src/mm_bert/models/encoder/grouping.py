"""Splits a batch into groups of like length, for the operations that need a rectangle."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

ALWAYS_TOGETHER = 12  # padding up to this length costs less than a further call


def length_groups(lengths: Sequence[int]) -> list[list[int]]:
    """Indices, longest first, in groups whose members are more than half as long as their longest."""
    groups: list[list[int]] = []
    longest = 0
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        if not groups or (longest > ALWAYS_TOGETHER and 2 * lengths[index] <= longest):
            groups.append([])
            longest = lengths[index]
        groups[-1].append(index)
    return groups


def real_lengths(mask: Tensor) -> list[int]:
    """The length of each row of a (B, T) mask up to its last true entry, and at least 1."""
    steps = torch.arange(1, mask.shape[1] + 1, device=mask.device)
    return (mask * steps).amax(dim=1).clamp_min(1).tolist()


def stays_whole(mask: Tensor) -> bool:
    """Whether to run a batch as one padded rectangle, without looking at its lengths.

    An exported graph cannot depend on them. A GPU computes the padding sooner than it can report them to the host.
    """
    return torch.onnx.is_in_onnx_export() or mask.device.type != "cpu"


def run_in_groups(function: Callable[[Tensor | slice, int | None], Tensor], mask: Tensor) -> Tensor:
    """Call `function(rows, length)`, which gives (rows, length, d), on each group. Returns (B, T, d)."""
    if stays_whole(mask):
        return function(slice(None), None)
    lengths = real_lengths(mask)
    order, outputs = [], []
    for group in length_groups(lengths):
        rows, length = torch.tensor(group, device=mask.device), lengths[group[0]]
        order.append(rows)
        outputs.append(nn.functional.pad(function(rows, length), (0, 0, 0, mask.shape[1] - length)))
    return torch.cat(outputs).index_select(0, torch.cat(order).argsort())
