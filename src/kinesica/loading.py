"""Opening a saved model of either wing."""

from pathlib import Path
from typing import Any

from kinesica.base.arguments import one_of
from kinesica.base.errors import InputError
from kinesica.base.files import PathLike
from kinesica.base.model_file import StoredModel, read_model
from kinesica.runs.result import MODEL_FILE

SHIPPED = {
    "pedestrians": Path(__file__).parent / "crowd" / "pedestrians.safetensors",
    "speaker": Path(__file__).parent / "gesture" / "model" / "speaker" / "repertoire.toml",
}
_DEFAULTS = {"crowd": "pedestrians", "gesture": "speaker"}


def model_path(source: PathLike) -> Path:
    """The file behind `source`: a run folder, a model file, or the name of a shipped model.

    "speaker" is a natural name for a run, so the user's own comes before the one that ships.
    """
    path = Path(source).expanduser()
    file = path / MODEL_FILE if path.is_dir() else path
    if source == "speaker" and not file.is_file():
        return SHIPPED["speaker"]
    if source == "pedestrians":  # a forecast's default, which a run here must not take over
        if (path / MODEL_FILE).exists():
            raise InputError(
                f"'{source}' is both a run here and the model that ships: name ./{source} or "
                f"{SHIPPED['pedestrians']}."
            )
        return SHIPPED["pedestrians"]
    if not file.exists():
        raise InputError(
            f"No model at {path}: name a finished run's folder, a model file, or one that ships, "
            "'pedestrians' or 'speaker'."
        )
    return file


def load(source: PathLike | None = None, kind: str | None = None) -> Any:
    """Open a saved model: a `MixtureForecaster`, a `PedestrianGP` or a `Generator`.

    Args:
        source: a run's or a study's folder, a model file, or a model that ships: "pedestrians" for
            crowds, or "speaker" for gestures. By default it is the one that ships for `kind`,
            whatever the working folder holds.
        kind: "crowd" or "gesture", to refuse a model of the other kind.
    """
    if source is None:
        one_of(kind, "kind", _DEFAULTS)
        source = SHIPPED[_DEFAULTS[str(kind)]]
    file = model_path(source)
    if file == SHIPPED["speaker"]:
        _require_kind(file, "gesture", kind)
        return _speaker()
    stored = read_model(file)
    _require_kind(file, stored.kind, kind)
    try:
        return _rebuild(stored)
    except InputError as refusal:
        raise InputError(f"{file}: {refusal}") from None
    except (KeyError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"{file} does not describe a complete {stored.kind} model.") from error


def _require_kind(file: Path, held: str, needed: str | None) -> None:
    if needed not in (None, held):
        raise InputError(f"{file} holds a {held} model, where a {needed} model is needed.")


def _speaker() -> Any:
    from kinesica.gesture.model.generator import Generator
    from kinesica.gesture.model.speaker.model import Speaker, speaker_body

    body = speaker_body()
    return Generator(body, Speaker(body)).eval()


def _rebuild(stored: StoredModel) -> Any:
    # Each wing is imported only for its own models, which keeps the commands quick to start.
    if stored.kind == "crowd":
        from kinesica.crowd.model.stored import from_stored

        return from_stored(stored)
    if stored.kind == "gesture":
        from kinesica.gesture.model.generator import Generator

        return Generator.from_stored(stored)
    raise KeyError(stored.kind)
