"""Shares work among threads: batches side by side on a CPU, turns on Apple's GPU, and stopping unwanted work."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from threading import Barrier, Event, Lock, RLock
from typing import Any

import torch

MOST_WORKERS = 8  # each holds a batch's activations
BATCHES_AHEAD = 16  # for each worker; enough that one slow batch leaves no other worker idle
STARTING_WORKERS = Lock()
DEVICE_LOCKS = {"mps": RLock()}  # two threads that use Apple's GPU at once can kill the process
# A server sets this event when the caller of the current work has left.
ABANDONED: ContextVar[Event | None] = ContextVar("abandoned", default=None)


def turn_on(device: torch.device) -> AbstractContextManager[Any]:
    """Keeps other threads off a device that only one thread may use at a time."""
    return DEVICE_LOCKS.get(device.type, nullcontext())


def stop_if_abandoned() -> None:
    """Long work calls this between its steps."""
    if (abandoned := ABANDONED.get()) and abandoned.is_set():
        raise CancelledError


def map_on_threads[Batch, Result](
    function: Callable[[Batch], Result], batches: Sequence[Batch], device: torch.device, takes_turns: bool = True
) -> Generator[Result]:
    """`map`, on workers among which torch's threads are divided. Cores that share one batch wait for each other.

    Each batch is one turn on the device. A long `function` that takes its own turns needs `takes_turns=False`.
    """
    abandoned = ABANDONED.get()

    def work(batch: Batch) -> Result:
        with ABANDONED.set(abandoned), turn_on(device) if takes_turns else nullcontext():
            stop_if_abandoned()
            return function(batch)

    workers = worker_count(device, len(batches) // 2)
    if workers == 1:
        yield from map(work, batches)
        return
    pool = ThreadPoolExecutor(workers)
    try:
        start_workers(pool, workers)
        yield from pool.map(work, batches, buffersize=BATCHES_AHEAD * workers)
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
