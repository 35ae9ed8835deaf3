"""Score a model on real sites that it was not trained on, for docs/sites.md.

python scripts/unseen_sites.py [SPLIT [MODEL]]
"""

import sys
from dataclasses import replace

import numpy as np

import kinesica
from kinesica.base.files import data_folder
from kinesica.crowd.data.cases import WindowShape, is_case

THOR = {"columns": ["time", "id", "x", "y", "speed", "direction"]}
COUNTERFLOW = {"format": "juelich", "fps": 16, "scale": 0.01}


def read(folder, file, **settings):
    return kinesica.read_scene(data_folder(folder) / file, **settings)


def with_noise(scene, deviation):
    return replace(scene, position=np.random.default_rng(0).normal(scene.position, deviation))


def newcomers(model, scene, shape, split):
    """The share in the adapted model's 90% region, when only the last two steps are seen."""
    parts = kinesica.split_by_time(scene, shape, split)
    (windows,) = shape.cut_sample(parts.tested, 5000)
    history, cases = windows.history[:, [-1 - shape.substeps, -1]], is_case(windows)
    adapted = model.adapt(parts.known)
    forecast = adapted.forecast(history, shape.dt, shape.horizon, groups=windows.window)
    return (forecast[cases].level(windows.future[cases]) <= 0.9).double().mean()


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main(split="test", source="pedestrians"):
    model, station = kinesica.load(source), read("grand_central", "tracks.csv")
    counterflow = read("juelich", "counterflow/bot-360-120-120.txt", **COUNTERFLOW)
    coverage = {}
    for name, scene, ahead in [
        ("Grand Central", station, 4.8),
        ("Grand Central", station, 12),
        ("Grand Central", station, 20),
        ("Jülich bottleneck", read("juelich", "bottleneck/040_c_56_h-.txt"), 4.8),
        ("Jülich counterflow", counterflow, 3.2),
        ("The same with 10 cm of added noise", with_noise(counterflow, 0.1), 3.2),
        ("THÖR, experiment 1", read("thor", "exp-1-run-2.csv", **THOR), 4.8),
        ("THÖR, experiment 3", read("thor", "exp-3-run-2.csv", **THOR), 4.8),
    ]:
        found = kinesica.evaluate_site({"ours": model}, scene, ahead=ahead, split=split)
        table, shape = found.table, WindowShape.for_scene(scene, ahead=ahead)
        gains = zip(table.gain.dropna(), found.intervals.gain.dropna(), strict=True)
        cells = [f"{gain:.1%} ± {100 * error:.1f}" for gain, error in gains]
        span, baseline = f"{shape.ahead:.1f} s", f"{table.ade.iloc[-1]:.3f} m"
        print_row(name, span, f"{found.people.ade['ours']:,}", baseline, *cells)
        adapted = table.loc["ours (adapted)"]
        coverage[f"{name}, {span}"] = [
            table["coverage/90"]["ours"],
            *(adapted.get(f"coverage/90{of}") for of in ("", "/walking", "/standing")),
            newcomers(model, scene, shape, split),
            adapted["coverage/90/path"],
        ]
    print()
    for name, shares in coverage.items():
        print_row(name, *("" if share is None else f"{share:.0%}" for share in shares))


if __name__ == "__main__":
    main(*sys.argv[1:])
