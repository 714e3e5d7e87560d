"""Runs batches side by side on a CPU, where cores that share one batch lose time waiting for each other."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

Batch = TypeVar("Batch")
Result = TypeVar("Result")

MOST_WORKERS = 8  # each holds a batch's activations


def side_by_side(
    function: Callable[[Batch], Result], batches: Sequence[Batch], device: torch.device
) -> Generator[Result, None, None]:
    """`map`, on workers among which torch's threads are divided."""
    threads = torch.get_num_threads()
    most = min(MOST_WORKERS, len(batches) // 2) if device.type == "cpu" else 1
    workers = max((count for count in range(1, most + 1) if threads % count == 0), default=1)
    if workers == 1:
        yield from map(function, batches)
        return
    pool = ThreadPoolExecutor(workers, initializer=_use_threads, initargs=(threads // workers,))
    try:
        yield from pool.map(function, batches)
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)  # a worker's count also becomes that of every later thread


def _use_threads(count: int) -> None:
    torch.get_num_threads()  # a thread's first call sets its count, so it must come before ours
    torch.set_num_threads(count)
