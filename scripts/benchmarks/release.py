"""Today's code beside release 0.1.0, which is unpacked from the repository's history."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np

import kinesica
from benchmarks import workloads
from benchmarks.harness import Race, case, repeat
from kinesica.crowd.data.datasets import benchmark_fold
from kinesica.crowd.data.windows import cut_windows

COMMIT = "f823111"
ROOT = Path(__file__).resolve().parents[2]
RUNS = ROOT / "tests/stored/0.1.0/runs"  # which both can open
TAKE = "zeggs_speech/067_Speech_2"
NO_SLOWER = 1 / 1.2  # than by a fifth


def beside_release(scratch, workload, *arguments, calls=1, must=NO_SLOWER, today=()):
    """A race of one of `workloads` against itself, in a process that imports the release.

    The arguments in `today` are added on our side alone.
    """
    folder, archive = scratch / "release", scratch / "release.tar"
    subprocess.run(["git", "archive", "-o", archive, COMMIT, "src", "conf"], cwd=ROOT, check=True)
    shutil.unpack_archive(archive, folder, filter="data")
    release = workloads.worker(workload, arguments, calls, os.environ, folder / "src")
    ours = repeat(workload(*arguments, *today), calls)
    return Race(ours, release, "0.1.0", must, ours_scale=1 / calls, baseline_scale=1 / calls)


def ten_people():
    """The histories of a window of zara2 that holds ten."""
    windows = cut_windows(benchmark_fold("zara2").test, 0.4)
    cases = windows.select(windows.complete)
    return cases.history[cases.window == np.flatnonzero(np.bincount(cases.window) == 10)[0]]


@case("20 paths for 10 people, beside 0.1.0")
def representatives(data, scratch):
    return beside_release(scratch, workloads.twenty_paths, ten_people(), False, calls=50, must=1.5)


@case("20 paths and the best one for 10 people, beside 0.1.0")
def with_best_path(data, scratch):
    return beside_release(scratch, workloads.twenty_paths, ten_people(), True, calls=50, must=1.5)


def small_forecast(scratch, **options):
    table = kinesica.simulate_crowd(20).to_frame()
    table[table.time < 15].to_csv(scratch / "tracks.csv", index=False)
    files = f"input={scratch / 'tracks.csv'}", f"output={scratch / 'out.csv'}"
    return beside_release(scratch, workloads.whole_process, "forecast", *files, **options)


@case("`kinesica forecast learn=false` on a small file, beside 0.1.0")
def forecast_command(data, scratch):
    return small_forecast(scratch, today=["learn=false"])


@case("`kinesica forecast`, adapting to that file, beside 0.1.0, which cannot")
def adapting_command(data, scratch):
    return small_forecast(scratch)


@case("A live frame and forecast of 50 people, beside 0.1.0")
def live(data, scratch):
    return beside_release(scratch, workloads.live_frame, 50, calls=20)


@case("A planning step among 50 people, beside 0.1.0")
def plan(data, scratch):
    return beside_release(scratch, workloads.planning_step, 50, calls=10)


@case("Reading Grand Central's tracks, beside 0.1.0")
def tracks(data, scratch):
    file = data / "grand_central/tracks.csv"
    return beside_release(scratch, workloads.reading, "read_scene", file)


@case("Reading 69 s of BVH on 75 joints, beside 0.1.0")
def bvh(data, scratch):
    return beside_release(scratch, workloads.reading, "read_motion", data / f"{TAKE}.bvh")


@case("69 s of speech to BVH with a small `lively` model, beside 0.1.0")
def lively(data, scratch):
    files = RUNS / "lively", data / f"{TAKE}.wav", scratch / "out.bvh"
    return beside_release(scratch, workloads.speech_to_bvh, *files)


@case("Writing a player for 60 s of gestures, beside 0.1.0")
def player(data, scratch):
    return beside_release(scratch, workloads.player, 60, scratch / "out.html")


@case("`kinesica animate` to a player, 69 s with that model, beside 0.1.0")
def player_command(data, scratch):
    files = f"input={data / TAKE}.wav", f"output={scratch / 'out.html'}"
    return beside_release(
        scratch, workloads.whole_process, "animate", f"model={RUNS}/lively", *files
    )


@case("Writing an MP4 of 5 s of gestures, beside 0.1.0")
def video(data, scratch):
    return beside_release(scratch, workloads.video, 5, scratch / "out.mp4")


@case("`kinesica compare` on 200 runs, beside 0.1.0")
def compare(data, scratch):
    for number in range(200):
        (folder := scratch / "runs" / str(number)).mkdir(parents=True)
        shutil.copy(RUNS / ("gp", "gp_smooth", "mixture")[number % 3] / "result.json", folder)
    return beside_release(scratch, workloads.whole_process, "compare", scratch / "runs")


@case("The paper's joint fit on EWAP's ETH scene, beside 0.1.0")
def joint(data, scratch):
    return beside_release(scratch, workloads.fitting, "Joint", RUNS / "gp", data / "ewap/seq_eth")


@case("The paper's bagged fit on EWAP's ETH scene, beside 0.1.0")
def bagged(data, scratch):
    return beside_release(scratch, workloads.fitting, "Bagged", RUNS / "gp", data / "ewap/seq_eth")
