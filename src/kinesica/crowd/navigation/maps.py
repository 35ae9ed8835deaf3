"""Occupancy maps, as ROS saves and publishes them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from numpy import ndarray
from PIL import Image

from kinesica.base.arguments import flag, one_of, real_number
from kinesica.base.errors import ArgumentError, InputError
from kinesica.base.files import PathLike, require_file
from kinesica.crowd.model.conversion import as_array

FREE, OCCUPIED, UNKNOWN = 0, 100, -1
_REQUIRED = "image", "resolution", "origin", "negate", "occupied_thresh", "free_thresh"
_COARSEST = 10.0  # metres to a cell; more was meant in another unit


@dataclass(frozen=True, eq=False)
class OccupancyMap:
    """A floor plan in the layout of ROS's `OccupancyGrid`.

    Args:
        cells: (rows, columns), each from 0 for free to 100 for occupied, or -1 for unknown. Rows
            run along the map's x axis, from the lowest y up. As in Nav2, only 100 is an obstacle.
        resolution: The metres to a cell.
        origin: The x, y and yaw of the first cell's outer corner.
        allow_unknown: Whether a robot may enter unknown cells, and go beyond the map's edge.
    """

    cells: ndarray
    resolution: float
    origin: tuple[float, float, float] = (0.0, 0.0, 0.0)
    allow_unknown: bool = False

    def __post_init__(self) -> None:
        cells = np.asarray(self.cells)
        valid = cells.ndim == 2 and cells.size and cells.dtype.kind in "iu"
        if not (valid and cells.min() >= UNKNOWN and cells.max() <= OCCUPIED):
            raise ArgumentError("cells", "must be rows of whole numbers from -1 to 100.")
        real_number(self.resolution, "resolution", above=0, most=_COARSEST)
        flag(self.allow_unknown, "allow_unknown")
        origin = [real_number(x, "origin") for x in as_array(self.origin, "origin", (3,)).tolist()]
        vars(self).update(cells=cells.astype(np.int8), origin=tuple(origin))

    def blocks(self, points: ndarray) -> ndarray:
        """Whether each of the complex `points` is in a cell that is closed to a robot."""
        local = (points - complex(*self.origin[:2])) / self._axis
        rows, columns = self.cells.shape
        on_map = (
            (local.real >= 0) & (local.real < columns) & (local.imag >= 0) & (local.imag < rows)
        )
        local = np.where(on_map, local, 0)
        cells = self.cells[local.imag.astype(int), local.real.astype(int)]
        return self._closed(np.where(on_map, cells, UNKNOWN))

    def outline(self) -> ndarray:
        """The complex ends (sides, 2) of every cell's side that parts open from closed."""
        closed = self._closed(np.pad(self.cells, 1, constant_values=UNKNOWN))
        if closed.all():  # which would otherwise look like open ground
            closed = np.pad(closed[1:-1, 1:-1], 1)
        sides = []
        for differs, along in (np.diff(closed, axis=0)[:, 1:-1], 1), (np.diff(closed)[1:-1], 1j):
            row, column = differs.nonzero()
            sides.append((column + 1j * row)[:, None] + np.array([0, along]))
        return complex(*self.origin[:2]) + self._axis * np.vstack(sides)

    @property
    def _axis(self) -> complex:
        """The step from a cell to the next in its row."""
        return self.resolution * np.exp(1j * self.origin[2])

    def _closed(self, cells: ndarray) -> ndarray:
        return (cells == OCCUPIED) | ((cells == UNKNOWN) & (not self.allow_unknown))


def read_map(path: PathLike, allow_unknown: bool = False) -> OccupancyMap:
    """A map that ROS saved, read by the rules of Nav2's map server.

    Args:
        path: The map's YAML file, which names its image.
        allow_unknown: Whether a robot may enter unknown cells, and go beyond the map's edge.
    """
    file, allow_unknown = require_file(path), flag(allow_unknown, "allow_unknown")
    try:
        settings = yaml.safe_load(file.read_bytes())
    except yaml.YAMLError:
        settings = None
    if not isinstance(settings, dict):
        raise InputError(f"{file} is not a map's YAML file: name that, and not the image.")
    if missing := [key for key in _REQUIRED if settings.get(key) is None]:
        raise InputError(f"{file} lacks {', '.join(missing)}, which a ROS map must have.")
    try:
        pixels = _pixels(require_file(file.parent / Path(str(settings["image"])).expanduser()))
        cells = _occupancy(pixels, settings)[::-1]  # an image's first row is its top
        resolution = _number(settings, "resolution")
        return OccupancyMap(cells, resolution, settings["origin"], allow_unknown)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def _pixels(file: Path) -> ndarray:
    """Red, green, blue and any opacity (rows, columns, 3 or 4), as integers of 8 or 16 bits."""
    try:
        with Image.open(file) as image:
            if image.mode.startswith("I"):  # 16 bits of grey
                return np.asarray(image, np.uint16)[..., None].repeat(3, axis=2)
            return np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))
    except (OSError, ValueError, Image.DecompressionBombError):
        raise InputError(f"{file.name} cannot be read as an image.") from None


def _occupancy(pixels: ndarray, settings: dict[str, Any]) -> ndarray:
    mode = one_of(str(settings.get("mode", "trinary")).lower(), "mode", ("trinary", "scale", "raw"))
    channels, full = pixels if mode == "trinary" else pixels[..., :3], np.iinfo(pixels.dtype).max
    # A table of the possible shades, since a large map in floats would take gigabytes.
    white = full * channels.shape[2]
    table = _cell_values(np.arange(white + 1) / white, mode, settings).astype(np.int8)
    cells = table[channels.sum(axis=2, dtype=np.uint32)]
    if mode == "scale":
        cells[(pixels[..., 3:] < full).any(axis=2)] = UNKNOWN
    return cells


def _cell_values(shades: ndarray, mode: str, settings: dict[str, Any]) -> ndarray:
    """What a cell holds for each of `shades`, from 0 for black to 1 for white."""
    low, high = (
        real_number(_number(settings, key), key, least=0, most=1)
        for key in ("free_thresh", "occupied_thresh")
    )
    if mode == "raw":
        percent = np.rint(255 * shades)
        return np.where(percent <= OCCUPIED, percent, UNKNOWN)
    chance = shades if flag(settings["negate"], "negate") else 1 - shades
    between = UNKNOWN
    if mode == "scale" and high > low:
        between = np.rint(OCCUPIED * (chance - low) / (high - low))
    return np.select([chance > high, chance < low], [OCCUPIED, FREE], between)


def _number(settings: dict[str, Any], key: str) -> Any:
    """A setting's number. ROS reads 5e-2 as one, where PyYAML gives text."""
    try:
        return float(settings[key])
    except (TypeError, ValueError):
        raise ArgumentError(key, f"must be a number, not {settings[key]!r}.") from None
