"""A GP's hyperparameters as a point θ, and the likelihoods that an optimizer maximises over it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple, Protocol, Self

from torch import Tensor


class Bounds(NamedTuple):
    """Where an optimizer may go.

    Attributes:
        low: (size,), the least θ.
        high: (size,), the greatest.
        radius: the most that a coordinate may move in one step.
    """

    low: Tensor
    high: Tensor
    radius: float = math.inf

    def clamp(self, theta: Tensor) -> Tensor:
        """The nearest θ between `low` and `high`."""
        return theta.clamp(self.low, self.high)


class Score(NamedTuple):
    """Log likelihoods and their derivatives with respect to θ.

    Attributes:
        value: (problems,), -inf where the covariance cannot be factorised.
        gradient: (problems, size).
        information: (problems, size, size), an estimate of Fisher's.
    """

    value: Tensor
    gradient: Tensor
    information: Tensor


class Likelihood(Protocol):
    """Independent problems, each the log likelihood of some tracks as a function of its own θ."""

    @property
    def points(self) -> Tensor:
        """How many numbers (problems,) each problem has to explain."""

    def __getitem__(self, problems: Tensor) -> Self:
        """The problems with these indices."""

    def slope(self, theta: Tensor) -> tuple[Tensor, Tensor]:
        """The values and gradients at `theta` (problems, size)."""

    def score(self, theta: Tensor) -> Score:
        """The same, with the information."""


class SearchSpace(ABC):
    """The coordinates θ (parts, size) of a model, whose parts can be fitted apart.

    Attributes:
        names: a name for each number in θ.
        has_grid: whether `starts` searches the whole space, or only offers a few points.
    """

    names: list[str]
    has_grid: bool

    @property
    @abstractmethod
    def bounds(self) -> Bounds:
        """The limits of each part."""

    @abstractmethod
    def current(self) -> Tensor:
        """The model's θ."""

    @abstractmethod
    def assign(self, theta: Tensor) -> None:
        """Set the model's parameters from `theta`."""

    @abstractmethod
    def pooled(self, paths: Sequence[Tensor]) -> Likelihood:
        """A problem for each part, over all `paths`."""

    @abstractmethod
    def separate(self, paths: Sequence[Tensor]) -> Likelihood:
        """A problem for each of `paths` and each part, in that order."""

    @abstractmethod
    def starts(self, likelihood: Likelihood) -> list[Tensor]:
        """The points (problems, size) to start from, on one of this space's likelihoods."""
