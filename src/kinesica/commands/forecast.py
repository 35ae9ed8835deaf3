"""`kinesica forecast`: where everyone at the end of a file of tracks will walk."""

from collections.abc import Iterator
from functools import reduce
from pathlib import Path

import numpy as np
import torch
from numpy import ndarray
from omegaconf import DictConfig

from kinesica.base.arguments import flag, one_of, random_seed, real_number, whole_number
from kinesica.base.errors import ArgumentError, InputError
from kinesica.base.files import atomic_write, refuse_overwrite
from kinesica.commands.composition import resolved
from kinesica.commands.conf import read_conf
from kinesica.commands.tracks import check_picture, read_options
from kinesica.crowd.data.datasets import track_files
from kinesica.crowd.data.export import write_forecast, write_trajnet_forecasts
from kinesica.crowd.data.homography import project
from kinesica.crowd.data.options import refuse_unused
from kinesica.crowd.data.overlap import known_at_the_end, not_in
from kinesica.crowd.data.present import PATIENCE, Present
from kinesica.crowd.data.read import read_scenes
from kinesica.crowd.data.scene import Scene, id_text
from kinesica.crowd.data.windows import FRESH
from kinesica.crowd.model.conversion import as_array
from kinesica.crowd.model.forecast import Forecast
from kinesica.crowd.model.gp import PedestrianGP
from kinesica.crowd.model.mixture_forecaster import MixtureForecaster
from kinesica.crowd.model.protocol import site_map
from kinesica.loading import load, model_path

Model = MixtureForecaster | PedestrianGP

_MOST_STEPS, _MOST_SAMPLES = 200, 1000
_DRAWN_PATHS, _DRAWN_POINTS = 20_000, 400_000  # more would only blacken a picture
_PATHS = ("input", "output", "model")
_NOT_FOR_A_GP = {"destinations", "site", "learn", "noise"}
_COLLISION_TEST = "collision_test.ndjson"  # TrajNet++ knows it by name, and reads one path from it


def main(config: DictConfig) -> None:
    _check(config)
    site_files = _site_files(config)
    for output in filter(None, (config.output, config.picture)):
        inputs = config.input, *site_files, model_path(config.model)
        refuse_overwrite(output, *inputs, str(config.homography))
    model: Model = load(config.model, kind="crowd")
    if model.unit != "m":
        raise InputError(f"{config.model} was fitted in {model.unit}: fit it again with unit=m.")
    if config.output.lower().endswith(".ndjson"):
        _forecast_trajnet(model, config)
    else:
        _forecast_table(model, config, site_files)


def _check(config: DictConfig) -> None:
    for key in _PATHS:
        if not isinstance(config[key], str):
            raise ArgumentError(key, "takes one path.")
    one_of(Path(config.output).suffix.lower(), "output's ending", (".csv", ".ndjson"))
    if config.picture is not None:
        check_picture(config.picture)
    whole_number(config.horizon, "horizon", most=_MOST_STEPS)
    whole_number(config.samples, "samples", least=0, most=_MOST_SAMPLES)
    random_seed(config.seed)
    if config.patience is not None:
        real_number(config.patience, "patience", least=0)
    if config.noise is not None:
        real_number(config.noise, "noise", least=0)
    flag(config.learn, "learn")
    if config.random and not config.samples:
        raise ArgumentError("random", "has no effect without samples: leave it out.")


def _site_files(config: DictConfig) -> list[Path]:
    """The recordings that `site` names, as files or as folders of them."""
    named = [config.site] if isinstance(config.site, str) else config.site or []
    return [file for path in named for file in track_files(Path(path), config.homography)]


def _forecast_table(model: Model, config: DictConfig, site_files: list[Path]) -> None:
    settings, defaults = resolved(config), read_conf("forecast/config")
    used = set(defaults) - (_NOT_FOR_A_GP if isinstance(model, PedestrianGP) else set())
    refuse_unused(settings, defaults, used, f"a forecast by {config.model}")
    scene, *others = read_scenes([config.input, *site_files], read_options(settings))
    if config.picture and scene.image:
        refuse_overwrite(config.picture, scene.image)
    scene, learned = scene.without_wild_points(), 0
    if isinstance(model, MixtureForecaster):
        model, learned = _adapted(model, _known_tracks(scene, others, config.learn))
    scene = scene.on_map(site_map(model))
    patience = max(PATIENCE, FRESH * scene.dt) if config.patience is None else config.patience
    people = Present.from_scene(scene, model.memory * model.step, patience)

    to_metres = np.eye(3) if config.metres else scene.homography
    if to_metres is None:
        raise InputError(f"metres=false undoes a homography or degrees; {scene.name} has neither.")
    places = {"goals": _goals(settings["goals"], people), "destinations": settings["destinations"]}
    known: dict = {
        name: project(to_metres, as_array(points, name, ("n", 2)).numpy())
        for name, points in places.items()
        if points is not None
    }
    if config.noise is not None:
        known["noise"] = config.noise
    horizon, count = config.horizon, 1 + config.samples
    forecast = model.forecast(
        people.history, config.dt, horizon, times=people.times, seed=config.seed, **known
    )
    parts = _paths(forecast, config.samples, config.random)
    if config.picture:
        parts = _drawn(parts, config.picture, scene, people)
    converted = (project(np.linalg.inv(to_metres), part) for part in parts)
    write_forecast(config.output, people.ids, count, people.now + forecast.times.numpy(), converted)

    who = "1 person" if len(people.ids) == 1 else f"{len(people.ids)} people"
    print(f"{config.output}: {who}, {count} paths of {horizon} steps")
    if learned:
        print(f"Learned from {learned:,} tracks at this site (see learn= and site=)")
    if gone := len(scene.ids) - len(people.ids):
        print(f"Left out: {gone} who had gone, unseen for the last {patience:g} s (see patience=)")


def _adapted(model: MixtureForecaster, scenes: list[Scene]) -> tuple[Model, int]:
    """`model` once it knows any `scenes`, and how many tracks it then knows."""
    adapted = model.adapt(scenes) if scenes else model
    return adapted, 0 if adapted.site is None else adapted.site.people


def _known_tracks(scene: Scene, others: list[Scene], learn: bool) -> list[Scene]:
    """All that may be learned from at the end of `scene`, with no track in it twice."""
    known = [known_at_the_end(scene, other) for other in others]
    if later := sum(map(len, others)) - sum(map(len, known)):
        print(f"Left out: {later:,} rows of site= that follow the input's end")
    return [*known, reduce(not_in, known, scene)] if learn else known


def _forecast_trajnet(model: Model, config: DictConfig) -> None:
    used, target, samples = [*_PATHS, "seed"], "TrajNet++'s collision test", 0
    if _COLLISION_TEST not in Path(config.output).name:
        used, target, samples = [*used, "samples", "random"], "a TrajNet++ forecast", config.samples
    refuse_unused(resolved(config), read_conf("forecast/config"), used, target)

    def predict(people: Present, primary: int, dt: float, horizon: int) -> tuple[ndarray, ndarray]:
        forecast = model.forecast(people.history, dt, horizon, times=people.times, seed=config.seed)
        return forecast.path.numpy(), next(_paths(forecast[primary], samples, config.random))[0, 1:]

    scenes = write_trajnet_forecasts(config.input, config.output, predict)
    print(f"{config.output}: {scenes} TrajNet++ scenes, {1 + samples} paths each")


def _paths(forecast: Forecast, samples: int, random: bool) -> Iterator[ndarray]:
    """A few people at a time (agents, 1 + samples, horizon, 2), with the best path first."""
    best, start = forecast.path[:, None], 0
    if not samples:
        parts = iter([best[:, :0]])
    elif random:
        parts = forecast.sample_parts(samples)
    else:
        parts = (paths for paths, _ in forecast.representative_parts(samples))
    for others in parts:
        yield torch.cat([best[start : start + len(others)], others], 1).numpy()
        start += len(others)


def _goals(by_id: object, people: Present) -> list | None:
    """A goal for each of `people`, with NaN for those that `by_id` leaves out."""
    if by_id is None:
        return None
    if not isinstance(by_id, dict) or not all(
        isinstance(goal, list) and len(goal) == 2 for goal in by_id.values()
    ):
        raise ArgumentError("goals", "must map ids to positions, as in {ann: [4.0, 9.5]}.")
    known = {id_text(id_): goal for id_, goal in by_id.items()}
    if absent := sorted(known.keys() - set(people.ids)):
        raise ArgumentError("goals", f"names {absent[0]}, who is not in view at the end.")
    return [known.get(id_, [np.nan, np.nan]) for id_ in people.ids]


def _drawn(parts: Iterator[ndarray], path: str, scene: Scene, people: Present) -> Iterator[ndarray]:
    """`parts` of `_paths`, and once they end, a picture of an even selection of them."""
    from kinesica.crowd.plots import draw_forecast

    shown = []
    for part in parts:
        _, count, horizon, _ = part.shape
        each = max(min(_DRAWN_PATHS, _DRAWN_POINTS // horizon) // len(people.ids), 1)
        shown.append(part[:, np.linspace(0, count - 1, min(1 + each, count)).astype(int)])
        yield part
    paths = np.concatenate(shown).swapaxes(0, 1)
    figure = draw_forecast(people.history, paths[1:], paths[0], scene=scene)
    with atomic_write(path) as temporary:
        figure.savefig(temporary, dpi=150)
