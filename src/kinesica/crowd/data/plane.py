"""Points and velocities on the floor as complex numbers, x + iy, which NumPy is quickest with."""

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike

TINY = 1e-12


def as_complex(pairs: ArrayLike) -> ndarray:
    """(...) from `pairs` (..., 2)."""
    return np.asarray(pairs).astype(float, order="C").view(complex)[..., 0]


def as_pairs(points: ArrayLike) -> ndarray:
    """(..., 2) from complex `points` (...)."""
    return np.array(points, dtype=complex, order="C")[..., None].view(float)


def unit(vectors: ndarray) -> ndarray:
    """`vectors` at length 1. Zero stays zero."""
    return vectors * (1 / np.maximum(abs(vectors), TINY))


def limited(vectors: ndarray, longest: float) -> ndarray:
    """`vectors`, shortened to `longest` where they exceed it."""
    return vectors * (longest / np.maximum(abs(vectors), longest))


def cell_keys(columns: ndarray, rows: ndarray) -> ndarray:
    """One sortable number for each cell of an endless grid, from its whole coordinates."""
    return (columns << 32) + rows
