"""Starts `mm-bert` and `python -m mm_bert`, and tunes the process in ways that a library must not."""

import gc
import os
import sys

from .cli.allocator import keep_freed_memory
from .cli.parser import make_parser


def main() -> int:
    arguments = make_parser().parse_args()  # help and mistakes end here, without the seconds that torch takes to load
    # oneDNN would keep kernels for 1,024 shapes of input, so memory would grow with the clips seen.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "128")
    # The libraries make objects that never die, and searching them for garbage takes over a second.
    gc.disable()
    from .cli.main import run_command

    gc.freeze()
    gc.enable()
    if arguments.command in ("train", "compare", "search", "distill"):
        keep_freed_memory()
    try:
        return run_command(arguments)
    finally:
        if "triton" in sys.modules:  # at exit, it would print its frozen objects as leaks
            gc.unfreeze()


if __name__ == "__main__":
    sys.exit(main())
