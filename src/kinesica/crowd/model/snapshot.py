"""Telling whether a module has changed, quickly enough to ask before every forecast."""

from itertools import chain
from operator import is_

from torch import Tensor, nn


class Snapshot:
    """The tensors of a small `module`, its parts, and every attribute of those parts."""

    def __init__(self, module: nn.Module) -> None:
        _, *self._parts = parts = list(module.modules())
        self._tables: list[dict] = [
            table for part in parts for table in (part._modules, part._parameters, part._buffers)
        ]
        self._tensors = [*module.parameters(), *module.buffers()]
        self._objects, self._values = self._read()

    def is_current(self) -> bool:
        """Whether none of them has been replaced or written to."""
        objects, values = self._read()
        same = len(objects) == len(self._objects) and all(map(is_, objects, self._objects))
        return same and values == self._values

    def _read(self) -> tuple[list, list]:
        tables = chain(self._tables, map(vars, self._parts))
        objects = list(chain.from_iterable(map(dict.values, tables)))
        return objects, list(map(Tensor.tolist, self._tensors))
