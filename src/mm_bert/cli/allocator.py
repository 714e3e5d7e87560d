"""Has glibc keep freed memory. Faulting the gradients in again costs a tenth of a CPU's training step.

This cannot be undone, so only a process of our own may ask for it.
"""

import ctypes
import platform

TRIM_THRESHOLD, MMAP_THRESHOLD = -1, -3  # the options of `mallopt`
LARGEST_BLOCK = 2**25  # the most that glibc takes from its heap, and where its own tuning ends


def keep_freed_memory() -> None:
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(MMAP_THRESHOLD, LARGEST_BLOCK)
        libc.mallopt(TRIM_THRESHOLD, 2**31 - 1)
