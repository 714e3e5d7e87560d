"""The two ways in which the encoder holds a batch's tokens: packed, or as the padded rectangle that it was given."""

import numpy as np
import torch
from torch import Tensor

from .grouping import length_groups, real_lengths, stays_whole

LARGEST_RECTANGLE = 4096  # tokens; past this, a GPU is busy without padding, whose activations would fill its memory


def layout_of(mask: Tensor, lengths: list[int] | None) -> Packing | Rectangle:
    if stays_whole(mask) and (not torch.is_grad_enabled() or mask.numel() <= LARGEST_RECTANGLE):
        return Rectangle(mask)
    return Packing(mask, lengths or real_lengths(mask))


class Packing:
    """The indices that move a right-padded batch between three layouts: padded, packed and grouped."""

    def __init__(self, mask: Tensor, clip_lengths: list[int]) -> None:
        def on_device(array: np.ndarray) -> Tensor:
            # Only CUDA has read the array by the time that a non-blocking copy returns.
            return torch.from_numpy(array).to(mask.device, non_blocking=mask.is_cuda)

        groups = length_groups(clip_lengths)
        lengths = np.array(clip_lengths)
        starts = lengths.cumsum() - lengths
        slots, real = [], []
        for group in groups:
            steps = np.arange(lengths[group[0]])
            real.append(steps < lengths[group, None])  # (clips, length)
            slots.append((starts[group, None] + steps * real[-1]).ravel())  # padding repeats the first token
        grouped = np.concatenate(slots)
        real_slots = np.flatnonzero(np.concatenate(real, axis=None))

        self.shape = mask.shape
        self.key_masks = [on_device(is_real[:, None, None, :]) for is_real in real]
        self.padded_rows = on_device(np.flatnonzero(np.arange(mask.shape[1]) < lengths[:, None]))
        self.grouped_rows = on_device(grouped)
        self.ungrouped_rows = on_device(real_slots[grouped[real_slots].argsort()])
        self.first_rows = on_device(starts)
        self.grouped_clips = on_device(np.concatenate(groups))
        self.ungrouped_clips = on_device(np.concatenate(groups).argsort())

    def pack(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self.padded_rows)

    def unpack(self, packed: Tensor) -> Tensor:
        padded = packed.new_zeros(self.shape.numel(), packed.shape[1])
        return padded.index_copy(0, self.padded_rows, packed).unflatten(0, self.shape)

    def first_tokens(self, packed: Tensor) -> Tensor:
        return packed.index_select(0, self.first_rows)

    def split_heads(self, packed: Tensor, heads: int, first_only: bool = False) -> list[Tensor]:
        """(N, H) to a (clips, heads, length, H / heads) tensor for each group; or from (B, H), with length 1."""
        shapes = [(len(mask), 1 if first_only else mask.shape[-1]) for mask in self.key_masks]
        grouped = packed.index_select(0, self.grouped_clips if first_only else self.grouped_rows)
        parts = grouped.split([clips * length for clips, length in shapes])
        return [part.view(*shape, heads, -1).transpose(1, 2) for part, shape in zip(parts, shapes, strict=True)]

    def merge_heads(self, parts: list[Tensor], first_only: bool) -> Tensor:
        grouped = torch.cat([part.transpose(1, 2).flatten(2).flatten(0, 1) for part in parts])
        return grouped.index_select(0, self.ungrouped_clips if first_only else self.ungrouped_rows)


class Rectangle:
    """`Packing`'s methods for states that stay (B, L, H)."""

    def __init__(self, mask: Tensor) -> None:
        self.mask = mask
        # As in `Packing`, a clip with no token keeps its first.
        self.key_masks = [(mask | (torch.arange(mask.shape[1], device=mask.device) == 0))[:, None, None, :]]

    def pack(self, padded: Tensor) -> Tensor:
        return padded

    def unpack(self, states: Tensor) -> Tensor:
        return states * self.mask[..., None]

    def first_tokens(self, states: Tensor) -> Tensor:
        return states[:, :1]

    def split_heads(self, states: Tensor, heads: int, first_only: bool = False) -> list[Tensor]:
        return [states.unflatten(2, (heads, -1)).transpose(1, 2)]

    def merge_heads(self, parts: list[Tensor], first_only: bool) -> Tensor:
        return parts[0].transpose(1, 2).flatten(2)
