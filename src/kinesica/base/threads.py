"""Keeping the work for a frame off torch's pool of threads."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache

import torch
from threadpoolctl import ThreadpoolController


@contextmanager
def single_threaded() -> Iterator[None]:
    """Run torch on the calling thread alone. Other threads, and later calls, keep their settings.

    The pool gains nothing on small tensors, and each operation waits for its slowest thread. So
    while another program keeps one core busy, a forecast of a millisecond can take a hundred.
    """
    # Asking also makes torch set up a new thread now, which would otherwise undo the limit.
    with _openmp().limit(limits=1) if torch.get_num_threads() > 1 else nullcontext():
        yield


@cache
def _openmp() -> ThreadpoolController:
    """OpenMP's limit holds for one thread, whereas `torch.set_num_threads` reaches new ones too."""
    return ThreadpoolController().select(user_api="openmp")
