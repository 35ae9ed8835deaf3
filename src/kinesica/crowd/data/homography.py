"""Maps between the ground and an image's pixels, or degrees of longitude and latitude."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy import ndarray

from kinesica.base.errors import InputError

SWAP_AXES = np.eye(3)[[1, 0, 2]]  # between (column, row) and (row, column)
_ON_IMAGE = 0.95  # the least share of the sightings that an image of their scene shows
_EQUATORIAL_RADIUS, _ECCENTRICITY_SQUARED = 6_378_137.0, 0.00669438  # WGS 84, in metres
_MISSED = "%s is not used: the tracks do not fall on it, or it cannot be read."

log = logging.getLogger(__name__)


def project(homography: ndarray, points: ndarray) -> ndarray:
    """Apply a homography (3, 3) to points (..., 2)."""
    mapped = points @ homography[:, :2].T + homography[:, 2]
    return mapped[..., :2] / mapped[..., 2:]


def checked_homography(matrix: Any, source: str) -> ndarray:
    """`matrix` as an array (3, 3), once it is known to be invertible."""
    with suppress(ValueError, TypeError):
        homography = np.asarray_chkfinite(matrix, dtype=float)
        if homography.shape == (3, 3) and np.linalg.det(homography) != 0:
            return homography
    raise InputError(f"{source}: a homography is 3 x 3 numbers that can be inverted")


def fit_to_image(matrix: ndarray, image: Path, position: ndarray) -> ndarray | None:
    """`matrix` as a homography from `image`'s (column, row), or None if the tracks miss the image.

    A homography's file does not say how it counts pixels. The first of the conventions in use that
    puts the tracks' `position` (rows, 2) on the image is taken.
    """
    width, height = size = _size(image)
    centred = np.array([[1, 0, -width / 2], [0, -1, height / 2], [0, 0, 1]])  # and y points up
    for homography in (matrix @ SWAP_AXES, matrix, matrix @ centred):
        with np.errstate(all="ignore"):
            if _within(size, project(np.linalg.inv(homography), position)):
                return homography
    log.warning(_MISSED, image)
    return None


def shows(image: Path, pixels: ndarray) -> bool:
    """Whether tracks at `pixels` (rows, 2), as (column, row), fall on `image`."""
    if not (hit := _within(_size(image), pixels)):
        log.warning(_MISSED, image)
    return hit


def local_map(degrees: ndarray, name: str) -> ndarray:
    """The affine map from (longitude, latitude) to metres east and north of the site's middle."""
    degrees = degrees[abs(degrees).sum(axis=1) > 0]  # a receiver without a fix writes (0, 0)
    if not len(degrees) or (abs(degrees) > [360, 90]).any() or np.ptp(degrees, axis=0).max() > 1:
        raise InputError(f"{name}: x and y are not the longitudes and latitudes of one site")
    middle = np.median(degrees, axis=0).round(3)
    latitude = np.radians(middle[1])
    # The ellipsoid's radii of curvature, along the parallel and along the meridian.
    squared = 1 - _ECCENTRICITY_SQUARED * np.sin(latitude) ** 2
    radii = np.cos(latitude) / squared**0.5, (1 - _ECCENTRICITY_SQUARED) / squared**1.5
    east, north = np.radians(_EQUATORIAL_RADIUS * np.array(radii))
    return np.array([[east, 0, -east * middle[0]], [0, north, -north * middle[1]], [0, 0, 1]])


def _size(image: Path) -> tuple[int, int]:
    """The width and height in pixels; zeros for a file that is no image."""
    from PIL import Image

    with suppress(OSError, Image.DecompressionBombError), Image.open(image) as still:
        return still.size
    return 0, 0


def _within(size: tuple[int, int], pixels: ndarray) -> bool:
    return bool(((pixels >= 0) & (pixels < size)).all(axis=1).sum() >= _ON_IMAGE * len(pixels))
