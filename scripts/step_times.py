"""Time a two-wheeled robot's planning steps among 50 people on Nav2's depot map, at 10 Hz.

The loop runs in real time, since the site is learned in a thread between the steps. The people are
synthetic: each walks straight at 0.7 to 1.4 m/s, and turns at the floor's edge.
"""

import sys
from time import perf_counter, sleep

import numpy as np

import kinesica
from kinesica.base.files import data_folder

PEOPLE, PERIOD, SECONDS, NOISE, MISSED = 50, 0.1, 30, 0.05, 0.1
CORNER, FLOOR = np.array([1.0, 1.0]), np.array([28.0, 13.0])
START, GOAL = (3, 8), (27, 9)

if __name__ == "__main__":
    floor, random = kinesica.read_map(data_folder("maps") / "depot.yaml"), np.random.default_rng(0)
    planner = kinesica.Planner(
        kinesica.load("pedestrians"),
        GOAL,
        radius=0.3,
        max_speed=1.0,
        drive=kinesica.DifferentialDrive(),
        obstacles=floor,
        start=START,
        learn="learn=false" not in sys.argv,
    )
    starts = FLOOR * random.random((PEOPLE, 2))
    velocities = random.uniform(0.7, 1.4, PEOPLE) * np.exp(2j * np.pi * random.random(PEOPLE))
    place, heading, spent, begun = complex(*START), 0.0, [], perf_counter()
    for time in np.arange(0, SECONDS, PERIOD):
        walked = starts + time * np.c_[velocities.real, velocities.imag]
        seen = random.normal(CORNER + abs((walked + FLOOR) % (2 * FLOOR) - FLOOR), NOISE)
        people = {n: point for n, point in enumerate(seen) if random.random() > MISSED}
        sleep(max(begun + time - perf_counter(), 0))
        before = perf_counter()
        plan = planner.step(time, (place.real, place.imag), people, heading=heading)
        spent.append(1000 * (perf_counter() - before))
        place += PERIOD * plan.command[0] * np.exp(1j * heading)
        heading += PERIOD * plan.command[1]
    median, high, most = np.percentile(spent, [50, 99, 100])
    print(f"Median {median:.1f} ms, 99th percentile {high:.1f} ms, longest {most:.1f} ms.")
    print(f"The robot got to ({place.real:.1f}, {place.imag:.1f}), and is {plan.status}.")
