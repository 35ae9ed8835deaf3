import re
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from pymotion.io.bvh import BVH
from pymotion.ops.skeleton import fk
from scipy.spatial.transform import Rotation

from kinesica import read_motion
from kinesica.base.errors import InputError
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.skeleton import ORDERS, Skeleton, SkeletonJoint

ARM = """HIERARCHY
ROOT rig:Base
{
  OFFSET 0 0 0
  CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
  JOINT Upper Arm
  {
    OFFSET 2 0 0
    CHANNELS 3 Xrotation Yrotation Zrotation
    JOINT Hand
    {
      OFFSET 1 0 0
      CHANNELS 3 Zrotation Yrotation Xrotation
      End Site
      {
        OFFSET 0.5 0 0
      }
    }
  }
}
MOTION
Frames: 2
Frame Time: 0.04
0 0 0 0 0 0 0 0 0 0 0 0
1 2 3 90 0 0 90 0 90 0 0 0.25
"""
POSITIONS = [[[0, 0, 0], [2, 0, 0], [3, 0, 0]], [[1, 2, 3], [1, 4, 3], [1, 4, 4]]]


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("bvh")


@pytest.fixture(scope="module")
def read(scratch):
    def read(text):
        path = scratch / "take.bvh"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_motion(path)

    return read


def pymotion_positions(path):
    file = BVH()
    file.load(str(path))
    rotations, positions, parents, offsets, *_ = file.get_data()
    return fk(rotations, positions[:, 0], offsets, parents)[0]


FORMS = {
    "clean": ARM,
    "crlf": ARM.replace("\n", "\r\n"),
    "cr": ARM.replace("\n", "\r"),
    "byte-order mark": "\ufeff" + ARM,
    "tabs": re.sub(r"(?<=[\d:]) |  ", "\t", ARM),
    "empty lines": ARM.replace("\n", " \n\n"),
    "no last line end": ARM.rstrip(),
    "too few declared": ARM.replace("Frames: 2", "Frames: 1"),
    "too many declared": ARM.replace("Frames: 2", "Frames: 999999999999"),
    "braces after names": re.sub(r"\n *\{", " {", ARM),
    "end site on one line": re.sub(r"End Site.*?\}", "End Site { OFFSET .5 0 0 }", ARM, flags=re.S),
    "letter case": ARM.replace("End Site", "End site").replace("rotation", "Rotation"),
    "exponents": ARM.replace("1 2 3 90", "1e0 +2. 30e-001 9E1"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_way_of_saving_gives_the_same_motion(read, form):
    motion = read(FORMS[form])
    assert motion.skeleton.names == ("rig:Base", "Upper Arm", "Hand")
    assert motion.skeleton.joints[2].tip == (0.5, 0, 0)
    assert motion.fps == 25
    np.testing.assert_allclose(motion.positions(), POSITIONS, atol=1e-6)


def test_any_joint_may_have_any_channels(read):
    text = ARM.replace("3 Xrotation Yrotation Zrotation", "3 Xrotation Yposition Zrotation")
    motion = read(text.replace("90 0 90", "90 5 90"))
    np.testing.assert_allclose(
        motion.positions()[1], [[1, 2, 3], [-4, 4, 3], [-4, 4, 4]], atol=1e-6
    )


@pytest.mark.parametrize(
    ("written", "fps"),
    [
        ("0.033", 30),
        ("0.017", 60),
        ("0.008", 125),
        (".0083333", 120),
        ("0.016666", 60),
        ("0.0333667", 29.97),
        ("0.08", 12.5),
    ],
)
def test_rounded_frame_times_give_the_true_rate(read, written, fps):
    assert read(ARM.replace("0.04", written)).fps == pytest.approx(fps, abs=1e-3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "line 1: the file ends"),
        ("id,x,y\n", "line 1: expected HIERARCHY"),
        (ARM[:200], "line 10"),
        (ARM[:-12], "line 25: 8 values where the joints have 12"),
        (ARM.replace("Frames: 2", "Frames: 3")[:-2], "line 25: cut short, after 2 of 3"),
        (ARM[: ARM.index("0.04") + 5], "no frames"),
        (ARM.replace("90 0 90", "90 NaN 90"), "line 25: Yrotation of 'Upper Arm' is 'NaN'"),
        (ARM.replace("0.25", "0,25"), "line 25: Xrotation of 'Hand' is '0,25'"),
        (ARM.replace("OFFSET 2 0 0", "OFFSET 2 inf 0"), "line 8: expected 3 numbers"),
        (ARM.replace("3 Xrotation", "3 Xscale"), "line 9: expected a count"),
        (ARM.replace("0.04", "0"), "line 23: .*Frame Time above zero"),
        (ARM.replace("0.04", "30"), "frame rate of 0.0333 "),
    ],
    ids=lambda value: value if len(value) < 60 else "",
)
def test_damage_is_refused_with_the_file_and_the_place(read, text, message):
    with pytest.raises(InputError, match=rf"take\.bvh: .*{message}"):
        read(text)


@settings(max_examples=300)
@given(st.integers(0, len(ARM)), st.integers(0, 40), st.binary(max_size=4) | st.just(b"e99"))
def test_any_damage_is_read_or_refused_in_one_line(read, start, length, insert):
    try:
        sound = read(ARM.encode()[:start] + insert + ARM.encode()[start + length :])
    except InputError as refusal:
        outcome = "\n" not in str(refusal)
    else:
        outcome = sound.positions().isfinite().all()
    assert outcome


@pytest.mark.parametrize(
    ("name", "encoding"), [("Hände", "cp1252"), ("左手首", "shift_jis"), ("Кисть", "cp1251")]
)
def test_names_in_another_encoding_are_written_back_unchanged(read, scratch, name, encoding):
    motion = read(ARM.replace("Hand", name).encode(encoding))
    assert (name in motion.skeleton.names) == (encoding == "cp1252")
    motion.save(scratch / "copy.bvh")
    assert f"JOINT {name}\n".encode(encoding) in (scratch / "copy.bvh").read_bytes()


@st.composite
def motions(draw):
    """A random tree, in any joint order, with angles that often sit at gimbal lock."""
    random = np.random.default_rng(draw(st.integers(0, 2**16)))
    joints, rotations = [], []
    for index in range(draw(st.integers(2, 8))):
        order = draw(st.sampled_from(ORDERS))
        parent = draw(st.integers(0, index - 1)) if index else -1
        joints.append(
            SkeletonJoint(f"j{index}", parent, tuple(random.normal(size=3)), order, not index)
        )
        angles = random.uniform(-180, 180, (6, 3))
        angles[:4, 1] = [90, -90, 89.999, -90.00001]
        rotations.append(Rotation.from_euler(order, angles, degrees=True).as_quat())
    skeleton = Skeleton(tuple(joints))
    translations = skeleton.offsets.repeat(6, 1, 1)
    translations[:, 0] = torch.tensor(random.normal(size=(6, 3)))
    return Motion(skeleton, torch.tensor(np.stack(rotations, 1)).float(), translations, 30)


@given(motions())
def test_written_files_read_back_here_and_in_pymotion(scratch, motion):
    motion.save(scratch / "out.bvh")
    copy = read_motion(scratch / "out.bvh")
    expected = motion.positions()[:, [motion.skeleton.index(name) for name in copy.skeleton.names]]
    np.testing.assert_allclose(copy.positions(), expected, atol=1e-4)
    np.testing.assert_allclose(pymotion_positions(scratch / "out.bvh"), expected, atol=1e-4)


def test_curves_stay_continuous_through_full_turns(read, scratch):
    angles = np.linspace([10, 5, -20], [700, 400, 60], 200)
    turning = torch.tensor(Rotation.from_euler("ZXY", angles, degrees=True).as_quat()).float()
    motion = read(ARM)
    translations = motion.translations[:1].expand(200, -1, -1)
    rotations = turning[:, None].expand(-1, 3, -1)
    replace(motion, rotations=rotations, translations=translations).save(scratch / "out.bvh")
    rows = (scratch / "out.bvh").read_text().splitlines()[-200:]
    np.testing.assert_allclose(np.loadtxt(rows)[:, 3:6], angles, atol=0.01)


def test_files_from_many_exporters_survive_a_round_trip(data, scratch):
    files = sorted((data / "bvh").glob("*.bvh"))
    assert files
    for file in files:
        motion = read_motion(file)
        motion.save(scratch / "copy.bvh")
        copy = read_motion(scratch / "copy.bvh")
        assert (copy.skeleton.names, copy.fps) == (motion.skeleton.names, motion.fps)
        np.testing.assert_allclose(copy.positions(), motion.positions(), atol=1e-3)
        if not any(joint.slides for joint in motion.skeleton.joints[1:]):  # pymotion ignores those
            np.testing.assert_allclose(motion.positions(), pymotion_positions(file), atol=1e-3)


def added_positions(path):
    """World positions as three.js reads the file: position channels add to the OFFSET."""
    motion = read_motion(path)
    slides = torch.tensor([[joint.slides] for joint in motion.skeleton.joints])
    added = motion.translations + slides * motion.skeleton.offsets
    return replace(motion, translations=added).positions()


@pytest.mark.parametrize("stretch", [0, 5])
def test_adding_the_offset_and_replacing_it_give_the_same_places(read, scratch, stretch):
    text = ARM.replace("OFFSET 0 0 0", "OFFSET 0 87 0")
    text = text.replace("3 Xrotation Yrotation Zrotation", "3 Xrotation Yposition Zrotation")
    motion = read(text.replace("90 0 90", f"90 {stretch} 90"))
    motion.save(scratch / "out.bvh")
    copy = read_motion(scratch / "out.bvh")
    assert copy.skeleton.joints[0].offset == (0, 0, 0)
    assert copy.skeleton.joints[1].offset == ((0, 0, 0) if stretch else (2, 0, 0))
    np.testing.assert_allclose(copy.positions(), motion.positions(), atol=1e-5)
    np.testing.assert_allclose(added_positions(scratch / "out.bvh"), motion.positions(), atol=1e-5)


def test_position_channels_that_are_always_zero_keep_the_offset(read):
    text = ARM.replace("3 Zrotation Yrotation Xrotation", "3 Xposition Yposition Zposition")
    np.testing.assert_allclose(read(text.replace("0.25", "0")).positions(), POSITIONS, atol=1e-6)


def sliding(places):
    """ARM with position channels on its last joint, which hold `places` (2, 3)."""
    header, _, frames = ARM.partition("0.04\n")
    header = header.replace("3 Zrotation Yrotation Xrotation", f"6 {SIX}")
    rows = zip(frames.splitlines(), places, strict=True)
    return f"{header}0.04\n" + "".join(f"{row} {x} {y} {z}\n" for row, (x, y, z) in rows)


SIX = "Zrotation Yrotation Xrotation Xposition Yposition Zposition"


@pytest.mark.parametrize("places", [np.full((2, 3), 1e-7), POSITIONS], ids=["noise", "world"])
def test_position_channels_that_cannot_be_local_are_made_so(read, places):
    places = np.array(places).reshape(2, -1, 3)[:, -1]
    np.testing.assert_allclose(read(sliding(places)).positions(), POSITIONS, atol=1e-5)


def test_a_bone_may_stretch(read):
    places = [[0.5, 0, 0], [9, 1, 0]]
    np.testing.assert_allclose(read(sliding(places)).translations[:, 2], places)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_unicode_is_read_by_its_byte_order_mark(read, encoding):
    text = "\ufeff" + ARM.replace("Hand", "Händ")
    assert read(text.encode(encoding)).skeleton.names[2] == "Händ"


@pytest.mark.parametrize("suffix", [".bvh", ".npz"])
@pytest.mark.parametrize(
    ("start", "kind"),
    [
        (b"Kaydara FBX Binary  \0", "an FBX file"),
        (b"\x02P\x10\0", "a C3D file"),
        (b"\x89HDF\r\n\x1a\n", "an HDF5 file"),
        (b"\xff\xd8\xff\xe0", "an image"),
        (b"\x80\x04\x95", "a Python pickle"),
        (b"", "an empty file"),
    ],
)
def test_another_kind_of_file_is_named(tmp_path, suffix, start, kind):
    (tmp_path / f"take{suffix}").write_bytes(start)
    with pytest.raises(InputError, match=f"take{suffix}: it is {kind}, not a"):
        read_motion(tmp_path / f"take{suffix}")
