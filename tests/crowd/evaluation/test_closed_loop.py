from dataclasses import replace

import numpy as np
import pytest
from hydra.utils import instantiate

import kinesica
from kinesica import CrowdNavBenchmark, IndoorTrials, InputError
from kinesica.commands.conf import read_conf
from kinesica.crowd.data.datasets import Dataset
from kinesica.crowd.navigation.trials.rivals import KalmanTracks, RivalSettings
from kinesica.crowd.navigation.trials.trial import Trial


class Blind:
    """Drives straight at the goal, or on two wheels straight ahead."""

    def __init__(self, trip):
        self.trip = trip

    def step(self, time, position, people, **measured):
        ahead = self.trip.goal - position
        return (1, 0) if self.trip.drive else ahead / np.linalg.norm(ahead)


def planner(trip):
    return kinesica.Planner(kinesica.load("pedestrians"), **vars(trip), learn=False)


def test_crowdnavs_people_avoid_each_other_and_ignore_the_robot():
    benchmark = CrowdNavBenchmark()
    one, other = benchmark.world(0), benchmark.world(0)
    for step in range(19):
        one.advance(step / 4, np.zeros(2))
        other.advance(step / 4, np.ones(2))
        gaps = abs(one.places - one.places[:, None]) - one.radii - one.radii[:, None]
        assert gaps[np.triu_indices(20, 1)].min() > 0.1
    np.testing.assert_array_equal(one.places, other.places)
    assert abs(one.places).mean() < 7
    assert abs(other.robot.velocity) == pytest.approx(1)
    assert (replace(benchmark, split="validation").world(0).trip.goal != one.trip.goal).all()


def test_the_planner_gets_through_crowdnav_where_a_blind_driver_does_not():
    table = CrowdNavBenchmark("validation", 4).compare({"planner": planner, "blind": Blind})
    assert table.successes["planner"].all()
    assert table.contacts["blind"].sum() >= 2


def test_wall_contacts_are_counted():
    score = IndoorTrials(episodes=1, layouts=["doorway"]).compare({"blind": Blind}).iloc[0]
    assert (score.wall_contacts, score.arrivals) == (1, 0)


@pytest.mark.parametrize(
    ("person", "toward"), [([1, 1, 1], 1), ([-2, -1, 0.1], 0)], ids=["ahead", "from behind"]
)
def test_a_contact_is_told_apart_by_who_moved_toward_whom(person, toward):
    crowd = np.column_stack([person, [0.4 + 2j] * 3, [0.4 - 2j] * 3])
    path, ones, trip = np.array([0, 0.25, 0.5]) + 0j, np.ones(3), IndoorTrials().world(0).trip
    people = crowd, np.full((3, 3), 0.25), np.zeros((3, 3)), np.array([[1, 2]])
    score = Trial(trip, 0.25, True, path, ones + 0j, ones, *people).score()
    assert (score["contacts"], score["contacts_toward"], score["successes"]) == (1, toward, 0)
    assert (score["interruptions"], score["duration"]) == (1, 0.5)


def test_a_run_scores_the_planner_the_baselines_and_the_users_driver():
    evaluation = instantiate(read_conf("crowd/evaluation/indoors"))
    evaluation = replace(evaluation, split="validation", episodes=1, layouts=["groups"])
    mine = {"mine": lambda trip: kinesica.Planner(kinesica.ConstantVelocity(), **vars(trip))}
    scenes = [kinesica.simulate_crowd(3)]
    report = replace(evaluation, drivers=mine)(
        kinesica.load("pedestrians"), Dataset([], scenes, [])
    )
    assert (report.metrics["indoors/successes"], report.metrics["indoors/interruptions"]) == (1, 0)
    for name in "velocity_obstacles", "dynamic_window", "mine":
        assert report.metrics[f"indoors/{name}/arrivals"] == 1
    frames, _ = report.animations["indoors"]
    assert frames[0].tobytes() != frames[20].tobytes()


def test_the_baselines_filter_is_the_gaussian_posterior():
    times, seen = np.array([0, 0.1, 0.4, 0.5, 1.0]), np.random.default_rng(0).normal(size=5)
    tracks = KalmanTracks(RivalSettings(agility=0.6, noise=0.07))
    for time, x in zip(times, seen, strict=True):
        tracks.update(time, {"ann": (x, 0)})
    low, high = np.minimum.outer(times, times), np.maximum.outer(times, times)
    prior = 1e6 + low * high + 0.6**2 * low**2 * (3 * high - low) / 6
    mean = prior[-1] @ np.linalg.solve(prior + 0.07**2 * np.eye(5), seen)
    assert tracks.at(1.0)[0][0] == pytest.approx(mean, abs=1e-5)


@pytest.mark.parametrize(
    "settings",
    [{"layouts": ["hall"]}, {"drive": None}, {"episodes": 0}, {"drivers": {"planner": Blind}}],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(InputError, match=f"^{next(iter(settings))} must"):
        IndoorTrials(**settings)
