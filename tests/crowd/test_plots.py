from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from kinesica import Scene
from kinesica.crowd.plots import draw_forecast


def limits(tmp_path, end):
    """Those of a walk from (50, 40) to `end`, over a photo of 100 x 80 pixels, each a metre."""
    Image.new("RGB", (100, 80)).save(tmp_path / "photo.png")
    scene = Scene.from_rows([0, 0], [0, 1], [[49, 40], [50, 40]])
    scene = replace(scene, homography=np.eye(3), image=tmp_path / "photo.png")
    best = np.linspace([50, 40], end, 5)[None]
    (axes,) = draw_forecast(scene.position[None], best[None], best, scene=scene).axes
    return *axes.get_xlim(), *axes.get_ylim()


def test_the_picture_is_cropped_to_the_forecast(tmp_path):
    left, right, bottom, top = limits(tmp_path, [70, 60])
    assert 47 < left < 49 < 70 < right < 72
    assert 38 < top < 40 < 60 < bottom < 62


def test_a_forecast_that_leaves_the_photo_is_still_in_the_picture(tmp_path):
    _, right, _, top = limits(tmp_path, [130, -20])
    assert 130 < right < 140
    assert -30 < top < -20


def test_a_point_near_the_horizon_does_not_shrink_the_photo_away(tmp_path):
    assert limits(tmp_path, [1e6, 40])[1] < 210


@pytest.mark.parametrize("end", [(20, 9), (6, 9), (0, 0)])
def test_the_paths_fill_the_figure_whatever_their_shape(end):
    path = np.linspace([0, 0], end, 5)[None]
    figure = draw_forecast(path[:, :1], path[None])
    figure.draw_without_rendering()
    box = figure.axes[0].get_position()
    assert box.width * box.height > 0.7
