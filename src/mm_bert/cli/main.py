"""The entry point: picks a command, and turns a user's mistake into one line."""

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

from mm_bert_command.outline import OUTLINE_FILE, Parser, main_parser, outline_of

from .. import __version__
from ..display.formatting import printable
from ..errors import InputError, InputWarning
from . import cache, compare, distill, evaluate, explain, export, inspect, predict, search, serve, train
from .allocator import keep_freed_memory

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


def make_parser() -> tuple[Parser, dict[str, argparse.ArgumentParser]]:
    """The parser, and that of each command."""
    parser, commands = main_parser(__version__)
    for name, command in COMMANDS.items():
        command.add_arguments(commands.add_parser(name, help=command.__doc__, description=command.__doc__))
    return parser, commands.choices


def write_outline() -> None:
    OUTLINE_FILE.write_text(outline_of(__version__, make_parser()[1]), encoding="utf-8")


def main(argv: Sequence[str] | None = None, owns_process: bool = False) -> int:
    arguments = make_parser()[0].parse_args(argv)
    if owns_process and arguments.command in ("train", "compare", "search", "distill"):
        keep_freed_memory()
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
