import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import torch
from threadpoolctl import threadpool_limits

import kinesica
from kinesica.base.threads import single_threaded

TASKS = Path("/proc/self/task")
WALL = [[(-9.0, 3.0), (9.0, 3.0)]]


def with_a_pool(work):
    """What `work` returns in a new thread, in which torch may use two."""

    def run():
        torch.get_num_threads()
        with threadpool_limits(2, "openmp"):
            return work()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(run).result()


def starts_a_pool(work):
    """Whether the kernel lists a new thread after `work`. Each caller of OpenMP gets its own."""

    def watched():
        before = set(TASKS.iterdir())
        work()
        return bool(set(TASKS.iterdir()) - before)

    return with_a_pool(watched)


def test_the_limit_holds_for_one_thread_and_ends_with_its_block():
    def counts():
        with suppress(KeyError), single_threaded():
            inside = torch.get_num_threads(), with_a_pool(torch.get_num_threads)
            raise KeyError
        return *inside, torch.get_num_threads()

    assert with_a_pool(counts) == (1, 2, 2)


@pytest.fixture(scope="module")
def frames_work():
    rng, model = np.random.default_rng(0), kinesica.load("pedestrians")
    history = rng.uniform(-9, 9, (300, 1, 2)) + rng.normal(0, 0.4, (300, 1, 2)) * np.c_[-7:1]
    people, forecast = dict(enumerate(history[:, -1])), model.forecast(history)
    tracker = kinesica.LiveForecaster(model, obstacles=WALL)
    tracker.observe(0.0, people)
    planner = kinesica.Planner(model, (8, 0), obstacles=WALL)
    gp = kinesica.load(Path(__file__).parents[1] / "stored/0.1.0/runs/gp")
    speaker = kinesica.load("speaker")
    stream, chunk = speaker.stream(16_000, seed=0), speaker.idle(1)[:3]
    retarget = kinesica.mannequin_character().retargeter(speaker.body.skeleton, speaker.body)
    return {
        "forecast": lambda: model.forecast(history),
        "GP": lambda: gp.forecast(history),
        "summaries": lambda: (forecast.mean, forecast.weights, forecast.covariances, forecast[1:]),
        "paths": lambda: (forecast.path, forecast.sample(20), forecast.representatives(5)),
        "regions": lambda: (forecast.level(forecast.path), forecast.log_density(forecast.path)),
        "live forecast": tracker.forecast,
        "plan": lambda: planner.step(0.0, (0, 0), people),
        "stream": lambda: (stream.push(rng.normal(0, 0.1, 16_000)), stream.finish()),
        "retarget": lambda: retarget(chunk),
    }


@pytest.mark.skipif(not TASKS.is_dir(), reason="needs Linux's list of threads")
def test_the_work_for_a_frame_never_waits_for_a_pool(frames_work):
    assert starts_a_pool(lambda: torch.ones(10**6).exp())
    assert [name for name, work in frames_work.items() if starts_a_pool(work)] == []


@pytest.mark.parametrize(("asked", "used"), [({}, "1"), ({"OMP_NUM_THREADS": "2"}, "2")])
def test_a_tool_uses_one_thread_unless_asked_for_more(tmp_path, asked, used):
    if os.cpu_count() < 2:
        pytest.skip("needs two cores")
    unset = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}
    script = (
        "from kinesica.cli import main; main(['forecast', 'input=absent.csv', 'output=out.csv']);"
        "import torch; print(torch.get_num_threads())"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", script], env=unset | asked, cwd=tmp_path, text=True
    )
    assert printed.strip() == used
