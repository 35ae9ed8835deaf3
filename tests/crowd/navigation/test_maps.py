import numpy as np
import pytest
import yaml
from PIL import Image

import kinesica
from kinesica import InputError

GREYS = np.array([[0, 254, 205], [128, 90, 60]], dtype=np.uint8)
SETTINGS = {"image": "floor.png", "resolution": 0.5, "origin": [1, 2, 0], "negate": 0}
SETTINGS |= {"occupied_thresh": 0.65, "free_thresh": 0.196}


def read(folder, pixels=GREYS, **changes):
    Image.fromarray(pixels).save(folder / "floor.png")
    (folder / "floor.yaml").write_text(yaml.safe_dump(SETTINGS | changes))
    return kinesica.read_map(folder / "floor.yaml")


@pytest.mark.parametrize(
    ("changes", "top", "bottom"),
    [
        ({}, [100, 0, -1], [-1, -1, 100]),
        ({"free_thresh": 0.25, "resolution": "5e-1"}, [100, 0, 0], [-1, -1, 100]),
        ({"negate": True}, [0, 100, 100], [-1, -1, -1]),
        ({"mode": "scale"}, [100, 0, 0], [67, 99, 100]),
        ({"mode": "raw"}, [0, -1, -1], [-1, 90, 60]),
    ],
)
def test_each_mode_gives_the_cells_that_nav2_defines(tmp_path, changes, top, bottom):
    assert read(tmp_path, **changes).cells.tolist() == [bottom, top]


def test_colour_depth_and_transparency(tmp_path):
    plain = read(tmp_path).cells
    np.testing.assert_array_equal(read(tmp_path, GREYS.astype(np.uint16) * 257).cells, plain)
    np.testing.assert_array_equal(read(tmp_path, np.dstack([GREYS] * 3)).cells, plain)
    clear = np.dstack([GREYS] * 3 + [np.array([[255, 0, 255]] * 2, dtype=np.uint8)])
    assert read(tmp_path, clear, mode="scale").cells.tolist() == [[67, -1, 100], [100, -1, 0]]


def test_the_origin_is_the_lower_left_corner_and_may_be_turned(tmp_path):
    free, occupied, unknown, outside = 0.75 + 0.75j, 0.25 + 0.75j, 1.25 + 0.75j, -0.1
    points = np.array([free, occupied, unknown, outside])
    for yaw in (0.0, 2.0):
        floor, placed = read(tmp_path, origin=[1, 2, yaw]), 1 + 2j + points * np.exp(1j * yaw)
        assert floor.blocks(placed).tolist() == [False, True, True, True]
    floor = kinesica.read_map(tmp_path / "floor.yaml", allow_unknown=True)
    assert floor.blocks(placed).tolist() == [False, True, False, False]


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"resolution": None}, "lacks resolution"),
        ({"resolution": -1}, "resolution must"),
        ({"origin": [0, 0]}, "origin must"),
        ({"mode": "binary"}, "mode must"),
        ({"free_thresh": "low"}, "free_thresh must"),
        ({"image": "gone.pgm"}, "no such file"),
        ({"image": "floor.yaml"}, "cannot be read as an image"),
    ],
)
def test_a_faulty_map_is_refused_by_name(tmp_path, changes, said):
    with pytest.raises(InputError, match=f"floor.yaml.*{said}"):
        read(tmp_path, **changes)
    with pytest.raises(InputError, match="not a map's YAML"):
        kinesica.read_map(tmp_path / "floor.png")
