"""Runs the chosen command, and turns a user's mistake into one line."""

import argparse
import logging
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import datasets
import transformers
from huggingface_hub.errors import HFValidationError
from huggingface_hub.utils import httpx

from ..display.formatting import printable
from ..errors import InputError, InputWarning
from . import cache, compare, distill, evaluate, explain, export, inspect, predict, search, serve, train
from .parser import make_parser

COMMANDS = {
    "train": train,
    "evaluate": evaluate,
    "predict": predict,
    "inspect": inspect,
    "compare": compare,
    "search": search,
    "distill": distill,
    "explain": explain,
    "export": export,
    "serve": serve,
    "cache": cache,
}


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command inside another program, whose process it leaves as it is."""
    return run_command(make_parser().parse_args(argv))


def run_command(arguments: argparse.Namespace) -> int:
    try:
        with _plain_messages():
            COMMANDS[arguments.command].run(arguments)
            sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, OSError, HFValidationError) as error:
        _say(f"error: {error}")
        return 1
    except httpx.HTTPError as error:
        _say(f"error: The connection to the Hub failed ({type(error).__name__}: {error}). Try again.")
        return 1
    except KeyboardInterrupt as interruption:
        _say(str(interruption) or "Stopped.")
        return 130
    return 0


def _say(message: str) -> None:
    print(f"mm-bert: {printable(' '.join(message.split()))}", file=sys.stderr)


@contextmanager
def _plain_messages() -> Iterator[None]:
    def show(message: Any, *details: Any, **more: Any) -> None:
        _say(f"warning: {message}")

    # Loading reports list the pretraining head, which is meant to be unused. A missing weight is an error of ours.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    if not sys.stderr.isatty():
        datasets.disable_progress_bars()
    logger, handler = logging.getLogger("mm_bert"), _Notices()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", InputWarning)
            warnings.showwarning = show
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _say(record.getMessage())
