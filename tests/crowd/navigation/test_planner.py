import copy
import pickle
from datetime import datetime, timedelta
from itertools import pairwise

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

import kinesica
from kinesica import InputError, Planner
from kinesica.crowd.data.plane import as_complex, as_pairs
from kinesica.crowd.metrics.displacement import closest_approach
from kinesica.crowd.model.igp import Readout
from kinesica.crowd.model.protocol import Samples
from kinesica.crowd.navigation.barriers import Barriers
from kinesica.crowd.navigation.risk import Marginals, Risk
from kinesica.crowd.navigation.sampler import resample
from kinesica.crowd.simulation.baselines import ConstantVelocity, SampledConstantVelocity

NO_BONDS = np.zeros((0, 2)), np.zeros(0)


def drive(planner, people=lambda time: {}, start=(0, 0), period=0.4, seconds=30):
    path = [np.array(start, dtype=float)]
    for time in np.arange(0, seconds, period):
        plan = planner.step(time, path[-1], people(time))
        if plan.arrived:
            return np.array(path)
        assert np.linalg.norm(plan.velocity) <= planner.max_speed + 1e-9
        path.append(path[-1] + period * plan.velocity)
    pytest.fail(f"still at {path[-1]}")


def length(path):
    return np.linalg.norm(np.diff(path, axis=0), axis=1).sum()


def test_an_empty_floor_is_crossed_in_a_straight_line_at_top_speed(model):
    path = drive(Planner(model, (3, 4), max_speed=1.25))
    np.testing.assert_allclose(path, np.linspace([0, 0], [3, 4], 11), atol=1e-9)


@pytest.mark.parametrize("period", [0.1, 0.4])
@pytest.mark.parametrize("baseline", [None, ConstantVelocity(), SampledConstantVelocity()])
def test_it_passes_someone_who_walks_straight_at_it(model, baseline, period):
    path = drive(
        Planner(baseline or model, (6, 0)), lambda t: {"ann": (6 - 1.3 * t, 0)}, period=period
    )
    offsets = path - np.outer(6 - 1.3 * period * np.arange(len(path)), [1, 0])
    assert closest_approach(offsets[:-1], offsets[1:]).min() > 0.5
    assert length(path) < 6.6


def test_it_finds_the_way_out_of_a_dead_end_and_through_a_door(model):
    trap = [(-1, 1.5), (2, 1.5), (2, -1.5), (-1, -1.5)]
    walls = [trap, [(4, -9), (4, -0.5)], [(4, 0.5), (4, 9)], (5, 0.1)]
    path = drive(Planner(model, (7, 0), obstacles=walls))
    route = np.linspace(path[:-1], path[1:], 20).reshape(-1, 2)
    sides = [*pairwise(trap), *walls[1:3], (walls[3], walls[3])]
    assert cdist(route, np.vstack([np.linspace(a, b, 400) for a, b in sides])).min() >= 0.25
    assert length(path) < 13.5  # a point robot needs 10.6 m


def test_a_walled_off_goal_is_refused_from_a_known_start_and_otherwise_stops_the_robot(model):
    pen = [[(4, -1), (6, -1), (6, 1), (4, 1), (4, -1)]]
    with pytest.raises(InputError, match="no way to the goal"):
        Planner(model, (5, 0), obstacles=pen, start=(0, 0))
    plan = Planner(model, (5, 0), obstacles=pen).step(0, (0, 0), {})
    assert (plan.status, plan.command.tolist()) == ("blocked", [0, 0])
    assert "no way to the goal" in plan.reason


def test_it_takes_a_goal_that_is_free_now_although_people_are_about_to_cross_it():
    def queue(time):
        return {n: (2, time - 2.6 - 0.9 * n) for n in range(8)}

    planner, place, arrivals = Planner(ConstantVelocity(), (2, 0)), np.zeros(2), []
    planner.observe(-0.2, place, queue(-0.2))
    for time in np.arange(0, 5, 0.2):
        assert cdist([place], [*queue(time).values()]).min() > 0.5  # once there, it steps aside
        plan = planner.step(time, place, queue(time))
        place = place + 0.2 * plan.velocity
        arrivals += [time] * plan.arrived
    assert min(arrivals, default=np.inf) < 1.7


def test_frames_between_the_steps_do_not_slow_the_motors():
    planner = Planner(ConstantVelocity(), (9, 0), drive=kinesica.DifferentialDrive(0.8))
    for time in np.arange(5) / 10:
        planner.observe(time - 0.01, (0, 0), {})
        forward, _ = planner.step(time, (0, 0), {}, heading=0).command
    assert forward == pytest.approx(0.8 * 0.5)
    assert planner.step(60, (0, 0), {}, heading=0).command[0] == pytest.approx(0.8 * 0.6)


def test_the_plan_is_seeded_and_shifts_with_the_scene(model):
    def plan(shift):
        planner = Planner(model, shift + np.array([8, 0]), seed=1)
        planner.observe(0.0, shift, {"ann": shift + np.array([4.5, 0.1])})
        return planner.step(0.4, shift, {"ann": shift + np.array([4, 0.1])}).path - shift

    np.testing.assert_array_equal(plan(np.zeros(2)), plan(np.zeros(2)))
    np.testing.assert_allclose(plan(np.array([5e5, 5e6])), plan(np.zeros(2)), atol=1e-3)


def test_the_weights_hold_in_a_crowd_where_the_papers_collapse(model):
    random = np.random.default_rng(0)
    places = np.indices((8, 8)).reshape(2, -1).T * 1.3 - 4.55
    history = places[:, None] + 0.4 * np.arange(-3, 1)[:, None] * random.normal(0, 0.7, (64, 1, 2))
    planner = Planner(model, (8, 0))
    for step in range(4):
        plan = planner.step(0.4 * step, (0, 0), dict(enumerate(history[:, step])))
    weights = Readout().weights(model.forecast(history).sample(128))[:, 0]
    assert 1 / weights.square().sum() < 3
    assert plan.effective_size >= 64


def test_resampling_keeps_a_quarter_effective_and_favours_the_cheap():
    costs = np.linspace(0, 1000, 400)
    chosen, size = resample(costs, 4000, np.random.default_rng(0))
    shares = np.bincount(chosen) / 4000
    assert 100 <= size < 220
    assert 1 / (shares**2).sum() == pytest.approx(size, rel=0.02)
    assert shares[0] > 5 * shares[200:].max(initial=0)


def test_when_cornered_it_does_not_drive_through_someone(model):
    ring = dict(enumerate(as_pairs(0.75 * np.exp(2j * np.pi * np.arange(9) / 9))))
    planner, position = Planner(model, (6, 0), radius=0.3, person_radius=0.5), np.zeros(2)
    for time in np.arange(0, 10, 0.25):
        plan = planner.step(time, position, ring)
        position = position + 0.25 * plan.velocity
        assert np.linalg.norm(position) < 0.2
    assert (plan.status, plan.reason) == ("waiting", "People are in the way.")


def test_a_contact_is_worse_the_deeper_and_the_faster_it_is():
    times, point = np.array([0.2, 0.4]), np.zeros((1, 1, 2, 3))
    person = Marginals(np.ones((1, 1)), np.zeros((1, 1, 2), complex), point, np.array([0.25]))
    risk = Risk(person, times, 0j, 0.25, 10, 0.05 + 0 * times, NO_BONDS, 0)
    places = np.tile([0.35 + 0j, 0.2, 0.05], (2, 1))
    away, still, toward = (risk.harm(places, 0 * places + v, 6)[0] for v in (1, 0, -1))
    assert (np.diff(still) > 1).all()
    np.testing.assert_allclose(away, still)
    assert (toward > still + 4).all()


def test_it_joins_people_among_whom_its_goal_lies_without_circling(model):
    path = drive(Planner(model, (4, 0)), lambda time: {"ann": (4, 1), "bo": (4, -1)})
    assert length(path) < 4.1
    assert len(path) < 20


@pytest.mark.parametrize(("courtesy", "cuts"), [(0, True), (5, False)])
def test_it_goes_round_people_who_talk(model, courtesy, cuts):
    planner = Planner(model, (8, 0), temperament=kinesica.Temperament(courtesy=courtesy))
    path = drive(planner, lambda time: {"ann": (4, 1), "bo": (4, -1)})
    assert (abs(np.interp(4, *path.T)) < 1) == cuts


def test_risk_is_near_the_share_of_sampled_people_who_are_touched(model):
    history = np.array([[(3 - 0.5 * step, 0.1) for step in range(4)]])
    forecast = model.forecast(history, horizon=6)
    paths = forecast.path.numpy() + np.array([0, 0.3, 0.5, 0.8, 1.5])[:, None, None] * [0, 1]
    offsets = forecast.sample(4000).numpy() - paths
    sampled = (np.linalg.norm(offsets, axis=-1) < 0.5).mean(axis=0)
    person, times = Marginals.of(forecast)._replace(radii=np.array([0.25])), forecast.times.numpy()
    risk = Risk(person, times, 0j, 0.25, 10, 0 * times, (np.zeros((0, 6)), np.zeros(0)), 0)
    np.testing.assert_allclose(risk.chances(as_complex(paths).T).T, sampled, atol=0.15)


@pytest.mark.parametrize(
    "settings",
    [
        {"goal": (1, 2, 3)},
        {"goal": (np.nan, 0)},
        {"radius": 0},
        {"radius": 1e9},
        {"radius": 0.01, "obstacles": [(0, 0)]},
        {"seed": None},
        {"temperament": {"caution": 1}},
        {"obstacles": None},
        {"model": "pedestrians"},
        {"max_speed": "1"},
        {"drive": "differential"},
        {"obstacles": "floor.yaml"},
        {"obstacles": [(1, 2, 3)]},
    ],
)
def test_bad_settings_are_refused(model, settings):
    with pytest.raises(InputError, match=next(iter(settings))[:-1]):
        Planner(**{"model": model, "goal": (1, 1), **settings})


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copy_plans_exactly_as_the_original_and_leaves_it_alone(model, duplicate):
    def plans(planner, times):
        return [planner.step(t, (t, 0), {"ann": (5 - t, 0.1)}).path for t in times]

    original, untouched = Planner(model, (8, 0)), Planner(model, (8, 0))
    expected = plans(untouched, [0, 0.4, 0.8, 1.2])[2:]
    plans(original, [0, 0.4])
    np.testing.assert_array_equal(plans(duplicate(original), [0.8, 1.2]), expected)
    np.testing.assert_array_equal(plans(original, [0.8, 1.2]), expected)


def test_a_deep_copy_knows_people_whose_ids_are_objects(model):
    ann, live = object(), kinesica.LiveForecaster(model)
    live.observe(0, {ann: (0, 0)})
    twin = copy.deepcopy(live)
    twin.observe(0.4, {ann: (0.5, 0)})
    assert twin.ids == [ann]


def test_datetimes_give_the_plan_that_seconds_give(model):
    def plan(clock):
        planner = Planner(model, (8, 0))
        return [planner.step(clock(t), (t, 0), {"ann": (5 - t, 0.1)}) for t in (0, 0.25)][-1].path

    dated = plan(lambda time: datetime(2024, 1, 15) + timedelta(seconds=time))
    np.testing.assert_array_equal(dated, plan(float))


def test_a_plain_forecaster_is_asked_at_its_own_step_and_interpolated():
    class Steady:
        def forecast(self, history, dt, horizon):
            assert (history.shape[1], dt, horizon) == (8, 0.4, 8)
            return ConstantVelocity().forecast(history, dt, horizon)

    planner = Planner(Steady(), (8, 0))
    plan = [planner.step(t, (0, 0), {"ann": (5 - t, 2)}) for t in (0, 0.4)][-1]
    ann = as_pairs(planner._lookout.forecast(0.4, 0j, 1, 2, plan.times, Barriers(())).paths[0])
    np.testing.assert_allclose(ann, np.c_[4.6 - plan.times, 2 + 0 * plan.times], atol=1e-9)


def test_samples_count_with_their_mean_and_covariance():
    paths = np.random.default_rng(0).normal(size=(500, 1, 1, 2)) @ [[1, 0.5], [0, 2]]
    found = Marginals.of(Samples(torch.tensor(paths), torch.ones(1)))
    np.testing.assert_allclose(as_pairs(found.means[0, 0, 0]), paths.mean(axis=0)[0, 0])
    expected = np.cov(paths[:, 0, 0].T, bias=True)[np.triu_indices(2)]
    np.testing.assert_allclose(found.covariances[0, 0, 0], expected)


def test_too_few_particles_to_search_with_are_refused():
    with pytest.raises(InputError, match="particles must be a whole number from 8"):
        kinesica.Temperament(particles=7)
