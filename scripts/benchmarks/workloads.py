"""Work that release 0.1.0 can do as well as today's code, so it uses only what both have.

Run as a module, this does one piece of work for each line that it reads. See `worker`.
"""

import copy
import os
import pickle
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np

import kinesica
from benchmarks.harness import command

TIMES = np.linspace(-3.2, 0, 33)  # of a tracker at 10 Hz
GOAL = np.array([8.0, 0.0])


def crowd(people):
    """(people, 33, 2) Walkers around the origin, one to every 2.5 square metres."""
    random, side = np.random.default_rng(0), np.sqrt(2.5 * people)
    places, velocities = (
        random.uniform(-side / 2, side / 2, (people, 2)),
        random.normal(0, 0.8, (people, 2)),
    )
    return places[:, None] + TIMES[:, None] * velocities[:, None]


def twenty_paths(history, best):
    model = kinesica.load("pedestrians")

    def work():
        forecast = model.forecast(history)
        return forecast.representatives(20), forecast.path if best else None

    return work


def planning_step(people, obstacles=()):
    history = crowd(people)
    planner = kinesica.Planner(kinesica.load("pedestrians"), GOAL, obstacles=obstacles)
    for step, time in enumerate(TIMES):
        planner.observe(time, (0, 0), dict(enumerate(history[:, step])))
    return lambda: planner.step(0.0, (0, 0), dict(enumerate(history[:, -1])))


def live_frame(people):
    history, tracker = crowd(people), kinesica.LiveForecaster(kinesica.load("pedestrians"))
    for step, time in enumerate(TIMES):
        tracker.observe(time, dict(enumerate(history[:, step])))
    return lambda: (tracker.observe(0.0, dict(enumerate(history[:, -1]))), tracker.forecast())


def whole_process(*arguments):
    return command(*arguments)


def reading(reader, file):
    return partial(getattr(kinesica, reader), file)


def speech_to_bvh(run, speech, output):
    generator = kinesica.load(run)
    return lambda: generator.animate(speech).save(output)


def player(seconds, output):
    from kinesica.gesture.data.synthetic import synthetic_take
    from kinesica.gesture.render.page import write_page

    audio, motion = synthetic_take(seconds, seed=0)
    return partial(write_page, motion, audio, output)


def video(seconds, output):
    from kinesica.gesture.data.synthetic import synthetic_take
    from kinesica.gesture.render.video import write_video

    audio, motion = synthetic_take(seconds, seed=0)
    return partial(write_video, motion, audio, output)


def fitting(strategy, run, tracks):
    from kinesica.crowd.fitting import strategies

    scene, model = kinesica.read_scene(tracks), kinesica.load(run)
    return lambda: getattr(strategies, strategy)().fit(copy.deepcopy(model), [scene])


def worker(workload, arguments, calls, environment, source):
    """A side of a race: `calls` of a `workload`, in a process that takes kinesica from `source`."""
    paths = os.pathsep.join(map(str, [source, Path(__file__).parents[1]]))
    process = subprocess.Popen(  # which ends with this process, when its input closes
        [sys.executable, "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=environment | {"PYTHONPATH": paths},
    )

    def ask(order):
        process.stdin.write(order)
        process.stdin.flush()
        if not (answer := process.stdout.readline()):
            raise RuntimeError(f"The worker on {source} failed.")
        return answer.decode()

    if not ask(pickle.dumps((workload.__name__, arguments, calls))).startswith(str(source)):
        raise RuntimeError(f"The worker did not import kinesica from {source}.")
    return partial(ask, b"\n")


if __name__ == "__main__":
    name, arguments, calls = pickle.load(sys.stdin.buffer)
    answers, sys.stdout = sys.stdout, sys.stderr
    work = globals()[name](*arguments)
    print(kinesica.__file__, file=answers, flush=True)
    for _ in sys.stdin.buffer:
        for _ in range(calls):
            work()
        print("done", file=answers, flush=True)
