"""Telling whether a module has changed, quickly enough to ask before every forecast."""

from itertools import chain
from operator import is_

from numpy import ndarray
from torch import Tensor, nn


class Snapshot:
    """The parts of a small `module`, their attributes, and the values of all their arrays."""

    def __init__(self, module: nn.Module) -> None:
        parts = list(module.modules())
        self._parts = parts[1:]  # the module's own attributes may hold this snapshot
        self._tables: list[dict] = [
            table for part in parts for table in (part._modules, part._parameters, part._buffers)
        ]
        self._objects = self._read()
        self._arrays = [each for each in self._objects if isinstance(each, Tensor | ndarray)]
        self._values = [array.tolist() for array in self._arrays]

    def is_current(self) -> bool:
        """Whether none of them has been replaced or written to."""
        objects = self._read()
        same = len(objects) == len(self._objects) and all(map(is_, objects, self._objects))
        return same and self._values == [array.tolist() for array in self._arrays]

    def _read(self) -> list:
        tables = chain(self._tables, map(vars, self._parts))
        return list(chain.from_iterable(map(dict.values, tables)))
