"""Choose the velocity-obstacle baseline's settings, on scenes that it is not tested in."""

from itertools import islice, product

import numpy as np
import pandas as pd

import kinesica
from kinesica.base.files import data_folder
from kinesica.crowd.data.datasets import Dataset
from kinesica.crowd.evaluation.navigation import Navigation
from kinesica.crowd.model.igp import Readout
from kinesica.crowd.navigation.baselines import VelocityObstacleDriver, VelocityObstacles

NAVIGATION = Navigation(social_force=kinesica.SocialForce(), igp=Readout())
EPISODES = 60  # of each scene
STAGGER = 16.0  # seconds between the copies in the dense crowd
LONGEST = 1.08  # the length ratio that a baseline may reach
GRIDS = [  # of margins, horizons and cautions; the second goes on where the first was best
    ([0.15, 0.3, 0.45, 0.65], [0.5, 0.8, 1.2, 2.0], [3.0, 8.0, 30.0]),
    ([0.15, 0.22, 0.3], [1.2, 2.0, 3.0], [60.0, 200.0, 1000.0]),
]


def overlaid(scene, copies=4):
    """A dense crowd: `copies` of `scene`, each turned further about its centre."""
    points = (scene.position - scene.position.mean(axis=0)) @ [1, 1j]
    turned = np.outer(np.exp(2j * np.pi * np.arange(copies) / copies), points).ravel()
    ids = np.add.outer(len(scene.ids) * np.arange(copies), scene.person).ravel()
    # Copies that started together would all be in the same formation.
    time = np.add.outer(STAGGER * np.arange(copies), scene.time).ravel()
    return kinesica.Scene.from_rows(ids, time, np.c_[turned.real, turned.imag])


def episodes():
    folder = data_folder("eth_ucy")
    zara03 = kinesica.read_scene(folder / "zara1/train/crowds_zara03_train.txt", fps=25)
    hotel = kinesica.read_scene(folder / "hotel/test/biwi_hotel.txt", fps=25)
    return [
        episode
        for scene in (zara03, hotel, overlaid(zara03))
        for episode in islice(NAVIGATION.episodes_of(Dataset([], [], [scene])), EPISODES)
    ]


def score(obstacles, episodes):
    contact, scores = NAVIGATION.radius + NAVIGATION.person_radius, []
    for episode in episodes:
        driver = VelocityObstacleDriver(obstacles, episode.goal, NAVIGATION.max_speed, contact)
        scores.append(NAVIGATION.score(episode, episode.drive(driver, NAVIGATION.tolerance)))
    return pd.DataFrame(scores).mean().to_dict()


if __name__ == "__main__":
    trips = episodes()
    candidates = [VelocityObstacles(*values) for grid in GRIDS for values in product(*grid)]
    table = pd.DataFrame([vars(each) | score(each, trips) for each in candidates])
    allowed = table[(table.length_ratio < LONGEST) & (table.arrivals > 0.99)]
    print(
        allowed.sort_values(["collisions", "foreseeable_collisions", "length_ratio"])
        .round(3)
        .to_string()
    )
