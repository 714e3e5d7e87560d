"""Runs batches side by side on a CPU, where cores that share one batch lose time waiting for each other."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, Lock

import torch

MOST_WORKERS = 8  # each holds a batch's activations
BATCHES_AHEAD = 16  # for each worker; enough that one slow batch leaves no other worker idle
STARTING_WORKERS = Lock()


def map_on_threads[Batch, Result](
    function: Callable[[Batch], Result], batches: Sequence[Batch], device: torch.device
) -> Generator[Result]:
    """`map`, on workers among which torch's threads are divided."""
    workers = worker_count(device, len(batches) // 2)
    if workers == 1:
        yield from map(function, batches)
        return
    pool = ThreadPoolExecutor(workers)
    try:
        start_workers(pool, workers)
        yield from pool.map(function, batches, buffersize=BATCHES_AHEAD * workers)
    finally:
        pool.shutdown(cancel_futures=True)


def worker_count(device: torch.device, most: int = MOST_WORKERS) -> int:
    """The most workers among which torch's threads divide evenly."""
    with STARTING_WORKERS:
        threads = torch.get_num_threads()
    most = min(MOST_WORKERS, most) if device.type == "cpu" else 1
    return max((count for count in range(1, most + 1) if threads % count == 0), default=1)


def start_workers(pool: ThreadPoolExecutor, workers: int) -> None:
    """A thread that sets its count also sets that of every later thread, so the count is put back at once."""
    everyone, threads_each = Barrier(workers), torch.get_num_threads() // workers

    def start(worker: int) -> None:
        torch.get_num_threads()  # a thread's first call sets its count, so it must come before ours
        everyone.wait()
        torch.set_num_threads(threads_each)

    with STARTING_WORKERS, ThreadPoolExecutor(1) as bystander:
        usual = bystander.submit(torch.get_num_threads).result()
        try:
            list(pool.map(start, range(workers)))
        finally:
            everyone.abort()
            bystander.submit(torch.set_num_threads, usual).result()
