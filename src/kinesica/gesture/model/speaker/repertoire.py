"""The speaker's gestures as postures, from the tables of repertoire.toml."""

import tomllib
from pathlib import Path
from typing import Any

import numpy as np

from kinesica.gesture.model.speaker.posture import ANGLES, REACHING, SHAPING, posture
from kinesica.gesture.model.speaker.skeleton import SIDES
from kinesica.gesture.model.speaker.timeline import Timeline

FILE = Path(__file__).with_name("repertoire.toml")


class Repertoire:
    """Hand shapes, rests, gestures and cues. By default the `tables` are those that ship."""

    def __init__(self, tables: dict[str, Any] | None = None) -> None:
        self.tables = tables or tomllib.loads(FILE.read_text(encoding="utf-8"))
        self.rests, self.cues = self.tables["rests"], self.tables["cues"]
        self.gestures = list(self.tables["gestures"].values())

    def arm(self, key: dict[str, Any], side: str) -> np.ndarray:
        """The posture that is 0 but for the arm on `side`, which is as `key` says."""
        angles = [*key["arm"], *self.tables["hands"][key["hand"]], key.get("shrug", 0)]
        return posture(dict(zip((*REACHING, *SHAPING, "shrug"), angles, strict=True)), side)

    def both_arms(self, key: dict[str, Any]) -> np.ndarray:
        """The same for both arms."""
        return np.sum([self.arm(key, side) for side in SIDES], axis=0)

    def cue(self, name: str) -> tuple[np.ndarray, int]:
        """The postures (frames, angles) of a cue, and the frame of its stroke."""
        keys = self.cues[name]["keys"]
        postures = [
            self.both_arms(self.rests["side"] | key)
            + posture({angle: key[angle] for angle in key if angle in ANGLES})
            for key in keys
        ]
        timeline, first = Timeline(postures[0]), keys[0]["at"]
        for before, key, goal in zip(keys, keys[1:], postures[1:], strict=False):
            timeline.move(goal - timeline.goal, key["at"] - before["at"], before["at"] - first)
        timeline.now = keys[-1]["at"] - first + 4  # the fingers trail
        return timeline.take()[0], -first
