"""Replays the forward and backward passes as CUDA graphs, since at these sizes a GPU mostly waits for launches."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from accelerate import Accelerator
from torch import Tensor, nn

from ..libraries.carried_code import is_built_in
from ..libraries.pretrained import token_limit
from ..models.configuration import MMBertConfig
from ..models.encoder.layouts import LARGEST_RECTANGLE
from ..models.encoder.packed import PACKED_MODEL_TYPES
from ..models.modeling import MMBertForSequenceClassification
from .arguments import TrainingArguments

Batch = dict[str, Tensor]

MOST_ROWS = 2**17  # of one modality in a batch
MOST_GRAPHS = 96


def can_use_graphs(
    model: MMBertForSequenceClassification, arguments: TrainingArguments, accelerator: Accelerator
) -> bool:
    """A graph holds neither an exchange between processes nor a wait for the GPU, which other code may have."""
    is_known = (
        is_built_in(type(model))
        and model.fits_cuda_graph
        and model.config.text_config.model_type in PACKED_MODEL_TYPES
    )
    is_plain = accelerator.num_processes == 1 and accelerator.scaler is None and not arguments.activation_checkpointing
    return arguments.cuda_graphs and accelerator.device.type == "cuda" and is_known and is_plain


def with_round_lengths(batch: Batch, config: MMBertConfig) -> Batch:
    """Pad further, so that a few shapes serve every batch. Tokens cost the most, so their steps are the finest."""
    tokens = min(-(-batch["input_ids"].shape[1] // 16) * 16, token_limit(config.text_config))
    padded = {}
    for key, tensor in batch.items():
        if tensor.ndim > 1 and key != "labels":
            has_frames = key.startswith(tuple(config.feature_dims)) and not config.word_aligned
            length = 1 << (tensor.shape[1] - 1).bit_length() if has_frames else tokens
            filler = config.text_config.pad_token_id if key == "input_ids" else 0
            tensor = nn.functional.pad(
                tensor, (0, 0) * (tensor.ndim - 2) + (0, length - tensor.shape[1]), value=filler
            )
        padded[key] = tensor
    return padded


class Graph(NamedTuple):
    kernels: torch.cuda.CUDAGraph
    inputs: Batch
    loss: Tensor


class GraphedPasses:
    """Stands in for `passes`, which adds to the gradients and returns the loss. They must stay in place."""

    def __init__(self, passes: Callable[[Batch, list[int]], Tensor]) -> None:
        self.passes = passes
        self.graphs: dict[tuple[torch.Size, ...], Graph | None] = {}
        self.stream = torch.cuda.Stream()
        self.pool = torch.cuda.graph_pool_handle()  # one graph runs at a time, so they share their memory

    def __call__(self, batch: Batch, lengths: list[int]) -> Tensor:
        shapes = tuple(tensor.shape for tensor in batch.values())
        if graph := self.graphs.get(shapes):
            for key, tensor in batch.items():
                graph.inputs[key].copy_(tensor)
            graph.kernels.replay()
            return graph.loss
        rows = max(shape[:2].numel() for shape in shapes)
        is_large = batch["input_ids"].numel() > LARGEST_RECTANGLE or rows > MOST_ROWS
        if is_large or shapes in self.graphs or len(self.graphs) == MOST_GRAPHS:
            return self.passes(batch, lengths)

        # A shape's first batch runs as usual, which is the warm-up that capture needs. Capture itself runs nothing.
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            loss = self.passes(batch, lengths)
            # A graph keeps its memory for good, so half of the card is left for the batches that have none.
            has_room = torch.cuda.memory_reserved() < torch.cuda.get_device_properties().total_memory / 2
            torch.cuda.empty_cache()  # what this stream has cached is of no use to a graph, or to other streams
            self.graphs[shapes] = self._capture(batch, lengths) if has_room else None
        torch.cuda.current_stream().wait_stream(self.stream)
        return loss

    def _capture(self, batch: Batch, lengths: list[int]) -> Graph:
        kernels = torch.cuda.CUDAGraph()
        kernels.capture_begin(self.pool)
        try:
            return Graph(kernels, batch, self.passes(batch, lengths))
        finally:
            kernels.capture_end()
