"""Gives freed memory back to the system.

glibc keeps what each thread has freed, and every request and blocking call has a thread of its
own. So a process that holds no more than before would still grow for a long time.
"""

import ctypes

_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)


def give_back_freed() -> None:
    """Does nothing with another C library. Other threads run meanwhile."""
    if _trim:
        _trim(ctypes.c_size_t(0))
