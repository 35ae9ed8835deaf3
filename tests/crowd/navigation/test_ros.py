from types import SimpleNamespace as Message

import numpy as np

import kinesica


def vector(x=0.0, y=0.0, z=0.0):
    return Message(x=x, y=y, z=z)


def twist(forward=0.0, turn=0.0):
    return Message(linear=vector(forward), angular=vector(z=turn))


def pose(x, y, yaw=0.0):
    turned = Message(x=0, y=0, z=np.sin(yaw / 2), w=np.cos(yaw / 2))
    return Message(position=vector(x, y), orientation=turned)


def stamp(time):
    return Message(sec=int(time), nanosec=round(time % 1 * 1e9))


def test_messages_drive_a_robot_round_a_wall_and_anything_missing_stops_it():
    bridge = kinesica.RosBridge(kinesica.ConstantVelocity(), kinesica.DifferentialDrive(delay=0))
    place, yaw, sent, statuses = 11 + 1j, np.pi, twist(), []

    def tick(time, tracks=True):
        own = Message(pose=pose(place.real, place.imag, yaw))
        bridge.on_odometry(
            Message(header=Message(stamp=stamp(time)), pose=own, twist=Message(twist=sent))
        )
        if tracks:
            bridge.on_tracks(stamp(time - 0.05), {7: (15.5, 3.5)})
        command = bridge.command(time, twist)
        statuses.append(bridge.status)
        return command

    assert tick(99.6) == twist()
    cells = np.zeros((40, 60), dtype=int)
    cells[:20, 30] = 100
    info = Message(width=60, height=40, resolution=0.1, origin=pose(10, 0))
    bridge.on_map(Message(info=info, data=cells.ravel().tolist()))
    assert tick(99.7) == twist()
    bridge.on_goal(Message(pose=pose(40, 1)))
    assert tick(99.8) == twist()
    assert [status[:14] for status in statuses] == [
        "There is no ma",
        "There is no go",
        "goal (40, 1) i",
    ]

    bridge.on_goal(Message(pose=pose(15, 1)))
    for time in np.arange(100, 120, 0.1):
        sent = tick(time)
        place, yaw = place + 0.1 * sent.linear.x * np.exp(1j * yaw), yaw + 0.1 * sent.angular.z
        assert abs(place.real - 13.05) > 0.3 or place.imag > 2.1
    assert (bridge.status, abs(place - (15 + 1j)) < 0.3) == ("arrived", True)
    bridge.on_goal(Message(pose=pose(11, 1)))
    assert tick(120) != twist()
    assert (tick(122, tracks=False), bridge.status) == (twist(), "There are no recent tracks.")
    assert (bridge.command(124, twist), bridge.status) == (twist(), "There is no recent odometry.")
