"""The ETH/UCY benchmark's text: frame, id, x, y in metres, with a row every 10 frames of 25 fps."""

import numpy as np

from kinesica.crowd.data.formats.order import (
    BENCHMARK_FPS,
    BENCHMARK_STEP,
    frames_per_step,
    in_order,
)
from kinesica.crowd.data.formats.rows import Rows
from kinesica.crowd.data.formats.text import TextFile
from kinesica.crowd.data.options import ReadOptions


def recognises(file: TextFile) -> bool:
    return file.width == 4 and in_order(file, id_column=1, frame_column=0)


def read(file: TextFile, options: ReadOptions) -> Rows:
    table = file.numbers(at_least=4)
    frames, ids = table[0].to_numpy(dtype=float), table[1].to_numpy()
    fps = BENCHMARK_FPS if frames_per_step(ids, frames) == BENCHMARK_STEP else None
    return Rows(ids, frames, np.column_stack([table[2], table[3]]), fps)
