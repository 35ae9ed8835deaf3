"""A fine grid over a site of any size, of which only the parts that are read get computed."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray

from kinesica.crowd.data.plane import cell_keys

CELL = 0.05  # metres
_BITS = 3  # a tile is 2³ cells across
_SIDE = 1 << _BITS
_CENTRES = (np.arange(_SIDE)[:, None] + 1j * np.arange(_SIDE) + 0.5 + 0.5j).ravel()
_MOST_TILES = 8192  # about 1,300 m²; then they are all dropped


class Tiles:
    """Remembers a slow `function` of complex points (n,), which gives `width` complex values each.

    A point gets the values at the centre of its cell, whatever was read before.
    """

    def __init__(self, function: Callable[[ndarray], ndarray], width: int) -> None:
        self._function, self._width = function, width
        self._clear(0)

    def __reduce__(self) -> tuple[Any, ...]:
        return Tiles, (self._function, self._width)

    def __call__(self, points: ndarray) -> ndarray:
        """The values (..., width) at `points` (...)."""
        x = np.floor(points.real * (1 / CELL)).astype(np.int64)
        y = np.floor(points.imag * (1 / CELL)).astype(np.int64)
        keys = cell_keys(x >> _BITS, y >> _BITS)
        places = self._keys.searchsorted(keys)
        if (missing := self._keys[places] != keys).any():
            if self._used + np.unique(keys[missing]).size * _CENTRES.size > len(self._values):
                self._clear(max(_MOST_TILES, np.unique(keys).size))
                missing[...] = True
            self._fill(x[missing] >> _BITS, y[missing] >> _BITS)
            places = self._keys.searchsorted(keys)
        within = ((x & (_SIDE - 1)) << _BITS) + (y & (_SIDE - 1))
        return self._values.take(self._starts[places] + within, axis=0)

    def _clear(self, tiles: int) -> None:
        self._keys = np.array([np.iinfo(np.int64).max])  # so that every search ends on a key
        self._starts, self._used = np.zeros(1, dtype=int), 0
        self._values = np.empty((tiles * _CENTRES.size, self._width), dtype=complex)

    def _fill(self, columns: ndarray, rows: ndarray) -> None:
        keys, first = np.unique(cell_keys(columns, rows), return_index=True)
        centres = CELL * (_SIDE * (columns[first] + 1j * rows[first])[:, None] + _CENTRES).ravel()
        self._values[self._used : self._used + len(centres)] = self._function(centres)
        starts = self._used + _CENTRES.size * np.arange(len(keys))
        places = self._keys.searchsorted(keys)
        self._keys = np.insert(self._keys, places, keys)
        self._starts = np.insert(self._starts, places, starts)
        self._used += len(centres)
