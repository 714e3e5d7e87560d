"""Training runs that meet with a mishap. Each is the target of a process of its own."""

import gc
import os
import resource
import shutil
import signal
import sys
from itertools import count
from pathlib import Path

import torch

from mm_bert.cli.main import main
from mm_bert.training import checkpoints
from mm_bert.training.updates import Updater


def train_with(mishap, moment, arguments, log):
    torch.set_num_threads(1)
    gc.freeze()  # so that collections skip the libraries
    sys.stdout = sys.stderr = Path(log).open("w", buffering=1)  # noqa: SIM115
    mishap(moment, arguments[arguments.index("--output") + 1])
    sys.exit(main(arguments))


def _at_step(moment, action):
    update = Updater.__call__

    def patched(self, step):
        if step == moment:
            action()
        return update(self, step)

    Updater.__call__ = patched


def kill_at_step(moment, output):
    _at_step(moment, lambda: os.kill(os.getpid(), signal.SIGKILL))


def ctrl_c_at_step(moment, output):
    _at_step(moment, lambda: os.kill(os.getpid(), signal.SIGINT))


def terminate_at_step(moment, output):
    _at_step(moment, lambda: os.kill(os.getpid(), signal.SIGTERM))


def full_disk_at_step(moment, output):
    _at_step(moment, lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)))


def kill_in_mid_write(moment, output):
    save, calls = checkpoints.save_file, count()

    def patched(tensors, file, **options):
        save(tensors, file, **options)
        if next(calls) == moment:
            os.truncate(file, 1000)
            os.kill(os.getpid(), signal.SIGKILL)

    checkpoints.save_file = patched


def copy_before_each_change(moment, output):
    """Keeps what a kill would leave before each rename or removal. The model's many code files count as none."""
    changes = count()

    def audit(event, arguments):
        is_change = event in ("os.rename", "os.remove", "shutil.rmtree") and str(arguments[0]).startswith(output)
        if is_change and Path(arguments[0]).exists() and not str(arguments[0]).endswith(".py"):
            shutil.copytree(output, Path(output).with_name(f"killed-{next(changes)}"))

    sys.addaudithook(audit)
