"""Has glibc keep freed memory during training. Faulting the gradients in again costs a tenth of a CPU's step."""

import ctypes
import platform

TRIM_THRESHOLD, MMAP_THRESHOLD = -1, -3  # the options of `mallopt`
LARGEST_BLOCK = 2**25  # the most that glibc takes from its heap, and where its own tuning ends


def keep_freed_memory() -> None:
    _keep_up_to(2**31 - 1)


def release_freed_memory() -> None:
    _keep_up_to(2 * LARGEST_BLOCK)


def _keep_up_to(size: int) -> None:
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(MMAP_THRESHOLD, LARGEST_BLOCK)
        libc.mallopt(TRIM_THRESHOLD, size)
        libc.malloc_trim(0)
