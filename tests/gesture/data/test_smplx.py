import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from kinesica import read_motion
from kinesica.base.errors import InputError
from kinesica.gesture.data.body import find_body
from kinesica.gesture.data.smplx import generic_skeleton
from kinesica.gesture.data.synthetic import synthetic_take

RANDOM = np.random.default_rng(0)
ARRAYS = {
    "poses": RANDOM.normal(0, 0.3, (4, 165)),
    "trans": RANDOM.normal(size=(4, 3)),
    "mocap_frame_rate": 30,
    "betas": RANDOM.normal(size=10),
    "gender": "female",
}


def saved(folder, **changes):
    arrays = {key: value for key, value in (ARRAYS | changes).items() if value is not None}
    np.savez_compressed(folder / "take.npz", **arrays)
    return folder / "take.npz"


def test_the_joints_are_in_the_order_of_the_format():
    body = (-1, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 9, 12, 13, 14, 16, 17, 18, 19, 15, 15, 15)
    skeleton = generic_skeleton()
    assert (len(skeleton), skeleton.parents[:25]) == (55, body)
    assert skeleton.names[25::15] == ("left_index1", "right_index1")


def test_a_bent_elbow_moves_the_right_wrist(tmp_path):
    poses = np.zeros((4, 55, 3))
    poses[:, 19, 1] = np.pi / 2
    positions = read_motion(saved(tmp_path, poses=poses)).positions()[0]
    np.testing.assert_allclose(positions[21] - positions[19], [-0.005, 0.01, 0.25], atol=1e-6)


@pytest.mark.parametrize("by_way_of", ["copy.npz", "copy.bvh"])
def test_poses_survive_a_round_trip(tmp_path, by_way_of):
    read_motion(saved(tmp_path)).save(tmp_path / by_way_of)
    read_motion(tmp_path / by_way_of).save(tmp_path / "back.npz")
    back = np.load(tmp_path / "back.npz")
    for key in ("poses", "trans", "mocap_frame_rate"):
        np.testing.assert_allclose(back[key], ARRAYS[key], atol=1e-5)


@pytest.mark.parametrize("count", [22, 24, 52])
def test_smpl_and_smplh_move_the_same_joints(tmp_path, count):
    whole = ARRAYS["poses"].reshape(4, 55, 3).copy()
    whole[:, 22 : 25 if count == 52 else 55] = 0
    expected = read_motion(saved(tmp_path, poses=whole))
    hands = whole[:, 25:] if count == 52 else np.ones((4, count - 22, 3))
    amass = {
        "poses": np.hstack([whole[:, :22], hands]).reshape(4, -1),
        "mocap_frame_rate": None,
        "mocap_framerate": 120.0,
        "gender": b"male",
        "marker_meta": np.array([print], dtype=object),
    }
    motion = read_motion(saved(tmp_path, **amass))
    assert (motion.fps, motion.skeleton.notes) == (120, {"gender": "male"})
    assert motion.positions().equal(expected.positions())


def test_a_body_that_stands_along_z_is_the_same_body(tmp_path):
    poses = ARRAYS["poses"][:, :156] / 3
    poses[:, :3] = 0
    upright = read_motion(saved(tmp_path, poses=poses))
    poses[:, :3] = Rotation.from_euler("xz", [90, 140], degrees=True).as_rotvec()
    along_z = read_motion(saved(tmp_path, poses=poses))
    expected, found = (find_body([each]).track(each) for each in (upright, along_z))
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_the_body_shape_is_kept(tmp_path):
    read_motion(saved(tmp_path)).save(tmp_path / "copy.npz")
    copy = np.load(tmp_path / "copy.npz")
    assert (copy["gender"], copy["betas"].tolist()) == ("female", ARRAYS["betas"].tolist())


def test_another_skeleton_travels_with_its_poses(tmp_path):
    motion = synthetic_take(3, seed=0)[1]
    motion.save(tmp_path / "take.npz")
    copy = read_motion(tmp_path / "take.npz")
    assert copy.skeleton == motion.skeleton
    np.testing.assert_allclose(copy.positions(), motion.positions(), atol=1e-3)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"mocap_frame_rate": None}, "no frame rate"),
        ({"mocap_frame_rate": np.nan}, "frame rate of nan"),
        ({"poses": None}, "no array 'poses': it holds only a body shape"),
        ({"poses": np.zeros((4, 75))}, r"\(4, 75\), where a frame has 165 numbers in SMPL-X"),
        ({"poses": 1.0}, "where a frame has"),
        ({"trans": np.zeros((3, 3))}, r"'trans' .* \(4, 3\)"),
        ({"poses": ARRAYS["poses"] * [[1], [1], [np.nan], [1]]}, "not finite in frame 2"),
        ({"poses": np.array([print], dtype=object)}, "plain arrays"),
        ({"skeleton": '{"joints": [{"name": 1}]}'}, "'skeleton' is damaged"),
    ],
)
def test_faults_are_named(tmp_path, changes, message):
    with pytest.raises(InputError, match=rf"take\.npz: .*{message}"):
        read_motion(saved(tmp_path, **changes))


@settings(max_examples=100)
@given(place=st.integers(-600, 600), byte=st.integers(0, 255), cut=st.booleans())
def test_a_damaged_archive_is_refused_or_still_right(tmp_path_factory, place, byte, cut):
    path = saved(tmp_path_factory.getbasetemp())
    expected, content = read_motion(path).rotations, bytearray(path.read_bytes())
    content[place] = byte
    path.write_bytes(content[:place] if cut else content)
    try:
        rotations = read_motion(path).rotations
    except InputError:
        return
    assert rotations.equal(expected)
