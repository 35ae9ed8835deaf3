"""What both crowd models know of their training data, and how they are saved."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from torch import Tensor, nn

from kinesica.base.errors import InputError
from kinesica.base.files import PathLike
from kinesica.base.model_file import write_model
from kinesica.crowd.model.fingerprints import fingerprints_of, share_recognised

if TYPE_CHECKING:
    from kinesica.crowd.data.scene import Scene

RECORDED = ("step", "unit", "trained", "fingerprints")


class TrainableForecaster(nn.Module):
    """The base of `PedestrianGP` and `MixtureForecaster`. Training sets its attributes.

    Attributes:
        step: the seconds in a tick of the model's clock.
        unit: the unit of length, "m" or "px".
        trained: whether it has been fitted.
        fingerprints: hashes by which training tracks are recognised, each with the number of
            people that it stands for.
    """

    def __init__(self) -> None:
        super().__init__()
        self.step, self.unit, self.trained = 0.4, "m", False
        self.fingerprints: dict[str, float] = {}

    def record_training_data(self, scenes: Sequence[Scene]) -> None:
        """Take the unit of `scenes`, and add their fingerprints to any from earlier training."""
        units = {scene.unit for scene in scenes}
        if len(units) != 1:
            raise InputError("Training needs at least one scene, and all scenes in one unit.")
        if self.trained and units != {self.unit}:
            raise InputError(
                f"The model was trained in {self.unit}, and cannot go on in another unit."
            )
        (self.unit,), self.trained = units, True
        self.fingerprints = self.fingerprints | fingerprints_of(scenes)

    def trained_on(self, scene: Scene) -> float:
        """The share of `scene`'s people that the model was trained on, estimated from a sample."""
        return share_recognised(self.fingerprints, scene)

    def settings(self) -> dict[str, Any]:
        """All that a model file holds besides the tensors.

        Raises:
            InputError: if a part, such as a kernel class of the user's own, cannot be stored.
        """
        return {name: getattr(self, name) for name in RECORDED}

    def tensors(self) -> dict[str, Tensor]:
        """All that a model file holds besides the settings."""
        return self.state_dict()

    def save(self, path: PathLike) -> None:
        """Write the model to the file `path`, which `kinesica.load` reads."""
        write_model(path, "crowd", self.settings(), self.tensors())
