"""Dividing work into parts of bounded memory, so that only its result grows with the job.

A batch is anything whose rows can be sliced. The `size` of a job is the number of 8-byte values
that it holds at once for each row.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import starmap
from typing import Any, TypeVar, cast

import numpy as np
from torch import Tensor

from kinesica.base.errors import InputError

PART = 2**22  # values that one part holds at once: 32 MB

Result = TypeVar("Result", bound=Tensor | tuple[Tensor, ...])


def in_parts(work: Callable[..., Result], size: int, *batches: Any) -> Result:
    """`work(*batches)`, which must treat each row by itself, done a part at a time."""
    return joined(starmap(work, divided(size, *batches)), len(batches[0]))


def divided(size: int, *batches: Any) -> Iterator[tuple[Any, ...]]:
    """The `batches`, which are equally long, a few rows at a time. An empty batch is one part."""
    count, step = len(batches[0]), max(PART // max(size, 1), 1)
    require_memory(8 * size)
    if count <= step:
        return iter([batches])
    return (tuple(x[start : start + step] for x in batches) for start in range(0, count, step))


def joined(pieces: Iterable[Result], count: int) -> Result:
    """`pieces`, each a tensor or a tuple of tensors, laid end to end in `count` rows."""
    wholes: list[Tensor] = []
    start = 0
    for piece in pieces:
        tensors = cast("tuple[Tensor, ...]", (piece,) if isinstance(piece, Tensor) else piece)
        if tensors[0].shape[0] == count:
            return piece
        if not wholes:
            require_memory(count * sum(tensor[0].nbytes for tensor in tensors))
            wholes = [tensor.new_empty(count, *tensor.shape[1:]) for tensor in tensors]
        for whole, tensor in zip(wholes, tensors, strict=True):
            whole[start : start + len(tensor)] = tensor
        start += len(tensors[0])
    return cast(Result, wholes[0] if isinstance(piece, Tensor) else tuple(wholes))


def require_memory(size: int) -> None:
    """Refuse work that needs `size` bytes, unless the system grants those and half as many more."""
    if size <= 8 * PART:
        return
    try:
        np.empty(size + size // 2, np.uint8)  # which is never touched, and so costs nothing
    except (MemoryError, ValueError):
        raise InputError(
            f"This needs {size / 1e9:,.1f} GB of memory, which the machine cannot spare: ask for "
            "fewer people, paths or steps at a time."
        ) from None
