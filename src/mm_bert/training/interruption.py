"""Lets Ctrl-C or SIGTERM wait for the end of the step, so that a checkpoint can be saved."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch


class TrainingInterrupted(KeyboardInterrupt):
    """Raised once the checkpoint is saved."""

    def __init__(self, step: int, way_on: str = "Add --resume") -> None:
        super().__init__(f"Stopped after step {step}. {way_on} to go on from there.")
        self.step = step


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """Gives an event that the signals set. A second Ctrl-C stops at once."""
    requested = threading.Event()

    def request(number: int, frame: Any) -> None:
        # A launcher passes Ctrl-C on to workers that have had it already.
        if requested.is_set() and number == signal.SIGINT and not torch.distributed.is_initialized():
            raise KeyboardInterrupt
        requested.set()

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    previous = {number: signal.signal(number, request) for number in numbers}
    try:
        yield requested
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
