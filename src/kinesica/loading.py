"""Opening a saved model of either wing."""

from pathlib import Path
from typing import Any

from kinesica.base.errors import InputError
from kinesica.base.files import PathLike
from kinesica.base.model_file import StoredModel, read_model
from kinesica.runs.result import MODEL_FILE

SHIPPED = {"pedestrians": Path(__file__).parent / "crowd" / "pedestrians.safetensors"}


def model_path(source: PathLike) -> Path:
    """The file behind `source`: a run folder, a model file, or the name of a shipped model."""
    if isinstance(source, str) and source in SHIPPED:
        if Path(source, MODEL_FILE).exists():
            raise InputError(
                f"'{source}' is both a run here and the model that ships: name ./{source} or "
                f"{SHIPPED[source]}."
            )
        return SHIPPED[source]
    path = Path(source).expanduser()
    file = path / MODEL_FILE if path.is_dir() else path
    if not file.exists():
        raise InputError(
            f"No model at {path}: name a finished run's folder, a model file, or 'pedestrians'."
        )
    return file


def load(source: PathLike, kind: str | None = None) -> Any:
    """Open a saved model: a `MixtureForecaster`, a `PedestrianGP` or a `Generator`.

    Args:
        source: a run's or a study's folder, a model file, or "pedestrians", the model that ships.
        kind: "crowd" or "gesture", to refuse a model of the other kind.
    """
    file = model_path(source)
    stored = read_model(file)
    if kind not in (None, stored.kind):
        raise InputError(f"{file} holds a {stored.kind} model, where a {kind} model is needed.")
    try:
        return _rebuild(stored)
    except InputError as refusal:
        raise InputError(f"{file}: {refusal}") from None
    except (KeyError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"{file} does not describe a complete {stored.kind} model.") from error


def _rebuild(stored: StoredModel) -> Any:
    # Each wing is imported only for its own models, which keeps the commands quick to start.
    if stored.kind == "crowd":
        from kinesica.crowd.model.stored import from_stored

        return from_stored(stored)
    if stored.kind == "gesture":
        from kinesica.gesture.model.generator import Generator

        return Generator.from_stored(stored)
    raise KeyError(stored.kind)
