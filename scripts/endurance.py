"""Whether gesture models freeze, drift or repeat over ten minutes of speech, and how they idle.

The speech is the first minute of the longest recording, ten times over. The last minute can then be
compared with the first, and any repetition in the motion is at its most tempting.
"""

import argparse
from pathlib import Path

import pandas as pd
import torch
from torch.nn.functional import pad

import kinesica
from kinesica.gesture.data.audio import AUDIO_SUFFIXES
from kinesica.gesture.data.pairing import find_files
from kinesica.gesture.data.prosody import FEATURES, FPS, LOUDNESS, read_prosody
from kinesica.gesture.metrics.motion import mean_scores
from kinesica.gesture.metrics.realism import repetition
from kinesica.gesture.metrics.statistics import correlation, rate, spread, trunk_depth
from kinesica.gesture.model.generator import Generator

MINUTE, MINUTES, SEEDS = 60 * FPS, 10, 3
STRETCH, LINE, LEAD_IN = 10 * FPS, 5 * FPS, FPS // 2  # frames


def endurance(generator: Generator, minute: torch.Tensor, seed: int) -> dict[str, float]:
    """The figures of one long performance."""
    body, prosody = generator.body, minute.repeat(MINUTES, 1)
    motion = generator.animate(prosody, seed)
    arms = body.track(motion)[:, [*body.elbows, *body.wrists]]
    wrists = arms[None, :, 2:]
    first, last = wrists[:, :MINUTE], wrists[:, -MINUTE:]
    measures = {"speed": rate, "jerk": lambda points: rate(points, 3), "spread": spread}
    scores = {name: each(last).mean() / each(first).mean() for name, each in measures.items()}

    stretches = rate(wrists).mean(-1)[0].unfold(0, STRETCH, FPS).mean(-1)
    spoken = prosody[1:, LOUDNESS].unfold(0, STRETCH, FPS).mean(-1) > 0.3
    scores["slowest 10 s"] = stretches[spoken].min() / stretches.mean()
    scores["repeats in 30 s (%)"] = 100 * repetition(arms, MINUTE // 2)
    scores["repeats in 2 min (%)"] = 100 * repetition(arms, 2 * MINUTE)
    pelvis = body.scale * motion[::FPS].positions()[:, body.anatomy.pelvis]
    scores["furthest step (m)"] = (pelvis - pelvis[0]).norm(dim=-1).max()

    silent = body.track(generator.animate(torch.zeros(MINUTE, FEATURES), seed))
    scores["speed in silence"] = rate(silent[None, :, body.wrists]).mean() / stretches.mean()
    inside = trunk_depth(silent[:, body.wrists], silent[:, body.shoulders]) > 0
    scores["intrusion in silence"] = inside.any(1).float().mean()
    return {name: float(score) for name, score in scores.items()}


def sameness(generator: Generator, lines: torch.Tensor) -> float:
    """The mean correlation of the wrists' paths between `lines`, under the default seed."""
    body = generator.body
    wrists = body.positions(generator(lines))[:, :, body.wrists]
    paths = (wrists - wrists.mean(1, keepdim=True)).flatten(1)
    first, second = torch.triu_indices(len(paths), len(paths), 1)
    return float(correlation(paths[first], paths[second]).mean())


@torch.no_grad()
def figures(run: str, minute: torch.Tensor, lines: torch.Tensor) -> dict[str, float]:
    generator = kinesica.load(run, "gesture")
    scores = mean_scores([endurance(generator, minute, seed) for seed in range(SEEDS)])
    scores["correlation between lines"] = sameness(generator, lines)
    scores["the same, from rest"] = sameness(generator, pad(lines, (0, 0, LEAD_IN, 0)))
    return scores


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", help="a folder of recordings, one of a minute or more")
    parser.add_argument("runs", nargs="+", help="run folders of `kinesica gesture`")
    options = parser.parse_args()
    recordings = list(map(read_prosody, find_files(Path(options.speech), AUDIO_SUFFIXES)))
    if max(map(len, recordings), default=0) < MINUTE:
        parser.error(f"{options.speech} holds no recording of a minute")
    minute = max(recordings, key=len)[:MINUTE]
    lines = torch.stack([line for r in recordings for line in r.split(LINE) if len(line) == LINE])
    table = pd.DataFrame({run: figures(run, minute, lines) for run in options.runs})
    print(table.round(3).to_string())
