"""From ROS 2's messages to a `Twist`. It reads their fields alone, so it imports nothing of ROS."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from kinesica.base.arguments import real_number
from kinesica.base.errors import InputError
from kinesica.crowd.model.protocol import Forecaster
from kinesica.crowd.navigation.drives import Base, require_base
from kinesica.crowd.navigation.maps import OccupancyMap
from kinesica.crowd.navigation.planner import Planner


class RosBridge:
    """Keeps the latest messages, which must all be in the map's frame, and plans from them.

    Args:
        model: Any forecaster.
        drive: A `DifferentialDrive` or an `OmnidirectionalDrive`.
        timeout: The seconds without odometry or tracks after which the robot is stopped.
        settings: Further arguments of `Planner`, such as `radius` and `max_speed`.

    Attributes:
        status: In words, what the robot is doing or why it is not moving.
    """

    def __init__(
        self, model: Forecaster, drive: Base, timeout: float = 1.0, **settings: Any
    ) -> None:
        require_base(drive)
        self._timeout = real_number(timeout, "timeout", above=0)
        self._planner = Planner(model, (0, 0), drive=drive, **settings)
        self._grid: Any = None
        self._odometry: Any = None
        self._goal: tuple[float, float] | None = None
        self._people: Mapping[Any, Any] = {}
        self._seen, self._new_goal, self._refusal = -math.inf, False, "There is no goal."
        self.status = self._refusal

    def on_map(self, grid: Any) -> None:
        """Take a `nav_msgs/OccupancyGrid`. One that has not changed costs little."""
        info, origin = grid.info, grid.info.origin
        cells = np.asarray(grid.data, dtype=np.int8).reshape(info.height, info.width)
        frame = info.resolution, (origin.position.x, origin.position.y, _yaw(origin.orientation))
        if self._grid != (cells.shape, cells.tobytes(), frame):
            self._planner.set_obstacles(OccupancyMap(cells, *frame))
            self._grid = cells.shape, cells.tobytes(), frame

    def on_odometry(self, odometry: Any) -> None:
        """Take a `nav_msgs/Odometry`."""
        self._odometry = odometry

    def on_tracks(self, stamp: Any, people: Mapping[Any, Any]) -> None:
        """Take each id's (x, y) in `people`, and the `stamp` of their message's header."""
        self._people, self._seen = people, _seconds(stamp)

    def on_goal(self, goal: Any) -> None:
        """Take a `geometry_msgs/PoseStamped`. Its orientation is not used."""
        self._goal, self._new_goal = (goal.pose.position.x, goal.pose.position.y), True

    def command(self, now: float, twist_type: Callable[[], Any]) -> Any:
        """A `twist_type` for the motors at `now`, in seconds. It is zero if the robot must stop."""
        twist, odometry = twist_type(), self._odometry
        self.status = self._lacking(now)
        if self.status:
            return twist
        pose, motion = odometry.pose.pose, odometry.twist.twist
        position, planner = (pose.position.x, pose.position.y), self._planner
        if self._new_goal:
            self._accept_goal(now, position)
        if self._refusal:
            self.status = self._refusal
            return twist
        sideways = [motion.linear.y] * (planner.drive.size - 2)
        velocity = motion.linear.x, *sideways, motion.angular.z
        heading = _yaw(pose.orientation)
        plan = planner.step(
            now, position, self._people, heading=heading, velocity=velocity, seen=self._seen
        )
        linear, turn = planner.drive.twist(plan.command)
        twist.linear.x, twist.linear.y, twist.angular.z = linear.real, linear.imag, float(turn)
        self.status = plan.reason or plan.status
        return twist

    def _lacking(self, now: float) -> str:
        if self._grid is None:
            return "There is no map."
        if self._odometry is None or now - _seconds(self._odometry.header.stamp) > self._timeout:
            return "There is no recent odometry."
        return "There are no recent tracks." if now - self._seen > self._timeout else ""

    def _accept_goal(self, now: float, position: tuple[float, float]) -> None:
        self._planner.observe(now, position, {})
        self._new_goal, self._refusal = False, ""
        try:
            self._planner.head_for(self._goal)  # type: ignore[arg-type]
        except InputError as error:
            self._refusal = str(error)


def _seconds(stamp: Any) -> float:
    return stamp.sec + stamp.nanosec / 1e9


def _yaw(q: Any) -> float:
    return math.atan2(2 * (q.w * q.z + q.x * q.y), q.w**2 + q.x**2 - q.y**2 - q.z**2)
