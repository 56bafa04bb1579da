"""Gives freed memory back to the system.

glibc keeps what each thread has freed, and every request and blocking call has a thread of its
own. So a process that holds no more than before would still grow for a long time.
"""

import ctypes

from planner.engine.limits import MIB

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3

_libc = ctypes.CDLL(None)
_trim = getattr(_libc, "malloc_trim", None)


def never_keep_large_blocks() -> None:
    """Left alone, glibc learns to keep blocks of up to 32 MiB, such as each copy of a result."""
    if _trim:
        _libc.mallopt(_M_MMAP_THRESHOLD, MIB)
        _libc.mallopt(_M_TRIM_THRESHOLD, 2 * MIB)


def give_back_freed() -> None:
    """Does nothing with another C library. Other threads run meanwhile."""
    if _trim:
        _trim(ctypes.c_size_t(0))
