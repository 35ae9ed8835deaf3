"""EWAP's and UCY's obsmat.txt: frame, id, x, z, y and three velocities.

The velocities are central differences, which leak the future, so they are never read.
"""

from kinesica.crowd.data.formats.order import frames_per_step
from kinesica.crowd.data.formats.rows import Options, Rows
from kinesica.crowd.data.formats.text import TextFile, read_matrix
from kinesica.crowd.data.scene import STANDARD_STEP, checked_homography


def recognises(file: TextFile) -> bool:
    return file.width == 8 and all(set(row[3:4]) == set(file.sample[0][3:4]) for row in file.sample)


def read(file: TextFile, options: Options) -> Rows:
    table = file.numbers(at_least=8).to_numpy(dtype=float)
    step = frames_per_step(table[:, 1], table[:, 0])
    matrix, image, places = (
        file.path.with_name(name) for name in ("H.txt", "reference.png", "destinations.txt")
    )
    homography = None
    if matrix.is_file():  # these files take pixels as (row, column)
        homography = checked_homography(read_matrix(matrix, 3), str(matrix))[:, [1, 0, 2]]
    return Rows(
        ids=table[:, 1],
        clock=table[:, 0],
        position=table[:, [2, 4]],
        fps=step / STANDARD_STEP if step in (6, 10) else None,  # as both sets were annotated
        homography=homography,
        image=image if image.is_file() and matrix.is_file() else None,
        destinations=read_matrix(places, 2) if places.is_file() else None,
    )
