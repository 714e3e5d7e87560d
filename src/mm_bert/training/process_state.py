"""Gives a training run the process's shared state on loan."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from accelerate.state import AcceleratorState, GradientState, PartialState


@contextmanager
def own_process_state() -> Iterator[None]:
    """Afterwards, the caller's `Accelerator` and torch's random numbers are as they were."""
    # Accelerate keeps one device and precision for the whole process, and has no public way to set them aside.
    states = [owner._shared_state for owner in (PartialState, AcceleratorState, GradientState)]
    saved = [dict(state) for state in states]
    for state in states:
        state.clear()
    gpus = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else ()
    try:
        with torch.random.fork_rng(gpus):
            yield
    finally:
        for state, content in zip(states, saved, strict=True):
            state.clear()
            state.update(content)
