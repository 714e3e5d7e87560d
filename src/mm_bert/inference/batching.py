"""Sorts clips into batches of like length, a bounded window at a time."""

from collections.abc import Iterable, Iterator

from ..processing.padding import Encoded

ROWS_PER_TOKEN = 32  # feature rows that a batch may hold for each token that it may hold
WINDOW_CLIPS = 2048
WINDOW_BYTES = 2**26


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


def token_budget(device_type: str, width: int) -> int:
    """A CPU is fastest when a batch stays in its cache, as long as the products outweigh Python's time."""
    return min(max(256, 320 * 768**2 // width**2), 4096) if device_type == "cpu" else 16384


def cost_of(inputs: Encoded) -> float:
    """In tokens."""
    return max(len(inputs["input_ids"]), max(map(len, inputs.values())) / ROWS_PER_TOKEN)


def batches_by_length(window: list[Encoded], budget: int) -> Iterator[list[int]]:
    """Indices, in batches whose padded size is within budget. A clip past the budget goes alone."""
    costs = list(map(cost_of, window))
    batch: list[int] = []
    for index in sorted(range(len(window)), key=lambda index: (costs[index], len(window[index]["input_ids"]))):
        if batch and costs[index] * (len(batch) + 1) > budget:
            yield batch
            batch = []
        batch.append(index)
    yield batch
