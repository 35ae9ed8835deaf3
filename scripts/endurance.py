"""Whether gesture models freeze, drift or loop over ten minutes of speech.

The speech is the first minute of a recording, ten times over. The last minute can then be compared
with the first, and any repetition in the motion is at its most tempting.
"""

import argparse

import pandas as pd
import torch

import kinesica
from kinesica.gesture.data.prosody import FEATURES, FPS, LOUDNESS, read_prosody
from kinesica.gesture.metrics.statistics import circular_correlations, rate, spread

MINUTE, MINUTES, SEEDS = 60 * FPS, 10, 8
LOOPS = slice(3 * FPS, 30 * FPS)  # the lags at which repetition is looked for


@torch.no_grad()
def endurance(run: str, minute: torch.Tensor) -> dict[str, float]:
    generator, prosody = kinesica.load(run), minute.repeat(MINUTES, 1)
    body, space = generator.body, generator.model.space
    rotations = generator(prosody.expand(SEEDS, -1, -1))
    wrists = torch.stack([body.positions(take)[:, body.wrists] for take in rotations])
    first, last = wrists[:, :MINUTE], wrists[:, -MINUTE:]
    measures = {"speed": rate, "jerk": lambda points: rate(points, 3), "spread": spread}
    scores = {
        name: measure(last).mean() / measure(first).mean() for name, measure in measures.items()
    }
    scores["drift (m)"] = (last.mean((0, 1)) - first.mean((0, 1))).norm(dim=-1).max()

    stretches = rate(wrists).mean(-1).unfold(1, 10 * FPS, FPS).mean(-1)
    spoken = prosody[1:, LOUDNESS].unfold(0, 10 * FPS, FPS).mean(-1) > 0.3
    scores["slowest 10 s"] = stretches[:, spoken].min() / stretches.mean()
    heights = wrists[..., 1].mT.flatten(0, 1)
    scores["loop"] = max(circular_correlations(row, row)[LOOPS].max() for row in heights)
    poses = space.encode(rotations)
    beyond = torch.maximum(poses - space.highest, space.lowest - poses) * space.scale
    scores["past range (°)"] = beyond.max().relu().rad2deg()
    silent = body.positions(generator(torch.zeros(SEEDS, 10 * FPS, FEATURES)))[:, :, body.wrists]
    scores["speed in silence"] = rate(silent).mean() / stretches.mean()
    return {name: float(score) for name, score in scores.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", help="a recording of a minute or more")
    parser.add_argument("runs", nargs="+", help="run folders of `kinesica gesture`")
    options = parser.parse_args()
    speech = read_prosody(options.speech)[:MINUTE]
    if len(speech) < MINUTE:
        parser.error(f"{options.speech} is shorter than a minute")
    table = pd.DataFrame({run: endurance(run, speech) for run in options.runs}).T
    print(table.round(2).to_string())
