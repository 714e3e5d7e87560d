"""Starts `mm-bert`. It lies outside the package in order to act before the package is imported."""

import gc
import os
import sys

from .outline import parser_from_outline


def main() -> int:
    parser_from_outline().parse_args()  # help and mistakes end here, without the seconds that torch takes to load
    # oneDNN would keep kernels for 1,024 shapes of input, so memory would grow with the clips seen.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "128")
    # The libraries make objects that never die, and searching them for garbage takes over a second.
    gc.disable()
    from mm_bert.cli.main import main as run_command

    gc.freeze()
    gc.enable()
    try:
        return run_command(owns_process=True)
    finally:
        if "triton" in sys.modules:  # at exit, it would print its frozen objects as leaks
            gc.unfreeze()
