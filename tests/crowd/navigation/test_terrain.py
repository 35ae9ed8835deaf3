import numpy as np
import pytest

import kinesica
from kinesica import ConstantVelocity, InputError, OccupancyMap, Planner
from kinesica.crowd.data.plane import as_complex, as_pairs
from kinesica.crowd.navigation import tiles
from kinesica.crowd.navigation.walls import Walls


def room(width, shift=0j, far=0.0):
    """A closed room whose door, at `shift`, is of this `width`, on a site that reaches `far`."""
    turn = np.exp(1j * shift.real * 20)
    wall = np.array([0.5j * width, 3j, 4 + 3j, 4 - 3j, -3j, -0.5j * width])
    walls = [as_pairs(shift + turn * wall), (far, far + 9)]
    return walls, as_pairs(shift + turn * np.array([-2 + 2j, 2 - 1j]))


def two_rooms(door=True):
    cells = np.zeros((60, 120), dtype=int)
    cells[:, 60], cells[5:25, 90:110], cells[7:23, 92:108], cells[45:, :15] = 100, 100, 0, -1
    cells[20:40, 60] *= not door
    return OccupancyMap(cells, 0.05)


def test_distances_are_those_of_brute_force_even_when_the_cache_overflows(monkeypatch):
    monkeypatch.setattr(tiles, "_MOST_TILES", 100)
    walls, random = Walls(room(0.7)[0]), np.random.default_rng(0)
    for _ in range(5):
        points = as_complex(random.normal(0, 1.2, (400, 2)))
        exact = abs(points[:, None] - walls.points).min(axis=1)
        np.testing.assert_allclose(
            walls.distance(points)[exact > 0.2], exact[exact > 0.2], atol=0.01
        )


@pytest.mark.parametrize("far", [0, 3000])
def test_a_door_is_open_to_a_robot_that_fits_wherever_it_is_and_however_large_the_site(far):
    for shift in as_complex(np.random.default_rng(far).random((6, 2))):
        walls, (start, goal) = room(0.7, shift, far)
        planner = Planner(ConstantVelocity(), goal, radius=0.3, obstacles=walls, start=start)
        assert planner.step(0, start, {}).status == "driving"
    with pytest.raises(InputError, match="out of reach"):
        Planner(
            ConstantVelocity(), goal, radius=0.3, obstacles=room(0.59, shift, far)[0], start=start
        )


@pytest.mark.parametrize(("width", "off_centre"), [(0.7, 0.035), (1.4, 0.15)])
def test_two_wheels_take_the_middle_of_a_door(travel, width, off_centre):
    walls, (start, goal) = room(width)
    drive = kinesica.DifferentialDrive()
    planner = Planner(
        ConstantVelocity(), goal, radius=0.3, max_speed=1, drive=drive, obstacles=walls
    )
    path, _ = travel(planner, start)
    assert abs(path[abs(path.real).argmin()].imag) < off_centre
    assert abs(path[:, None] - Walls(walls).points).min() > 0.31


@pytest.mark.parametrize("goal", [(3.02, 0.3), (0.3, 2.7), (9, 1), (5, 0.75)])
def test_a_goal_in_a_wall_the_unknown_or_a_pocket_is_refused_when_it_is_set(goal):
    settings = {"obstacles": two_rooms(), "tolerance": 0.2}
    with pytest.raises(InputError, match=r"^goal \("):
        Planner(ConstantVelocity(), goal, **settings)
    planner = Planner(ConstantVelocity(), (4, 2), **settings)
    before = planner.step(0, (1, 1), {})
    with pytest.raises(InputError, match=r"^goal \("):
        planner.head_for(goal)
    np.testing.assert_allclose(planner.step(0.1, (1, 1), {}).path, before.path, atol=0.3)


def test_a_goal_against_a_wall_is_reached_within_the_tolerance(travel):
    drive = kinesica.DifferentialDrive()
    path, _ = travel(
        Planner(ConstantVelocity(), (2, 0.15), drive=drive, obstacles=two_rooms()), (1, 1)
    )
    assert abs(path[-1] - (2 + 0.15j)) < 0.3
    assert path.imag.min() > 0.27


def test_a_way_that_closes_stops_the_robot_until_it_opens():
    planner = Planner(ConstantVelocity(), (4, 2), obstacles=two_rooms())
    assert planner.step(0, (1, 1), {}).status == "driving"
    planner.set_obstacles(two_rooms(door=False))
    plan = planner.step(0.1, (1, 1), {})
    assert (plan.status, plan.command.tolist()) == ("blocked", [0, 0])
    assert "no way" in plan.reason
    planner.set_obstacles(two_rooms())
    assert planner.step(0.2, (1, 1), {}).status == "driving"
    assert "unknown cell" in planner.step(0.3, (0.3, 2.7), {}).reason


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("velocity", [(1.3, 0), (0.5, 1.2)])
def test_forecasts_stay_on_their_side_of_a_wall_and_slide_along_it(model, plain, velocity):
    model = ConstantVelocity() if plain else model
    free = kinesica.LiveForecaster(model)
    walled = kinesica.LiveForecaster(model, obstacles=[[(1, -50), (1, 50)]])
    for time in np.linspace(-3, 0, 9):
        for live in free, walled:
            live.observe(time, {"ann": time * np.array(velocity), "bo": (4, time)})
    before, after = free.forecast(), walled.forecast()
    assert before.path[0, -1, 0] > 1.5
    np.testing.assert_allclose(after.path[0, -1, 1], before.path[0, -1, 1], atol=0.05)
    np.testing.assert_allclose(after.path[1], before.path[1], atol=1e-5)
    kinds = [after.path[None], after.mean[None], after.sample(1 if plain else 200)]
    kinds += [] if plain else [after.representatives(20), after.means.transpose(0, 1)]
    assert all((paths[:, 0, :, 0] < 1).all() for paths in kinds)


@pytest.mark.parametrize("cell", [-1, 100])
def test_a_map_without_a_free_cell_is_not_open_ground(cell):
    planner = Planner(ConstantVelocity(), (4, 2), obstacles=two_rooms())
    planner.set_obstacles(OccupancyMap(np.full((60, 120), cell), 0.05))
    assert planner.step(0, (1, 1), {"ann": (2, 1)}).status == "blocked"


def test_it_backs_out_of_a_doorway_for_someone_who_wants_to_come_through(travel):
    walls, _ = room(1.0)
    planner = Planner(
        ConstantVelocity(), (3, 0), drive=kinesica.DifferentialDrive(), obstacles=walls
    )
    for time, x in enumerate([-2, -1.4, -0.8]):
        planner.step(time / 10 - 1, (x, 0), {}, heading=0, velocity=(0, 0))
    path, plans = travel(planner, (-0.2, 0), people=lambda t: {"ann": (0.5, 0)} if t < 7 else {})
    assert path.real.min() < -1.2
    assert path.real[:70].max() < 0
    assert plans[50].status == "waiting"


def test_it_takes_another_door_when_someone_stays_in_the_first():
    walls = [[(0, 0.5), (0, 3), (4, 3), (4, 0.5)], [(0, -0.5), (0, -3), (4, -3), (4, -0.5)]]
    planner, place = Planner(ConstantVelocity(), (2, 0), obstacles=walls), np.array([-2.0, 0])
    for time in np.arange(0, 50, 0.4):
        plan = planner.step(time, place, {"ann": (0, 0)})
        place = place + 0.4 * plan.velocity
        assert np.linalg.norm(place) > 0.5
        assert time > 10 or abs(place[1]) < 2
        if plan.arrived:
            break
    assert plan.arrived


def test_a_first_pose_off_the_floor_stops_the_robot_without_raising():
    planner = Planner(ConstantVelocity(), (4, 2), obstacles=two_rooms())
    assert planner.step(0, (-3, -3), {}).status == "blocked"
    assert planner.step(0.1, (1, 1), {}).status == "driving"
