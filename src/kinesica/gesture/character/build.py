"""Measuring a character's trunk, head and thighs, so that its hands can be kept outside it."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from kinesica.gesture.character.bones import FINGERS, finger_bones
from kinesica.gesture.character.joints import Joints
from kinesica.gesture.character.skin import Surface
from kinesica.gesture.data.body import Body
from kinesica.gesture.data.limbs import trunk_axes
from kinesica.gesture.model.clearance import ADULT, THIGHS, Build, Section

# Lengths are in metres of a standard adult, whose arms are as long as the character's.
LEVELS = 9  # sections, from the thighs to the shoulders
ENCLOSED = 0.97  # the share of the surface that a section holds; the rest is straps and buckles
THINNEST, THICKEST = 0.04, 0.45  # half a section; whatever is further out is a wing or a weapon
CHIN = 0.05  # below the head's joint; whatever hangs lower is hair
FEWEST_POINTS = 20
ROOM = (0.0, 0.025, 0.03, 0.02, 0.01)  # as `Build.room`: a mesh has none of its own to spare
BALLS = 10  # along a thigh
ADULT_THIGH = (0.08, 0.05)  # its radius at the hip and at the knee
ADULT_SHOULDERS = 0.36  # between the joints


def measure_build(joints: Joints, body: Body, surface: Surface | None) -> Build:
    """The build of the character whose figure is `body`, from its `surface` or else its bones."""
    rig = joints.rig
    places = body.positions(body.rest)
    shoulders = places[list(body.shoulders)]
    build = ADULT
    if knuckle := rig.rows.get(finger_bones("left", FINGERS[2])[0]):  # fingertips count already
        palm = body.scale * float(rig.offsets[knuckle].norm())
        build = replace(build, hand=(0, palm / 2, palm))
    if surface is None:
        adult, width = ADULT.sections[0], float(shoulders.diff(dim=0).norm()) / ADULT_SHOULDERS
        return replace(build, sections=(adult._replace(width=adult.width * width**0.5),))

    points, leaders = _from_leaders(joints, surface)
    origins = body.mean_pose.positions()[0]
    points = body.scale * (points + origins[leaders] - origins[0])
    trunk = rig.figure.lineage(rig.top)
    trunk += [row for row, bone in enumerate(rig.bones) if bone.endswith(("Shoulder", "Leg"))]
    local = (points[torch.isin(leaders, torch.tensor(trunk))] @ trunk_axes(shoulders)).numpy()
    levels, step = np.linspace(-THIGHS, float(shoulders.mean(0).norm()), LEVELS, retstep=True)
    sections = [_section(local[np.abs(local[:, 2] - level) < step / 2, :2]) for level in levels]
    if measured := {level: section for level, section in enumerate(sections) if section}:
        nearest = (min(measured, key=lambda m: abs(m - level)) for level in range(LEVELS))
        build = replace(build, sections=tuple(measured[level] for level in nearest), room=ROOM)
    if "head" in rig.rows:
        head = points[surface.joints == rig.humanoid["head"]] - places[body.head]
        head = head[head[:, 1] > -CHIN]
        if len(head) >= FEWEST_POINTS:
            centre = np.quantile(head, [1 - ENCLOSED, ENCLOSED], axis=0).mean(axis=0)
            radius = np.quantile(np.linalg.norm(head.numpy() - centre, axis=1), 0.7) + ROOM[-1]
            build = replace(build, head=float(radius), head_centre=tuple(centre.tolist()))
    return build


def measure_thighs(joints: Joints, body: Body, surface: Surface | None) -> Tensor:
    """The centres and radii (2, BALLS, 4) of balls that fill each thigh, from its hip joint."""
    rig, thighs = joints.rig, []
    points, leaders = (
        _from_leaders(joints, surface) if surface else (torch.zeros(0, 3), torch.zeros(0))
    )
    for hip, knee in zip(rig.pair("UpperLeg"), rig.pair("LowerLeg"), strict=True):
        own = body.scale * points[leaders == hip].numpy()
        levels, step = np.linspace(0, body.scale * float(rig.offsets[knee, 1]), BALLS, retstep=True)
        for level, radius in zip(levels, np.linspace(*ADULT_THIGH, BALLS), strict=True):
            ring, centre = own[np.abs(own[:, 1] - level) < abs(step)][:, ::2], np.zeros(2)
            if len(ring) >= FEWEST_POINTS:
                centre = np.quantile(ring, [1 - ENCLOSED, ENCLOSED], axis=0).mean(axis=0)
                radius = min(np.quantile(np.linalg.norm(ring - centre, axis=1), 0.8), THICKEST / 2)
            thighs.append([centre[0], level, centre[1], radius])
    return torch.tensor(thighs, dtype=torch.float32).view(2, BALLS, 4)


def _from_leaders(joints: Joints, surface: Surface) -> tuple[Tensor, Tensor]:
    """The points of `surface` in the T-pose, each from the bone that leads it, and those bones."""
    levers = (joints.frames[surface.joints] @ surface.points[..., None])[..., 0]
    return levers + joints.levers[surface.joints], torch.tensor(joints.leaders)[surface.joints]


def _section(points: np.ndarray) -> Section | None:
    """The two half ellipses around `points` (n, 2), which are given to the left and the front."""
    points = points[(np.abs(points) < THICKEST).all(axis=1)]
    if len(points) < FEWEST_POINTS:
        return None
    sideways, forward = np.abs(points[:, 0]), points[:, 1]
    centre = np.median(forward[sideways >= np.quantile(sideways, 0.8)])
    # A box, or two thighs, bulge out of an ellipse of their own width, so wider ones are tried too.
    widths = max(np.quantile(sideways, ENCLOSED), THINNEST) * np.linspace(1, 1.3, 7)
    rounding = np.sqrt((1 - (sideways / widths[:, None]) ** 2).clip(min=1e-6))
    needed = np.quantile((forward - centre) / rounding, [ENCLOSED, 1 - ENCLOSED], axis=1)
    fronts, backs = (needed * [[1], [-1]]).clip(THINNEST, THICKEST)
    best = (widths * (fronts + backs)).argmin()
    if max(fronts[best], backs[best]) <= THINNEST:  # a flat card, or a bare spine, is no trunk
        return None
    return Section(*map(float, (widths[best], fronts[best], backs[best], centre)))
