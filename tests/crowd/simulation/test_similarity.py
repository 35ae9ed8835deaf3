from dataclasses import replace

import numpy as np
import pytest

import kinesica
from kinesica import InputError
from kinesica.crowd.data.scene import Scene
from kinesica.crowd.simulation.baselines import ConstantVelocity
from kinesica.crowd.simulation.similarity import METRICS, curl, similarity, speed_by_density

DT, STEPS = 0.4, 21


def lanes(heights, speeds):
    """People who walk along x, each at their own height and speed."""
    person, step = np.indices((len(heights), STEPS)).reshape(2, -1)
    x = np.array(speeds)[person] * DT * step + 0.01
    return Scene.from_rows(person, DT * step, np.column_stack([x, np.array(heights)[person]]))


def at_speed(speed):
    """A simulator in which the speed along x is a function of y."""

    def simulator(crowd):
        now = crowd.history[:, -1]
        return now + np.outer(speed(now[:, 1]) * np.ones(len(now)), [crowd.dt, 0])

    return simulator


def score(name, simulator, scene):
    return similarity(simulator, scene, [name], cell=1.0)[name]


# A rollout keeps two recorded positions, so at step k it has made k - 1 steps of its own.
MEAN_OWN_STEPS = sum(range(STEPS - 1)) / STEPS
SLOW = at_speed(lambda y: 0.75)


def test_progressive_difference_is_one_steps_error():
    assert score("progressive_difference", SLOW, lanes([0], [1])) == pytest.approx(0.25 * DT)


def test_absolute_difference_adds_up_over_steps():
    expected = 0.25 * DT * MEAN_OWN_STEPS
    assert score("absolute_difference", SLOW, lanes([0], [1])) == pytest.approx(expected)


def test_path_length_does_not_let_too_long_cancel_too_short():
    expected = 0.25 * DT * (STEPS - 2)
    assert score("path_length", SLOW, lanes([0, 5], [1, 0.5])) == pytest.approx(expected)


def test_inter_pedestrian_distance_of_a_pair_that_drifts_apart():
    def parting(crowd):
        now = crowd.history[:, -1]
        return now + np.column_stack([np.full(len(now), DT), 0.1 * np.sign(now[:, 1])])

    value = score("inter_pedestrian_distance", parting, lanes([-1, 1], [1, 1]))
    assert value == pytest.approx(0.2 * MEAN_OWN_STEPS)


def test_vorticity_of_a_shear_flow_is_its_slope():
    heights = np.arange(5) + 0.5
    shear = lanes(heights, 1 + 0.1 * heights)
    np.testing.assert_allclose(curl(shear, 1.0).dropna(), -0.1)
    np.testing.assert_allclose(curl(lanes(heights, np.ones(5)), 1.0).dropna(), 0, atol=1e-12)
    # Only cells that hold a recorded first step are off, and those have no left neighbour.
    assert score("vorticity", at_speed(lambda y: 1.2), shear) == pytest.approx(0.1)


def test_vorticity_of_a_rigid_rotation_is_twice_its_rate():
    start = np.indices((5, 5)).reshape(2, -1).T - 1.5
    later = start + DT * 0.3 * start[:, ::-1] * [-1, 1]
    scene = Scene.from_rows(
        np.tile(np.arange(25), 2), np.repeat([0, DT], 25), np.vstack([start, later])
    )
    assert curl(scene, 1.0).dropna().tolist() == pytest.approx([0.6] * 9)


def test_fundamental_diagram_compares_speeds_at_each_density():
    scene = lanes([0, 0.6, 5], [1.0, 1.0, 1.5])
    diagram = speed_by_density(scene, 1.0)
    assert diagram["mean"].to_dict() == pytest.approx({1 / np.pi: 1.5, 2 / np.pi: 1.0})
    expected = (2 * 0.25 + 1 * 0.75) / 3 * (STEPS - 2) / (STEPS - 1)
    assert score("fundamental_diagram", SLOW, scene) == pytest.approx(expected)


def test_a_simulator_that_is_right_scores_zero_once_it_has_a_velocity():
    def coast(crowd):
        return ConstantVelocity().forecast(crowd.history, crowd.dt, 1)[:, 0]

    heights = np.arange(5) + 0.5
    scores = similarity(coast, lanes(heights, 1 + 0.1 * heights), METRICS[1:], cell=1.0)
    assert scores == pytest.approx(dict.fromkeys(METRICS[1:], 0), abs=1e-9)


def test_an_unknown_metric_is_refused():
    with pytest.raises(InputError, match="vorticity"):
        score("vortex", SLOW, lanes([0], [1]))


def test_a_metric_that_is_nan_is_announced(caplog):
    assert np.isnan(score("inter_pedestrian_distance", SLOW, lanes([0], [1])))
    assert "too sparse for inter_pedestrian_distance" in caplog.text


def test_simulators_in_metres_are_refused_on_pixels():
    scene = replace(lanes([0], [1]), unit="px")
    for simulator in (
        kinesica.SocialForceSimulator(),
        kinesica.ModelSimulator(kinesica.load("pedestrians")),
    ):
        with pytest.raises(InputError, match="works in m, but these positions are in px"):
            similarity(simulator, scene)
