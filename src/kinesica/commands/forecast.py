"""`kinesica forecast`: where everyone at the end of a file of tracks will walk."""

from pathlib import Path
from typing import Any

import numpy as np
from omegaconf import DictConfig, OmegaConf

from kinesica.base.errors import InputError
from kinesica.base.files import atomic_write, refuse_overwrite, write_csv
from kinesica.crowd.data.export import write_trajnet_forecasts
from kinesica.crowd.data.read import read_scene
from kinesica.crowd.data.scene import Scene, project
from kinesica.crowd.model.forecaster import Forecaster
from kinesica.crowd.model.history import as_array
from kinesica.crowd.navigation.present import Present, offered_paths
from kinesica.loading import load, model_path

_READING = ("format", "fps", "scale", "homography", "degrees", "columns", "labels")
_PICTURES = (".png", ".svg", ".pdf", ".jpg")
_LONGEST, _MOST_SAMPLES = 200, 1000


def main(config: DictConfig) -> None:
    settings: Any = OmegaConf.to_container(config, resolve=True)
    _check(settings)
    model: Forecaster = load(config.model, kind="crowd")
    if model.unit != "m":
        raise InputError(f"{config.model} was fitted in {model.unit}: fit it again with unit=m.")
    if Path(config.output).suffix.lower() == ".ndjson":
        _forecast_trajnet(model, config)
        return

    scene = read_scene(config.input, **{key: settings[key] for key in _READING})
    present = Present.of(scene, model.memory * model.step)
    to_metres = np.eye(3) if config.metres else scene.homography
    if to_metres is None:
        raise InputError(f"metres=false undoes a homography or degrees; {scene.name} has neither.")
    places = {"goals": present.goals(settings["goals"]), "destinations": settings["destinations"]}
    known = {
        name: project(to_metres, as_array(points, name, ("n", 2)).numpy())
        for name, points in places.items()
        if points is not None
    }
    forecast = model.forecast(
        present.history, config.dt, config.horizon, times=present.times, seed=config.seed, **known
    )
    paths = offered_paths(forecast, config.samples, config.random)
    if config.picture:
        _draw(config.picture, scene, present, paths)
    table = present.table(project(np.linalg.inv(to_metres), paths), forecast.times.numpy())
    write_csv(table, config.output)
    print(
        f"{config.output}: {len(present.ids)} people, {len(paths)} paths of {config.horizon} steps"
    )


def _check(settings: dict[str, Any]) -> None:
    for key in ("input", "output", "model"):
        if not isinstance(settings[key], str):
            raise InputError(f"{key}= takes one path.")
    if Path(settings["output"]).suffix.lower() not in (".csv", ".ndjson"):
        raise InputError(f"output={settings['output']} must end in .csv or .ndjson.")
    if settings["picture"] and Path(str(settings["picture"])).suffix.lower() not in _PICTURES:
        raise InputError(
            f"picture={settings['picture']} must end in one of {', '.join(_PICTURES)}."
        )
    if not (1 <= settings["horizon"] <= _LONGEST and 0 <= settings["samples"] <= _MOST_SAMPLES):
        raise InputError(
            f"horizon goes from 1 to {_LONGEST}, and samples from 0 to {_MOST_SAMPLES}."
        )
    inputs = [settings["input"], model_path(settings["model"]), str(settings["homography"])]
    for output in filter(None, (settings["output"], settings["picture"])):
        refuse_overwrite(output, *inputs)


def _forecast_trajnet(model: Forecaster, config: DictConfig) -> None:
    if config.goals or config.destinations or config.picture:
        raise InputError("goals, destinations and picture go with a .csv output, not with .ndjson.")

    def predict(history: np.ndarray, dt: float, horizon: int) -> np.ndarray:
        forecast = model.forecast(history, dt, horizon, seed=config.seed)
        return offered_paths(forecast, config.samples, config.random)

    write_trajnet_forecasts(config.input, config.output, predict)
    print(f"{config.output}: each of the input's scenes, as TrajNet++'s evaluator reads them")


def _draw(path: str, scene: Scene, present: Present, paths: np.ndarray) -> None:
    from kinesica.crowd.plots import draw_forecast

    figure = draw_forecast(present.history, paths[1:], paths[0], scene=scene)
    with atomic_write(path) as temporary:
        figure.savefig(temporary, dpi=150)
