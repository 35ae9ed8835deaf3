"""Sharing many small jobs among the cores, where one job is too small to use them all."""

import multiprocessing
import os
import pickle
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from threadpoolctl import threadpool_limits
from torch.utils.data import DataLoader

Job = TypeVar("Job")
Result = TypeVar("Result")

LEAST_SHARE = 8  # jobs for which a worker is worth starting
MOST_WORKERS = 8  # which bounds the memory


@contextmanager
def map_on_cores(function: Callable[[Job], Result], jobs: list[Job]) -> Iterator[Iterator[Result]]:
    """`map`, in forks of this process where that is safe and pays."""
    workers = min(_cores(), len(jobs) // LEAST_SHARE, MOST_WORKERS)
    if workers < 2:
        yield map(function, jobs)
        return

    # As bytes, since tensors would go by shared memory, of which a container has little.
    def work(job: Any) -> bytes:
        return pickle.dumps(function(job))

    loader: DataLoader[Any] = DataLoader(
        jobs,  # type: ignore[arg-type]
        batch_size=None,
        num_workers=workers,
        collate_fn=work,
        multiprocessing_context="fork",
        generator=torch.Generator(),
    )
    with threadpool_limits(1):  # or each process would keep threads spinning on every core
        yield map(pickle.loads, loader)


def _cores() -> int:
    """How many forks could work at once. Another thread or a GPU would not survive a fork."""
    alone = threading.active_count() == 1 and not multiprocessing.current_process().daemon
    if sys.platform == "linux" and alone and not torch.cuda.is_initialized():
        return len(os.sched_getaffinity(0))
    return 1
