"""Puts a model in evaluation mode for as long as any thread scores with it."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

from torch import nn

_lock = Lock()
_users: Counter[nn.Module] = Counter()
_modes_before: dict[nn.Module, dict[nn.Module, bool]] = {}


@contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    """Leaves each module in the mode that it had, as when a frozen backbone is kept in `eval()`."""
    with _lock:
        if not _users[model]:
            _modes_before[model] = {module: module.training for module in model.modules()}
            if any(_modes_before[model].values()):
                model.eval()
        _users[model] += 1
    try:
        yield
    finally:
        with _lock:
            _users[model] -= 1
            if not _users[model]:
                del _users[model]
                for module, training in _modes_before.pop(model).items():  # parents come first
                    if module.training != training:
                        module.train(training)
