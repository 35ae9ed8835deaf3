import resource
import subprocess
import sys
import tracemalloc
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from kinesica.base.errors import InputError
from kinesica.crowd.data.checks import MAX_ROWS
from kinesica.crowd.data.export import write_trajnet
from kinesica.crowd.data.formats.file import MAX_BYTES, TrackFile
from kinesica.crowd.data.read import FORMATS, read_scene
from kinesica.crowd.data.scene import Scene
from kinesica.crowd.data.windows import cut_windows

# In each, person 3 walks from (1, 2) to (1.5, 2) between 0.4 s and 0.8 s.
SAMPLES = {
    "ewap": (" 6.0e+00 3.0e+00 1 0 2 9 0 9\r\n 1.2e+01 3.0e+00 1.5 0 2 9 0 9\r\n", {}),
    "ucy": ("10 3 1 0 2 9 0 9 \n20 3 1.5 0 2 9 0 9 \n", {}),
    "eth_ucy": ("10\t3.0\t1\t2\n20\t3.0\t1.5\t2\n", {}),
    "eth_ucy with a gap": ("10 3 1 2\n20 3 1.5 2\n30 3 ? ?\n", {}),
    "eth_ucy that begins with a gap": ("0 3 NA NA\n10 3 1 2\n20 3 1.5 2\n", {}),
    "mot": (
        "10,3,80,30,40,170,1,-1,-1,-1\n20,3,130,30,40,170,1,-1,-1,-1\n",
        {"fps": 25, "scale": 0.01},
    ),
    "eth_ucy at another rate": ("1 3 1 2\n2 3 1.5 2\n", {"fps": 2.5}),
    "petrack": (
        "# framerate: 25 fps\n# id frame x/cm y/cm z/cm\n3 10 100 200 176\n3 20 150 200 176\n",
        {},
    ),
    "juelich": (
        "# framerate: 5.00\n\n# PersID\tFrame\tX\tY\tZ\n3\t2\t1\t2\t1.7\n3\t4\t1.5\t2\t1.7\n",
        {},
    ),
    "bare juelich": ("3 4 100 200 176\n3 8 150 200 176\n", {"fps": 10, "scale": 0.01}),
    "stanford_drone": (
        '3 10 30 30 50 12 0 0 0 "Pedestrian"\n3 20 30 40 50 24 0 1 1 "Pedestrian"\n'
        '3 0 0 9 9 36 1 0 1 "Pedestrian"\n4 10 30 30 50 12 0 0 0 "Biker"\n',
        {"scale": 0.05},
    ),
    "trajnet": (
        '{"scene": {"id": 0, "p": 3, "s": 10, "e": 20, "fps": 2.5}}\n'
        '{"track": {"f": 10, "p": 3, "x": 1, "y": 2}}\n'
        '{"track": {"f": 20, "p": 3, "x": 1.5, "y": 2}}\n',
        {},
    ),
    "csv": ("Hall\nid;time;x;y\n3;1970-01-01T00:00:00.4;1;2\n3;1970-01-01T00:00:00.8;1,5;2\n", {}),
}


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("formats") / "tracks.txt"


@pytest.mark.parametrize("name", SAMPLES)
def test_each_format_is_recognised_and_converted(file, name):
    text, options = SAMPLES[name]
    file.write_text(text)
    assert read_scene(file, **options).to_frame().to_numpy().tolist() == [
        ["3", 0.4, 1, 2],
        ["3", 0.8, 1.5, 2],
    ]


def test_an_ewap_folder_brings_its_homography_and_destinations(tmp_path):
    (tmp_path / "obsmat.txt").write_text(SAMPLES["ewap"][0])
    (tmp_path / "H.txt").write_text("0.1 0 0\n0 0.01 0\n0 0 1\n")
    (tmp_path / "destinations.txt").write_text("5 6\n")
    scene = read_scene(tmp_path)
    np.testing.assert_allclose(scene.to_pixels(scene.position), [[200, 10], [200, 15]])
    assert scene.destinations.tolist() == [[5, 6]]


PIXELS = np.c_[np.linspace(500, 700, 11), np.linspace(100, 500, 11)]  # (column, row) of 720 x 576
CONVENTIONS = {
    "row first": PIXELS[:, ::-1],
    "column first": PIXELS,
    "from the centre, upwards": (PIXELS - [360, 288]) * [1, -1],
}


def filmed(folder, pixels):
    """An obsmat folder whose H.txt takes `pixels` to the tracks."""
    x, y = (0.01 * pixels + 7).T
    np.savetxt(
        folder / "obsmat.txt", np.c_[10 * np.arange(11), x**0, x, 0 * x, y, np.zeros((11, 3))]
    )
    (folder / "H.txt").write_text("0.01 0 7\n0 0.01 7\n0 0 1\n")
    (folder / "destinations.txt").write_text("5 6\n")
    Image.new("RGB", (720, 576)).save(folder / "reference.png")
    return folder


@pytest.mark.parametrize("pixels", CONVENTIONS.values(), ids=CONVENTIONS)
@pytest.mark.parametrize("scale", [None, 2])
def test_a_homography_is_read_so_that_the_tracks_fall_on_the_image(tmp_path, pixels, scale):
    scene = read_scene(filmed(tmp_path, pixels), scale=scale)
    np.testing.assert_allclose(scene.to_pixels(scene.position), PIXELS)
    assert scene.image == tmp_path / "reference.png"
    assert (scene.destinations / (scale or 1)).tolist() == [[5, 6]]


def test_an_image_that_the_tracks_miss_is_not_used(tmp_path, caplog):
    assert read_scene(filmed(tmp_path, PIXELS + 900)).image is None
    assert "do not fall on it" in caplog.text
    assert read_scene(filmed(tmp_path, PIXELS), homography=np.diag([2, 2, 1])).image is None
    (tmp_path / "reference.png").write_text("damaged")
    assert read_scene(tmp_path).image is None

    (drone := tmp_path / "annotations.txt").write_text(SAMPLES["stanford_drone"][0])
    for width, used in (99, True), (9, False):
        Image.new("RGB", (width, 99)).save(tmp_path / "reference.jpg")
        assert bool(read_scene(drone, scale=0.05).image) == used


def test_zaras_tracks_begin_at_the_pixel_that_was_annotated(data):
    if not (data / "ucy").exists():
        pytest.skip("UCY is not among the data")
    scene = read_scene(data / "ucy/zara01")
    np.testing.assert_allclose(scene.to_pixels(scene.position[0]), [639, 411], atol=0.01)
    assert scene.image is not None


SETTINGS = {
    "fps": 20,
    "scale": 0.04,
    "homography": np.diag([0.04, 0.04, 1]),
    "degrees": True,
    "columns": {"x": "y", "y": "x"},
    "labels": ["Biker"],
}


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("name", SAMPLES)
def test_every_setting_changes_the_scene_or_is_refused(file, name, setting):
    text, options = SAMPLES[name]
    file.write_text(text)
    form = next(form for form, (recognises, _) in FORMATS.items() if recognises(TrackFile(file)))
    plain = read_scene(file, format=form, **options).to_frame()
    with suppress(InputError):
        scene = read_scene(file, format=form, **options | {setting: SETTINGS[setting]})
        assert not scene.to_frame().equals(plain)


def test_other_road_users_can_be_chosen(file):
    file.write_text(SAMPLES["stanford_drone"][0])
    assert read_scene(file, scale=0.05, labels=["biker"]).ids.tolist() == ["4"]
    with pytest.raises(InputError, match="Biker, Pedestrian"):
        read_scene(file, scale=0.05, labels=["Bus"])
    with pytest.raises(InputError, match=r"labels names 'Bikre'.*Biker, Pedestrian"):
        read_scene(file, scale=0.05, labels=["Pedestrian", "Bikre"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SAMPLES["bare juelich"][0], "set fps="),
        (SAMPLES["eth_ucy at another rate"][0], "set fps="),
        (SAMPLES["stanford_drone"][0], "set scale="),
        (SAMPLES["trajnet"][0].replace('"s": 10', f'"s": {10**400}'), "line 1 is neither"),
        ("1 1 0 0\n1 2 0.1 0\n2 1 5 5\n2 2 5.1 5\n", "columns= in order"),
        ("1 1 0 0 2\n2 1 0.1 0 2\n1 2 5 5 2\n2 2 5.1 5 2\n", "columns= in order"),
        (SAMPLES["eth_ucy"][0] + "30\t3.0\t2\n40\t3.0\t2\t2", "line 3 lacks a cell"),
        (SAMPLES["eth_ucy"][0] + "30\t3.0\t2\tz", "line 3: the y 'z' is not a number"),
        (SAMPLES["trajnet"][0][:-9], "line 3"),
        (SAMPLES["trajnet"][0] + "[" * 100_000, "line 4"),
    ],
    ids=range(10),
)
def test_refusals(file, text, message):
    file.write_text(text)
    with pytest.raises(InputError, match=message):
        read_scene(file)


@settings(max_examples=300)
@given(
    st.sampled_from(list(SAMPLES.values())),
    st.lists(
        st.tuples(
            st.integers(0, 200),
            st.integers(0, 6),
            st.sampled_from(
                [*'",;\t \n#-.:e{[9\0é', "", "nan", "inf", "1e999", "9" * 400, "null", "true"]
            ),
        ),
        min_size=1,
        max_size=3,
    ),
)
def test_damage_ends_in_a_sound_scene_or_one_line(file, sample, edits):
    text, options = sample
    for place, length, insert in edits:
        text = text[: place % len(text)] + insert + text[place % len(text) + length :]
    file.write_text(text)
    with suppress(InputError):
        scene = read_scene(file, **options)
        assert np.isfinite(np.c_[scene.time, scene.position]).all()
        assert len(cut_windows([scene], 0.4))


@st.composite
def crowds(draw):
    names = st.text("abZ019é,;'\"=# ", min_size=1, max_size=5).filter(
        lambda id_: id_ == id_.strip()
    )
    ids = draw(st.lists(names, min_size=1, max_size=4, unique=True))
    random = np.random.default_rng(draw(st.integers(0, 999)))
    frames = random.integers(0, 9, (len(ids), 1)) + np.arange(22)
    points = random.normal(0.4, 0.1, (len(ids), 22, 2)).cumsum(1).round(3).reshape(-1, 2)
    return Scene.from_rows(np.repeat(ids, 22), (frames.ravel() * 0.4).round(1), points)


@given(crowds(), st.sampled_from([",.", ";,", ";.", "\t,", "\t.", "|."]), st.permutations(range(4)))
def test_csv_round_trip(file, scene, marks, order):
    shuffled = scene.to_frame().iloc[:, order].sample(frac=1, random_state=0)
    shuffled.to_csv(file, sep=marks[0], decimal=marks[1], index=False)
    pd.testing.assert_frame_equal(read_scene(file).to_frame(), scene.to_frame())


@given(crowds())
def test_trajnet_round_trip(file, scene):
    write_trajnet(scene, file)
    pd.testing.assert_frame_equal(read_scene(file).to_frame(), scene.to_frame())
    assert file.read_text().count('"scene"') == 2 * len(scene.ids)


def test_files_past_the_limits_are_refused_under_a_cap_on_memory_and_time(tmp_path):
    (tmp_path / "rows").write_bytes(b"id,time,x,y" + b"\n" * MAX_ROWS)
    (tmp_path / "cells").write_bytes(b"id,time,x,y" + b"," * 9999 + b"\n1" * 100_000)
    (tmp_path / "line").write_bytes(b"1," * 5_000_000)
    with (tmp_path / "bytes").open("wb") as sparse:
        sparse.truncate(MAX_BYTES + 1)
    program = """
from kinesica.crowd.data.read import InputError, read_scene
for name in "rows", "cells", "line", "bytes":
    try:
        read_scene(name)
    except InputError as error:
        print(error)
"""

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, preexec_fn=cap)
    for line, limit in zip(
        printed.splitlines(), [b"rows;", b"cells;", b"too long", b"GB;"], strict=True
    ):
        assert limit in line


def test_memory_grows_with_the_rows_and_not_with_the_time_between_them(file):
    def peak(rows, gap):
        time = 0.4 * np.arange(rows) + gap * (np.arange(rows) > rows / 2)
        pd.DataFrame({"id": 1, "time": time, "x": np.arange(rows) / 2, "y": 0}).to_csv(file)
        tracemalloc.start()
        assert len(cut_windows([read_scene(file)], 0.4)) == rows
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    assert peak(20_000, gap=3e8) < 12 * peak(2_000, gap=0)


@pytest.mark.parametrize(
    ("name", "options", "people", "dt"),
    [
        ("ewap/seq_eth", {}, 360, 0.4),
        ("ewap/seq_hotel", {}, 390, 0.4),
        ("ucy/zara01/obsmat.txt", {}, 148, 0.4),
        ("trajnetpp/trajdata/train/biwi_hotel.ndjson", {}, 263, 0.4),
        ("sdd/quad/video0/annotations.txt", {"scale": 0.0436}, 6, 1 / 30),
        ("juelich/bottleneck/040_c_56_h-.txt", {}, 75, 0.04),
        ("juelich/uni-directional/traj_UNI_CORR_500_01.txt", {}, 148, 0.04),
        ("juelich/uni-directional/uo-050-180-180.txt", {"fps": 16, "scale": 0.01}, 61, 1 / 16),
    ],
)
def test_real_recordings(data, name, options, people, dt):
    if not (data / name).exists():
        pytest.skip(f"{name} is not among the data")
    scene = read_scene(data / name, **options)
    assert (len(scene.ids), scene.dt) == (people, pytest.approx(dt, rel=1e-4))
