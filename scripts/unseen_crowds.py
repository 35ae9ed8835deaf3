"""Score the shipped model on crowds that it was not trained on, for docs/forecasting.md."""

import numpy as np

import kinesica
from kinesica.base.files import data_folder
from kinesica.crowd.data.windows import cut_windows
from kinesica.crowd.simulation.baselines import ConstantVelocity


def score(name, scene, dt, observed, horizon, noise=0.0):
    """Print the ADE of the model and of two straight lines, and the 90% region's coverage."""
    windows = cut_windows([scene], dt, observed, horizon)
    windows = windows.select(windows.window % max(1, round(0.4 / dt)) == 0)
    history = np.random.default_rng(0).normal(windows.history, noise)
    cases, truth = windows.complete, windows.future[windows.complete]
    forecast = kinesica.load("pedestrians").forecast(history, dt, horizon, groups=windows.window)
    evenly = np.linspace(history[:, 0], history[:, -1], observed, axis=1)
    paths = (
        forecast.path.numpy(),
        *(ConstantVelocity().forecast(x, dt, horizon) for x in (history, evenly)),
    )
    errors = [np.linalg.norm(path[cases] - truth, axis=-1).mean() for path in paths]
    covered = (forecast[cases].level(truth) <= 0.9).double().mean()
    print(
        f"| {name} | {dt} s, {observed}, {horizon} |",
        *(f"{e:.2f} |" for e in errors),
        f"{covered:.0%} |",
    )


if __name__ == "__main__":
    station = kinesica.read_scene(data_folder("grand_central") / "tracks.csv")
    minute = station.select((station.time >= 3000) & (station.time < 3060))
    score("Grand Central, one minute", minute, 0.8, 5, 6)
    juelich = data_folder("juelich")
    door = kinesica.read_scene(juelich / "bottleneck" / "040_c_56_h-.txt")
    score("Jülich bottleneck", door, 0.4, 8, 12)
    corridor = kinesica.read_scene(juelich / "uni-directional" / "traj_UNI_CORR_500_01.txt")
    score("Jülich corridor", corridor, 0.4, 8, 6)
    score("The same with 5 cm of noise", corridor, 0.08, 36, 30, noise=0.05)
    for noise in (0.0, 0.05, 0.15):
        crowd = kinesica.simulate_crowd(people=100, seed=0)
        score(f"Simulated, {100 * noise:.0f} cm of added noise", crowd, 0.4, 8, 12, noise)
