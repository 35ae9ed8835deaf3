"""Choose the closed-loop baselines' settings, on validation episodes.

It tries other values of one setting after another, and keeps each change that helps.
"""

from dataclasses import replace
from functools import partial

import kinesica
from kinesica.crowd.navigation.trials import rivals

CROWDNAV = kinesica.CrowdNavBenchmark(split="validation", episodes=40)
INDOORS = kinesica.IndoorTrials(split="validation", episodes=16)
CHANGES = [
    {"margin": 0.35},
    {"caution": 8.0},
    {"caution": 100.0},
    {"horizon": 1.6},
    {"growth": 0.25},
    {"foresight": 0.8},
]


def loss(evaluation, driver, settings):
    """Failures, with contacts toward someone twice; then near misses and time, to break ties."""
    table = evaluation.compare({"rival": partial(driver, settings=settings)})
    near_misses = (0.1 - table.clearance).clip(lower=0)
    faults = 1 - table.successes + table.contacts_toward + table.wall_contacts + near_misses
    print(" ", settings, table.mean().round(2).to_dict(), flush=True)
    return faults.mean() + table.duration.fillna(60).mean() / 100


if __name__ == "__main__":
    for evaluation, start in (INDOORS, rivals.RivalSettings()), (CROWDNAV, rivals.EXACT_SIGHT):
        for driver in rivals.VelocityObstacleRival, rivals.DynamicWindowRival:
            best, least = start, loss(evaluation, driver, start)
            for change in CHANGES:
                if (found := loss(evaluation, driver, replace(best, **change))) < least:
                    best, least = replace(best, **change), found
            print(evaluation.prefix, driver.__name__, best, flush=True)
