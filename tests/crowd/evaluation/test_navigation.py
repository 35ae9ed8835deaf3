import numpy as np
import pytest
from hydra.utils import instantiate

import kinesica
from kinesica.commands.conf import read_conf
from kinesica.crowd.data.datasets import Dataset, split_people
from kinesica.crowd.data.scene import Scene
from kinesica.crowd.navigation.baselines import (
    StraightLine,
    VelocityObstacleDriver,
    VelocityObstacles,
)
from kinesica.crowd.navigation.replay import Episode

NAVIGATION = instantiate(read_conf("crowd/evaluation/navigation"))
TIME = 0.4 * np.arange(16)
WALKER = (TIME, np.column_stack([TIME, 0 * TIME]))  # 6 m along x, at 1 m/s


def scene_of(*tracks):
    ids = np.repeat(np.arange(len(tracks)), [len(time) for time, _ in tracks])
    return Scene.from_rows(ids, *(np.concatenate(part) for part in zip(*tracks, strict=True)))


def standing(place, first=0):
    return TIME[first:], np.tile(place, (len(TIME) - first, 1))


def straight_score(*others):
    episode = Episode.of(scene_of(WALKER, *others), 0, max_speed=1.5)
    return NAVIGATION.score(episode, episode.drive(StraightLine(episode.goal, 1.5), 0.3))


def test_the_measures_of_a_straight_drive_past_someone():
    expected = {"arrivals": 1, "collisions": 0, "foreseeable_collisions": 0, "clearance": 0.3}
    expected |= {"time_frozen": 0, "length_ratio": 1, "duration_ratio": 4 / 6}
    assert straight_score(standing([3.3, 0.8])) == pytest.approx(expected)


def test_a_touch_between_frames_counts():
    score = straight_score(standing([3.3, 0.45]))  # 0.54 m from the robot at the nearest frames
    assert (score["collisions"], score["foreseeable_collisions"]) == (1, 1)
    assert score["clearance"] == pytest.approx(-0.05)


def test_someone_who_appears_on_the_robot_counts_but_was_not_foreseeable():
    score = straight_score(standing([3.0, 0.0], first=5))
    assert (score["collisions"], score["foreseeable_collisions"]) == (1, 0)


def test_a_robot_that_never_moves_is_frozen_and_does_not_arrive():
    episode = Episode.of(scene_of(WALKER), 0, max_speed=1.5)
    score = NAVIGATION.score(episode, episode.drive(StraightLine(episode.goal, 0.0), 0.3))
    assert score["arrivals"] == 0
    assert score["time_frozen"] == pytest.approx(2 * 6 + 10, abs=0.41)
    assert np.isnan(score["length_ratio"])


def test_a_driver_sees_nothing_from_after_its_frame():
    slow = 0.8 * np.arange(8)  # frames fall between these sightings
    onward, turning = np.column_stack([slow, 3 + 0 * slow]), np.column_stack([slow, 3 + (slow > 2)])
    one, other = (
        Episode.of(scene_of((slow, onward), (slow, track)), 0, 1.5) for track in (onward, turning)
    )
    np.testing.assert_array_equal(one.seen[: 8 + 6], other.seen[: 8 + 6])
    assert other.crowd[5, 0, 1] == pytest.approx(3.5, abs=0.01)


def test_a_trip_that_starts_in_contact_is_no_episode():
    dataset = Dataset([], [], [scene_of(WALKER, standing([0, 0.3]))])
    assert list(NAVIGATION.episodes_of(dataset)) == []


def test_the_planner_arrives_untouched_where_a_straight_line_collides():
    oncoming = (TIME, np.column_stack([7 - TIME, 0.1 + 0 * TIME]))
    train = split_people([kinesica.simulate_crowd(10)]).train
    report = NAVIGATION(
        kinesica.load("pedestrians"), Dataset(train, [], [scene_of(WALKER, oncoming)])
    )
    metrics = {name.removeprefix("navigation/"): value for name, value in report.metrics.items()}
    assert (metrics["episodes"], metrics["arrivals"], metrics["collisions"]) == (2, 1, 0)
    assert metrics["straight_line/collisions"] == 1
    assert 1 < metrics["length_ratio"] < 1.15
    assert metrics["igp/arrivals"] == metrics["social_force/arrivals"] == 1
    frames, _ = report.animations["navigation"]
    assert frames[0].tobytes() != frames[10].tobytes()


def test_velocity_obstacles_keep_their_margin_and_no_more():
    oncoming = (TIME, np.column_stack([7 - TIME, 0.1 + 0 * TIME]))
    episode = Episode.of(scene_of(WALKER, oncoming), 0, max_speed=1.5)
    driver = VelocityObstacleDriver(VelocityObstacles(0.3, 2, 100), episode.goal, 1.5, contact=0.5)
    score = NAVIGATION.score(episode, episode.drive(driver, 0.3))
    assert score["arrivals"] == 1
    assert 0.29 < score["clearance"] < 0.35


def test_runs_use_the_planner_that_the_library_gives():
    assert NAVIGATION.planner == kinesica.Temperament()
