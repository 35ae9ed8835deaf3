"""What a planner cares about, and how hard it searches."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy import ndarray

from kinesica.base.arguments import real_number, whole_number
from kinesica.crowd.navigation.drives import LEG


@dataclass(frozen=True)
class Temperament:
    """How the planner weighs haste against risk, and how hard it searches.

    Args:
        caution: The cost, in nats, of a second of expected contact, at its lightest.
        haste: The cost of a second of delay.
        steadiness: The cost of changing velocity by the top speed within a second.
        foresight: The seconds ahead at which a contact counts 1/e, since plans can still change.
        blur: Metres of doubt about every position, on top of the forecast's.
        agility: The prior's standard deviation of velocity, as a share of the top speed.
        persistence: The seconds for which a swerve tends to last.
        legs: How many legs of 0.4 s a plan has.
        particles: How many paths are weighed at each stage.
        stages: How many times they are resampled and changed.
        drift: The metres of further doubt for each second ahead.
        courtesy: Scales the cost of going between people who stand or walk together, as `caution`
            does that of touching them. At 0 the planner takes no notice of groups.
        margin: The metres to keep from walls, where there is room for that.
        impact: The share that a contact's cost grows by for each m/s toward the person.
        passive: The factor on the cost of being walked into, for a robot that is cornered or has
            a drive. Such a robot cannot flee, and is easier to walk round if it does not try.
        wariness: The factor on `blur` and `drift` for a robot with a drive, which reacts late.
        poise: The cost of a radian of turning, for a robot with a drive.
    """

    caution: float = 150.0
    haste: float = 4.0
    steadiness: float = 1.0
    foresight: float = 1.5
    blur: float = 0.05
    agility: float = 0.6
    persistence: float = 1.0
    legs: int = 8
    particles: int = 256
    stages: int = 1
    drift: float = 0.05
    courtesy: float = 5.0
    margin: float = 0.15
    impact: float = 2.0
    passive: float = 0.1
    wariness: float = 2.5
    poise: float = 2.0

    def __post_init__(self) -> None:
        whole_number(self.legs, "legs", most=100)
        whole_number(self.particles, "particles", least=8, most=4096)
        whole_number(self.stages, "stages", most=1000)
        real_number(self.blur, "blur", least=1e-4)  # less would vanish in single precision
        for name in (
            "caution",
            "haste",
            "steadiness",
            "foresight",
            "agility",
            "persistence",
            "passive",
            "wariness",
        ):
            real_number(getattr(self, name), name, above=0)
        for name in ("drift", "courtesy", "margin", "impact", "poise"):
            real_number(getattr(self, name), name, least=0)

    @cached_property
    def colouring(self) -> ndarray:
        """(legs, legs) The prior's swerves, an Ornstein-Uhlenbeck process, from white noise."""
        kept, legs = math.exp(-LEG / self.persistence), np.arange(self.legs)
        spread = self.agility * math.sqrt(-math.expm1(-2 * LEG / self.persistence))
        return spread * np.tril(kept ** abs(legs[:, None] - legs))

    @cached_property
    def whitening(self) -> ndarray:
        """The inverse of `colouring`."""
        return np.linalg.inv(self.colouring)
