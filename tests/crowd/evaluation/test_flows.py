import numpy as np
import pytest
from matplotlib.quiver import Quiver

from kinesica import Scene, draw_flows


def test_each_lane_gets_arrows_and_a_colour_of_its_own_way():
    person, step = np.indices((20, 25)).reshape(2, -1)
    way = np.where(person % 2, 1, -1)
    position = np.c_[way * (0.5 * step - 6), way * (2 + person / 50)]
    axes = draw_flows(Scene.from_rows(person, 0.4 * step, position)).axes[0]
    lines, _, arrows = axes.collections
    assert isinstance(arrows, Quiver)
    assert set(np.sign(arrows.U)) == {-1, 1}
    np.testing.assert_array_equal(np.sign(arrows.U), np.sign(arrows.Y))
    assert len(np.unique(lines.get_colors().round(3), axis=0)) == 2


@pytest.mark.parametrize("rows", [1, 30])
def test_a_site_where_nobody_walks_is_drawn(rows, tmp_path):
    scene = Scene.from_rows(np.zeros(rows), 0.4 * np.arange(rows), np.full((rows, 2), 5e6))
    figure = draw_flows(scene, "$ and $_")
    figure.savefig(tmp_path / "flows.png")
    assert len(figure.axes[0].collections[1].get_offsets()) == rows - 1
