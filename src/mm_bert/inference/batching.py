"""Sorts clips into batches of like length, a bounded window at a time."""

from collections.abc import Iterable, Iterator

from ..models.processing import Encoded

TOKENS_PER_BATCH = {"cpu": 1536, "accelerator": 16384}
ROWS_PER_TOKEN = 32  # feature rows that a batch may hold for each token that it may hold
WINDOW_CLIPS = 4096
WINDOW_BYTES = 2**27


def windows(chunks: Iterable[list[Encoded]]) -> Iterator[list[Encoded]]:
    """Join chunks into runs that are long enough to sort well, and short enough to keep memory flat."""
    window: list[Encoded] = []
    size = 0
    for chunk in chunks:
        window += chunk
        size += sum(array.nbytes for inputs in chunk for array in inputs.values())
        if len(window) >= WINDOW_CLIPS or size >= WINDOW_BYTES:
            yield window
            window, size = [], 0
    if window:
        yield window


def batches_by_length(window: list[Encoded], device_type: str) -> Iterator[list[int]]:
    """Indices, in batches whose padded size is within budget. A clip past the budget goes alone."""
    budget = TOKENS_PER_BATCH["cpu" if device_type == "cpu" else "accelerator"]
    costs = [max(len(inputs["input_ids"]), max(map(len, inputs.values())) / ROWS_PER_TOKEN) for inputs in window]
    batch: list[int] = []
    for index in sorted(range(len(window)), key=costs.__getitem__):
        if batch and costs[index] * (len(batch) + 1) > budget:
            yield batch
            batch = []
        batch.append(index)
    yield batch
