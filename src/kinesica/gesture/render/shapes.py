"""The mannequin's colours and the shapes of its parts, in metres of a standard adult."""

from typing import NamedTuple

from kinesica.gesture.render.mesh import Shape


class Material(NamedTuple):
    """A colour, with the tones that a painter without real lights gives it."""

    name: str
    outline: str
    shade: str
    colour: str
    highlight: str


MATERIALS = (
    Material("shirt", "#123c46", "#1b6070", "#2b8a9c", "#43a7b5"),
    Material("sleeve", "#123c46", "#277c8d", "#47aab9", "#74cbd3"),
    Material("trousers", "#171c28", "#252d40", "#3b4863", "#54648a"),
    Material("skin", "#7a4a30", "#c48862", "#e9b78e", "#f9d8b6"),
    Material("hair", "#1c1310", "#271a15", "#3f2c24", "#5f4436"),
    Material("shoe", "#4a2412", "#8f4523", "#c96a38", "#e58f58"),
    Material("sole", "#6b6459", "#bdb6a8", "#ece7dc", "#ffffff"),
)
_SHIRT, _SLEEVE, _TROUSERS, _SKIN, _HAIR, _SHOE, _SOLE = range(len(MATERIALS))

# From between the hips to between the shoulders.
TRUNK = Shape(
    _SHIRT,
    [
        (0.06, 0.163, 0.107, 0.0),
        (0.09, 0.161, 0.106, 0.0),
        (0.26, 0.146, 0.099, 0.002),
        (0.42, 0.136, 0.096, 0.005),
        (0.56, 0.142, 0.101, 0.007),
        (0.70, 0.152, 0.107, 0.008),
        (0.82, 0.16, 0.104, 0.006),
        (0.92, 0.167, 0.091, 0.002),
        (1.00, 0.17, 0.074, -0.002),
        (1.06, 0.146, 0.064, 0.0),
        (1.11, 0.098, 0.06, 0.002),
        (1.14, 0.058, 0.056, 0.002),
    ],
    sides=24,
    caps=(0.05, 0.05),
    squareness=2.4,
)
SEAT = Shape(
    _TROUSERS,
    [(-0.06, 0.125, 0.072, -0.008), (0.08, 0.146, 0.092, -0.003), (0.2, 0.13, 0.085, 0.0)],
    sides=20,
    caps=(0.65, 0.1),
    squareness=2.4,
)
NECK = Shape(_SKIN, [(0, 0.048, 0.047, 0), (0.5, 0.043, 0.044, 0), (1, 0.044, 0.046, 0)])

# Limbs run from joint to joint.
COLLAR = Shape(_SHIRT, [(0, 0.03, 0.03, 0), (0.6, 0.046, 0.046, 0), (1, 0.046, 0.046, 0)], sides=12)
UPPER_ARM = Shape(
    _SLEEVE,
    [(t, r, r, 0) for t, r in ((0, 0.052), (0.2, 0.053), (0.55, 0.048), (0.85, 0.041), (1, 0.04))],
)
FOREARM = Shape(
    _SLEEVE,
    [(t, r, r, 0) for t, r in ((0, 0.039), (0.25, 0.04), (0.6, 0.034), (0.86, 0.03), (0.9, 0.03))],
    caps=(1, 0.1),
)
WRIST = Shape(_SKIN, [(0.85, 0.024, 0.024, 0), (1, 0.022, 0.022, 0)], sides=10)
THIGH = Shape(
    _TROUSERS,
    [(t, r, r, 0) for t, r in ((0, 0.08), (0.2, 0.083), (0.55, 0.072), (0.85, 0.058), (1, 0.055))],
)
SHIN = Shape(
    _TROUSERS,
    [
        (t, r, r, 0)
        for t, r in ((0, 0.054), (0.3, 0.054), (0.65, 0.045), (0.92, 0.04), (0.95, 0.04))
    ],
    caps=(1, 0.1),
)
ANKLE = Shape(_SOLE, [(0.9, 0.032, 0.032, 0), (1.05, 0.032, 0.032, 0)], sides=10)

# From the wrist to the middle of the knuckles.
PALM = Shape(
    _SKIN,
    [(0.05, 0.025, 0.018, 0), (0.4, 0.036, 0.018, 0), (0.75, 0.04, 0.015, 0), (1, 0.04, 0.012, 0)],
    sides=12,
    squareness=2.6,
)
# The radius at each of a finger's three joints, and at its tip.
FINGER, THUMB = (0.0108, 0.0098, 0.0088, 0.0078), (0.018, 0.0128, 0.0108, 0.009)


def phalanx(first: float, last: float) -> Shape:
    return Shape(_SKIN, [(0, first, first, 0), (1, last, last, 0)], sides=7)


# Along the floor, from behind the ankle to the toes. Their depth points up.
SHOE = Shape(
    _SHOE,
    [
        (0.0, 0.036, 0.04, 0.048),
        (0.25, 0.04, 0.042, 0.05),
        (0.5, 0.043, 0.033, 0.041),
        (0.75, 0.046, 0.024, 0.032),
        (1.0, 0.04, 0.02, 0.028),
    ],
    caps=(0.8, 1.6),
    squareness=2.8,
)
SOLE = Shape(
    _SOLE,
    [(t, w, 0.01, 0.01) for t, w in ((0, 0.038), (0.5, 0.044), (0.75, 0.049), (1, 0.043))],
    sides=12,
    caps=(3.2, 3.8),
    squareness=5,
)

Point = tuple[float, float, float]


def _bead(material: int, width: float, depth: float, sides: int = 8) -> Shape:
    return Shape(material, [(0, width, depth, 0), (1, width, depth, 0)], sides)


# Each with its start and end, from the head's centre. Those off the middle are mirrored.
HEAD: list[tuple[Shape, Point, Point]] = [
    (
        Shape(
            _SKIN,
            [
                (0, 0.052, 0.058, 0.024),
                (0.3, 0.066, 0.076, 0.012),
                (0.65, 0.075, 0.088, 0.003),
                (1, 0.078, 0.091, 0),
            ],
            sides=24,
            caps=(0.7, 1.05),
        ),
        (0, -0.075, 0),
        (0, 0.025, 0),
    ),
    (
        Shape(_HAIR, [(0, 0.084, 0.098, 0), (1, 0.085, 0.1, 0)], sides=24, caps=(0.15, 0.85)),
        (0, 0.026, -0.006),
        (0, 0.047, -0.019),
    ),
    (
        Shape(_HAIR, [(0, 0.062, 0.05, 0), (1, 0.083, 0.07, 0.004)], sides=20, caps=(0.5, 0.8)),
        (0, -0.03, -0.036),
        (0, 0.03, -0.034),
    ),
    (
        Shape(_SKIN, [(0, 0.012, 0.012, 0), (1, 0.006, 0.006, 0)], sides=10),
        (0, -0.024, 0.093),
        (0, 0.004, 0.087),
    ),
    (_bead(_SKIN, 0.007, 0.013), (0.076, -0.016, -0.004), (0.08, 0.002, -0.008)),  # ear
    (_bead(_HAIR, 0.0068, 0.005), (0.031, 0.003, 0.082), (0.031, 0.01, 0.0825)),  # eye
    (_bead(_HAIR, 0.003, 0.003, 5), (0.02, 0.03, 0.087), (0.044, 0.029, 0.075)),  # eyebrow
    (_bead(_SHOE, 0.0026, 0.0026, 5), (0, -0.057, 0.0855), (0.019, -0.053, 0.0835)),  # mouth
]
