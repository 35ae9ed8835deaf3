from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import ImageColor
from scipy.spatial import cKDTree

from kinesica import InputError, read_motion
from kinesica.gesture.data.body import find_body
from kinesica.gesture.data.limbs import hand_directions
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.synthetic import synthetic_take
from kinesica.gesture.render.figure import BACKGROUND, Figure
from kinesica.gesture.render.frames import contact_sheet, draw_frames
from kinesica.gesture.render.mannequin import LEFT, UP, Mannequin
from kinesica.gesture.render.mesh import Shape, tube
from kinesica.gesture.render.raster import cover, fill

MOTION = synthetic_take(3, seed=0)[1]
BODY = find_body([MOTION])


def skinned(figure, frame):
    moment, _ = figure[frame : frame + 1]
    places, _ = figure.mannequin.mesh.skin(figure.mannequin.matrices(moment)[0])
    return places, moment.positions()[0].numpy()


def test_a_tube_is_closed_and_faces_outward():
    capsule = Shape(0, [(0, 0.2, 0.2, 0), (1, 0.2, 0.2, 0)], sides=60)
    mesh = tube(capsule, np.zeros(3), UP, LEFT, [(0, 0)])
    volume = np.linalg.det(mesh.places[mesh.triangles]).sum() / 6
    assert volume == pytest.approx(np.pi * 0.2**2 * (1 + 4 / 3 * 0.2), rel=0.01)
    outward = (mesh.places - mesh.places.clip(0, 1) * UP) / 0.2
    assert np.abs(mesh.normals - outward).max() < 0.04


def test_the_mannequin_follows_the_joints_in_standard_axes():
    found = Mannequin(BODY).follow(MOTION).positions()
    assert torch.allclose(found, BODY.scale * MOTION.positions() @ BODY.axes.T, atol=1e-5)


def test_the_nearest_triangle_wins_each_pixel():
    rng = np.random.default_rng(0)
    corners = rng.uniform(-10, 50, (30, 3, 2))
    nearness, colours = rng.uniform(1e3, 1e6, (30, 3)), np.arange(1, 31)
    pixels = np.zeros((40, 40), np.int32)
    vertices = (*corners.reshape(-1, 2).T, nearness.ravel(), colours.repeat(3))
    triangles, covered = np.arange(90).reshape(-1, 3).T, np.zeros((40, 40), np.uint8)
    fill(pixels, triangles, *vertices)
    cover(covered, triangles, *vertices[:2], 1)

    rows, columns = np.mgrid[:40, :40].reshape(2, -1)
    matrices = np.concatenate([corners.mT, np.ones((30, 1, 3))], axis=1)
    weights = np.linalg.inv(matrices) @ [columns, rows, np.ones(1600)]
    seen = (weights > 0).all(axis=1) & (np.linalg.det(matrices) < 0)[:, None]
    depths = np.where(seen, (weights * nearness[..., None]).sum(axis=1), 0)
    expected = np.where(seen.any(axis=0), colours[depths.argmax(axis=0)], 0)
    assert len(set(expected)) > 8
    assert np.array_equal(pixels.ravel() & 255, expected)
    assert np.array_equal(covered.ravel(), expected > 0)


def test_a_hand_inside_the_trunk_is_hidden():
    def skin_on_the_chest(forward):
        pose, wrist = BODY.mean_pose, BODY.anatomy.wrists[0]
        positions, orientations = (each[0] for each in pose.pose())
        target = positions[BODY.anatomy.pelvis] + torch.tensor([0, 0.3, forward]) / BODY.scale
        along = hand_directions(BODY)[0] / BODY.scale
        hand = positions[wrist] + 0.08 * along
        steps = pose.translations.clone()
        steps[0, wrist] += (target - hand) @ orientations[BODY.skeleton.parents[wrist]]
        picture = draw_frames(replace(pose, translations=steps), size=200, body=BODY)[0]
        red, _, blue = np.array(picture, dtype=int)[50:85, 88:112].T
        return (red > blue + 30).sum()

    assert skin_on_the_chest(-0.03) == 0
    assert skin_on_the_chest(0.22) > 30


def test_pictures_hold_the_whole_body():
    assert len(draw_frames(MOTION, fps=2, size=32)) == 6
    assert contact_sheet(MOTION, count=3, size=32).size == (96, 64)
    pixels = np.array(draw_frames(MOTION[:1], size=200)[0], dtype=int)
    rows = np.flatnonzero((np.abs(pixels - ImageColor.getrgb(BACKGROUND)) > 70).any(axis=(1, 2)))
    assert 5 < rows[0] < 30
    assert 170 < rows[-1] < 195


def test_the_camera_follows_a_walk_over_a_floor_that_stays_put():
    steps = MOTION.translations.clone()
    steps[:, 0, 0] += torch.linspace(0, 20, len(MOTION)) / BODY.scale
    walk = Motion(MOTION.skeleton, MOTION.rotations, steps, MOTION.fps)
    shown, slides = Figure(walk, BODY)[:]
    pelvis = shown.positions()[:, 0].numpy()
    assert np.abs(pelvis[:, 0]).max() < 0.31
    walked = (BODY.scale * walk.positions()[:, 0] @ BODY.axes.T).numpy()
    tile_pairs = (pelvis - slides - walked)[:, [0, 2]] / 0.5
    assert np.abs(tile_pairs - tile_pairs.round()).max() < 1e-3


def test_real_skeletons_stand_on_the_floor_with_their_own_fingers(data):
    for file in [*data.glob("zeggs_*/*.bvh"), min(data.glob("beat2/*/*.npz"))]:
        figure = Figure(read_motion(file)[:60])
        places, joints = skinned(figure, 30)
        assert abs(places[:, 1].min()) < 0.02
        assert 1.55 < places[:, 1].max() < 1.95
        names = figure.motion.skeleton.names
        fingers = [j for j, name in enumerate(names) if "index" in name.lower()]
        assert (cKDTree(places).query(joints[fingers])[0] < 0.015).all()


def test_a_picture_does_not_depend_on_those_before_it():
    steps = MOTION.translations[:5].clone()
    steps[1, 0, 0] += 1 / BODY.scale
    steps[3, 0, 1] += 50 / BODY.scale  # out of sight
    pictures = draw_frames(
        Motion(MOTION.skeleton, MOTION.rotations[[0] * 5], steps, 30), None, 64, BODY
    )
    assert pictures[0] == pictures[2] == pictures[4] != pictures[1]
    assert np.array(pictures[3]).min() > 190


def test_what_cannot_be_drawn_is_refused():
    with pytest.raises(InputError, match="not finite"):
        Figure(replace(MOTION, translations=MOTION.translations / 0), BODY)
    renamed = tuple(replace(joint, name=f"{joint.name}2") for joint in MOTION.skeleton.joints)
    with pytest.raises(InputError, match="another skeleton"):
        Figure(replace(MOTION, skeleton=replace(MOTION.skeleton, joints=renamed)), BODY)
