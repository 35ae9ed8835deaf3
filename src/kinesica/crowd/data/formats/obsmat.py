"""EWAP's and UCY's obsmat.txt: frame, id, x, z, y and three velocities.

The velocities are central differences, which leak the future, so they are never read.
"""

from kinesica.crowd.data.formats.order import frames_per_step
from kinesica.crowd.data.formats.rows import Rows
from kinesica.crowd.data.formats.text import TextFile, read_matrix
from kinesica.crowd.data.homography import SWAP_AXES, checked_homography, fit_to_image
from kinesica.crowd.data.options import ReadOptions
from kinesica.crowd.data.scene import STANDARD_STEP

FILE = "obsmat.txt"  # a folder that holds it is one scene
_STEPS = (6, 10)  # frames in 0.4 s, as ETH's and UCY's videos were annotated


def recognises(file: TextFile) -> bool:
    return file.width == 8 and all(set(row[3:4]) == set(file.sample[0][3:4]) for row in file.sample)


def read(file: TextFile, options: ReadOptions) -> Rows:
    table = file.numbers(at_least=8).to_numpy(dtype=float)
    step = frames_per_step(table[:, 1], table[:, 0])
    matrix, image, places = (
        file.path.with_name(name) for name in ("H.txt", "reference.png", "destinations.txt")
    )
    position, homography, fitted = table[:, [2, 4]], None, None
    if matrix.is_file():
        stored = checked_homography(read_matrix(matrix, 3), str(matrix))
        fitted = fit_to_image(stored, image, position) if image.is_file() else None
        homography = stored @ SWAP_AXES if fitted is None else fitted  # EWAP's own convention
    return Rows(
        ids=table[:, 1],
        clock=table[:, 0],
        position=position,
        fps=step / STANDARD_STEP if step in _STEPS else None,
        homography=homography,
        image=None if fitted is None else image,
        destinations=read_matrix(places, 2) if places.is_file() else None,
    )
