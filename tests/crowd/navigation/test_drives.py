import numpy as np
import pytest

from kinesica import ConstantVelocity, DifferentialDrive, InputError, OmnidirectionalDrive, Planner


@pytest.mark.parametrize("kind", [DifferentialDrive, OmnidirectionalDrive])
def test_commands_and_plans_keep_the_limits_and_end_at_rest(model, travel, kind):
    drive = kind(max_acceleration=0.6, max_turn_rate=1.2, max_turn_acceleration=2.0)
    planner = Planner(model, (5, 0), max_speed=1.0, drive=drive)
    path, plans = travel(planner, heading=2.5, people=lambda time: {"ann": (8 - time, 0.1)})
    commands = np.array([0 * plans[0].command, *(plan.command for plan in plans)])
    speeds, turns = np.linalg.norm(commands[:, :-1], axis=1), commands[:, -1]
    assert 0.8 < speeds.max() < 1 + 1e-9
    assert abs(turns).max() < 1.2 + 1e-9
    assert abs(np.diff(speeds)).max() < 0.06 + 1e-9
    assert abs(np.diff(turns)).max() < 0.2 + 1e-9
    for plan in plans:
        interval = plan.times[1] - plan.times[0]
        planned = np.linalg.norm(np.diff(plan.path, axis=0), axis=1) / interval
        assert abs(np.diff(planned)).max() < 1.05 * 0.6 * interval
    assert abs(path - (8 - 0.1 * np.arange(len(path)) + 0.1j)).min() > 0.5
    assert abs(path[-1] - 5) < 0.3
    assert not commands[-2:].any()


@pytest.mark.parametrize("period", [0.1, 0.3])
def test_on_an_empty_floor_it_turns_once_and_does_not_weave(travel, period):
    planner = Planner(ConstantVelocity(), (6, 0), drive=DifferentialDrive(delay=period))
    path, plans = travel(planner, heading=2.0, period=period)
    assert period * sum(abs(plan.command[1]) for plan in plans) < 3.2
    assert abs(np.diff(path)).sum() < 6.2


def test_it_plans_from_the_measured_motion_and_allows_for_the_delay():
    planner = Planner(ConstantVelocity(), (0, 20), max_speed=1, drive=DifferentialDrive(delay=0.5))
    plan = planner.step(0, (0, 0), {}, heading=np.pi / 2, velocity=(1, 0))
    np.testing.assert_allclose(plan.path, np.outer(plan.times, [0, 1]), atol=1e-6)
    assert plan.times[0] > 0.5


def test_commands_do_not_run_away_from_a_robot_that_is_held():
    planner = Planner(ConstantVelocity(), (20, 0), drive=DifferentialDrive())
    plans = [planner.step(k / 10, (0, 0), {}, heading=0, velocity=(0, 0)) for k in range(30)]
    assert plans[-1].command[0] == pytest.approx(0.4)


def test_faults_of_the_program_are_refused():
    with pytest.raises(InputError, match="max_turn_rate"):
        DifferentialDrive(max_turn_rate=0)
    planner = Planner(ConstantVelocity(), (1, 0), drive=OmnidirectionalDrive())
    with pytest.raises(InputError, match="heading must be given"):
        planner.step(0, (0, 0), {})
    with pytest.raises(InputError, match="velocity must be 3 numbers"):
        planner.step(0, (0, 0), {}, heading=0, velocity=(0, 0))
