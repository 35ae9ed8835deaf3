"""Trackers' output: boxes, classes, untracked detections and faulty rows."""

import numpy as np
import pandas as pd
import pytest

from kinesica.base.errors import InputError
from kinesica.crowd.data.datasets import track_files
from kinesica.crowd.data.read import read_scene
from kinesica.crowd.data.scene import Scene

STEP = np.tile(np.arange(8), 2)
WALKS = pd.DataFrame({"id": ["1"] * 8 + ["2"] * 8, "time": 0.4 * STEP, "x": 11 + STEP / 2})
WALKS["y"] = np.repeat([13.0, 14.5], 8)
U, V = 100 * WALKS.x, 100 * WALKS.y  # the feet, in pixels of 1 cm, of a box of 40 by 170
CLOCK = pd.DataFrame({"frame": 10 * STEP, "id": WALKS.id})
MOT = CLOCK.assign(bb_left=U - 20, bb_top=V - 170, bb_width=40, bb_height=170)
RESULTS = MOT.assign(conf=0.9, x=-1, y=-1, z=-1)
TRUTH = MOT.assign(conf=1, cls=1, visibility=0.8)
TRUTH = pd.concat([TRUTH, TRUTH[:8].assign(id=3, conf=0, cls=3), TRUTH[:8].assign(id=4, conf=0)])
CAMERA = {"fps": 25, "scale": 0.01}


def assert_walks(scene, walks=WALKS):
    found = scene.to_frame()
    assert found.id.tolist() == walks.id.tolist()
    np.testing.assert_allclose(found[["time", "x", "y"]], walks[["time", "x", "y"]], atol=1e-9)


@pytest.fixture
def saved(tmp_path):
    def saved(table, name="tracks.txt", **writing):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        table.to_csv(path, index=False, **writing)
        return path

    return saved


@pytest.mark.parametrize("table", [MOT, RESULTS, TRUTH], ids=["boxes", "results", "truth"])
def test_mot_with_and_without_its_names(saved, table):
    assert_walks(read_scene(saved(table), **CAMERA))
    assert_walks(read_scene(bare := saved(table, header=False), **CAMERA))
    assert_walks(read_scene(bare, columns=list(table), **CAMERA))
    assert_walks(read_scene(bare, fps=25, homography=np.diag([1, 1, 100])))
    with pytest.raises(InputError, match="pixels; set scale="):
        read_scene(bare, columns=list(table), fps=25)


@pytest.mark.parametrize("form", [{"sep": " "}, {"sep": ";", "decimal": ","}, {"quoting": 1}])
def test_mot_in_other_dialects(saved, form):
    assert_walks(read_scene(saved(TRUTH, header=False, **form), **CAMERA))


@pytest.mark.parametrize("minus", "−–")
def test_mot_with_typeset_minus_signs(saved, minus):
    file = saved(RESULTS.assign(bb_top=V - 2000, bb_height=2000), header=False)
    file.write_text(file.read_text().replace("-", minus), "utf-8")
    assert_walks(read_scene(file, **CAMERA))


ENDINGS = {
    "a rounded confidence": {"conf": STEP % 2, "x": -1, "y": -1, "z": -1},
    "a class, then a confidence": {"cls": STEP % 2, "conf": 0.5 + STEP / 20},
    "a class by name": {"conf": 0.9, "cls": "person"},
    "a column more": {"conf": 0.9, "x": -1, "y": -1, "z": -1, "index": 0},
    "zeros for x, y and z": {"conf": 0.9, "x": 0, "y": 0, "z": 0},
}


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("ending", ENDINGS.values(), ids=ENDINGS)
def test_whatever_follows_a_box_no_row_is_lost(saved, ending, header):
    table = MOT.assign(**ending).rename(columns={"cls": "other"})
    assert_walks(read_scene(saved(table, header=header), **CAMERA))


@pytest.mark.parametrize("ending", ["x,y,z", "x3d,y3d,z", "-1,-1,-1"])
def test_mot_whose_header_calls_the_box_x_and_y(saved, ending):
    names = f"frame,id,x,y,w,h,conf,{ending}".split(",")
    assert_walks(read_scene(saved(RESULTS, header=names), **CAMERA))


def test_other_tables_without_a_header_are_not_taken_for_mot(saved):
    corners = MOT.assign(bb_width=U + 20, bb_height=V)
    for table in corners, MOT.assign(frame=1.4e9 + WALKS.time):
        with pytest.raises(InputError, match="no header"):
            read_scene(saved(table, header=False), **CAMERA)


def test_a_table_with_other_names_is_not_taken_for_mot(saved):
    with pytest.raises(InputError, match="column among 'a'"):
        read_scene(saved(MOT, header=list("abcdeg")), **CAMERA)


def test_a_mot_sequence_gives_its_frame_rate_and_its_classes(saved, tmp_path):
    saved(TRUTH, "gt/gt.txt", header=False)
    (tmp_path / "seqinfo.ini").write_text("[Sequence]\nname=hall\nframeRate=25\n")
    assert_walks(read_scene(tmp_path, scale=0.01))
    both = read_scene(tmp_path, scale=0.01, labels=["car", "pedestrian"])
    assert both.ids.tolist() == ["1", "2", "3"]
    (tmp_path / "gt/labels.txt").write_text("person\nbag\ntrolley\n")
    assert read_scene(tmp_path, scale=0.01, labels=["trolley"]).ids.tolist() == ["3"]
    assert track_files(tmp_path / "gt") == [tmp_path / "gt"]


def test_a_folder_of_mot_sequences(saved, tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
    files = [saved(TRUTH, f"{name}/gt/gt.txt", header=False) for name in "ab"]
    assert track_files(tmp_path) == files


@pytest.mark.parametrize("header", [True, False])
def test_mot_world_coordinates_need_no_scale(saved, header):
    file = saved(RESULTS.assign(x=WALKS.x + 1, y=WALKS.y), header=header)
    assert_walks(read_scene(file, fps=25), WALKS.assign(x=WALKS.x + 1))
    assert_walks(read_scene(file, **CAMERA))  # a scale is for the boxes


def test_a_class_in_the_place_of_x_is_no_position(saved, caplog):
    file = saved(RESULTS.assign(x=np.repeat([0, 2], 8)), header=False)
    assert_walks(read_scene(file, **CAMERA))
    assert "classes 0, 2 all count as walkers" in caplog.text
    assert_walks(read_scene(file, labels=[0], **CAMERA), WALKS[:8])


def test_detections_are_not_tracks(saved):
    with pytest.raises(InputError, match="with a tracker"):
        read_scene(saved(RESULTS.assign(id=-1), header=False), **CAMERA)


BOXES = {
    "corners": ({"x_min": U - 20, "y_min": V - 170, "x_max": U + 20, "y_max": V}, None),
    "numbered": ({"x1": U - 20, "y1": V - 170, "x2": U + 20, "y2": V}, None),
    "from zero": ({"x0": U - 20, "y0": V - 170, "x1": U + 20, "y1": V, "w": 40, "h": 170}, None),
    "a solid": ({"cx": U, "cy": V, "length": 30, "width": 40, "height": 170}, None),
    "size": ({"x": U - 20, "y": V - 170, "w": 40, "h": 170}, None),
    "centre": ({"x_center": U, "y_center": V - 85, "width": 40, "height": 170}, None),
    "told centre": ({"x": U, "y": V - 85, "w": 40, "h": 170}, {"cx": "x", "cy": "y"}),
    "told feet": ({"x": U, "y": V, "w": 40, "h": 170}, {"x": "x", "y": "y"}),
    "told corner": ({"a": U - 20, "b": V - 170, "w": 40, "h": 170}, {"left": "a", "top": "b"}),
}


@pytest.mark.parametrize(("box", "columns"), BOXES.values(), ids=BOXES)
def test_boxes_stand_at_their_foot_points(box, columns):
    assert_walks(read_scene(CLOCK.assign(**box), columns=columns, **CAMERA))


def test_a_position_in_metres_is_not_moved_by_a_size_or_a_box():
    assert_walks(read_scene(WALKS.assign(width=0.5, height=1.7)))
    assert_walks(read_scene(WALKS.assign(x1=U, y1=V, x2=U + 9, y2=V + 9)))


@pytest.mark.parametrize(
    ("walker", "other"),
    [("pedestrian", "car"), ("person", "handbag"), ("adult", "Biker"), ("TYPE_PEDESTRIAN", "bus")],
)
def test_only_those_on_foot_are_kept_unless_labels_say_otherwise(saved, caplog, walker, other):
    table = pd.concat([WALKS.assign(type=walker), WALKS[:8].assign(id="9", type=other)])
    for source in (table, saved(table)):
        assert_walks(read_scene(source))
        assert f"left out the classes {other}" in caplog.text
        assert read_scene(source, labels=[other.upper()]).ids.tolist() == ["9"]
        with pytest.raises(InputError, match=f"'horse'.*{other}"):
            read_scene(source, labels=[walker, "horse"])


@pytest.mark.parametrize(
    "classes",
    [
        {"name": ["person", "car"], "class": [0, 2]},
        {"type": ["measured", "measured"], "kind": ["Pedestrian", "trucks"]},
        {"TrackType": ["Adult", "PassengerCar"]},
        {"length": [0, 4.5], "width": [0, 1.9]},
    ],
    ids=str,
)
def test_vehicles_are_found_wherever_a_table_marks_them(saved, caplog, classes):
    table = WALKS.assign(**{name: np.repeat(pair, 8) for name, pair in classes.items()})
    assert_walks(read_scene(saved(table)), WALKS[:8])
    assert "left out the classes" in caplog.text


@pytest.mark.parametrize(
    ("column", "words"),
    [
        ("type", ["train", "test"]),
        ("label", ["pushing cart", "bus queue"]),
        ("label", ["Ann", "Van Dyk"]),
        ("class", ["pedestrian", "elderly"]),
        ("label", ["ped_1", "ped2"]),
        ("zone", ["pedestrian", "bike lane"]),
    ],
)
def test_words_that_name_no_vehicle_cost_nobody(column, words):
    assert_walks(read_scene(WALKS.assign(**{column: np.repeat(words, 8)})))


def test_ids_are_not_classes():
    table = WALKS.replace({"id": {"1": "person1", "2": "Ann"}}).rename(columns={"id": "name"})
    assert len(read_scene(table)) == 16


def test_a_class_may_stand_in_a_tracks_first_row_alone(saved):
    file = saved(WALKS.assign(label=pd.Series({0: "person", 8: "car"})))
    assert_walks(read_scene(file), WALKS[:8])
    assert_walks(read_scene(file, labels=["car"]), WALKS[8:])


def test_classes_are_chosen_before_the_pace_is_judged():
    cars = WALKS.assign(id="C" + WALKS.id, x=12 * WALKS.x, label="car")
    assert_walks(read_scene(pd.concat([WALKS.assign(label="person"), cars])))
    with pytest.raises(InputError, match="nobody is on foot; set labels= from car"):
        read_scene(cars)


@pytest.mark.parametrize("mark", [-1, -1.0, None, "None", "NA", "N/A"])
def test_untracked_detections_are_left_out(saved, caplog, mark):
    table = pd.concat([WALKS, WALKS.assign(id=mark)])
    assert_walks(read_scene(table))
    assert_walks(read_scene(saved(table)))
    assert caplog.text.count("left out 16 untracked") == 2


def test_ids_that_differ_only_in_spelling_are_named(caplog):
    assert len(read_scene(WALKS.replace({"id": {"1": "Ann", "2": "ann"}})).ids) == 2
    assert "'Ann' and 'ann' count as two" in caplog.text


def test_one_walker_needs_no_id(saved):
    assert_walks(read_scene(WALKS[:8].drop(columns="id")), WALKS[:8])
    assert_walks(read_scene(saved(WALKS[:8].assign(id=range(8)))), WALKS[:8])
    assert len(read_scene(WALKS[:8].assign(id=range(8), time=0)).ids) == 8


@pytest.mark.parametrize("delay", [0, 0.01])
def test_a_crowd_under_an_unknown_name_is_not_one_walker(delay):
    table = WALKS.assign(time=WALKS.time + np.repeat([0, delay], 8)).sort_values("time")
    table = table.rename(columns={"id": "badge"})
    for source in table, table.assign(id=range(16)):
        with pytest.raises(InputError, match="no column tells people apart"):
            read_scene(source)


def test_ids_in_merged_cells_are_refused():
    with pytest.raises(InputError, match="missing; fill them in"):
        read_scene(WALKS.assign(id=WALKS.id.where(STEP == 0)))


@pytest.mark.parametrize("mark", [0, -1, -9999])
@pytest.mark.parametrize("rows", [[5, 6, 7], [0, 1, 4, 5, 8, 9, 12, 13]], ids=["once", "often"])
def test_marks_for_lost_are_left_out_in_a_small_room_too(mark, rows):
    room = WALKS.assign(x=WALKS.x - 10, y=WALKS.y - 12)
    table = room.copy()
    table.loc[rows, ["x", "y"]] = mark
    assert_walks(read_scene(table), room.drop(rows))


def test_a_box_of_minus_ones_is_a_gap():
    table = MOT.copy()
    table.iloc[5:8, 2:] = -1
    assert_walks(read_scene(table, **CAMERA), WALKS.drop([5, 6, 7]))


@pytest.mark.parametrize("rate", [1, 2.5, 10, 60])
@pytest.mark.parametrize("size", [5, 200])
def test_no_sound_row_is_lost_at_any_size_of_site_or_rate(size, rate):
    random, time = np.random.default_rng(0), np.arange(60) / rate
    pace = random.choice([0, 1.3, 4], (40, 1, 1)) * random.uniform(-1, 1, (40, 1, 2))
    free = random.uniform(0, size, (40, 1, 2)) + pace * time[:, None]
    walled = abs(free % (2 * size) - size) + random.normal(0, 0.3, free.shape)
    x, y = walled.reshape(-1, 2).T
    table = pd.DataFrame({"id": np.arange(40).repeat(60), "time": np.tile(time, 40)})
    metres = read_scene(table.assign(x=(x - size / 2).round(1), y=(y - size / 2).round(1)))
    pixels = read_scene(table.assign(x=(x * 20 + 99).round(), y=(y * 20 + 99).round()), scale=0.05)
    assert len(metres.without_wild_points()) == len(pixels.without_wild_points()) == 2400


@pytest.mark.parametrize("rows", [[0], [1], [4], [7], [3, 4, 5], [6, 7]], ids=str)
def test_rows_lost_at_the_origin_are_named_and_left_out(caplog, rows):
    table = WALKS.copy()
    table.loc[rows, ["x", "y"]] = 0
    assert_walks(read_scene(table), WALKS.drop(rows))
    assert "'1' jumps to (0, 0)" in caplog.text
    moved = read_scene(table, homography=[[1, 0, 5], [0, 1, 0], [0, 0, 1]])
    assert_walks(moved, WALKS.assign(x=WALKS.x + 5).drop(rows))


def test_a_receiver_without_a_fix():
    table = WALKS[["id", "time"]].assign(lon=8 + WALKS.x / 1e5, lat=47 + WALKS.y / 1e5)
    table.loc[4, ["lon", "lat"]] = 0
    assert len(read_scene(table)) == 15


@pytest.mark.parametrize("row", range(8))
def test_a_point_far_off_the_site_goes_and_its_neighbours_stay(row):
    table = WALKS.assign(x=WALKS.x - 11, y=WALKS.y - 13)  # the first row is truly at (0, 0)
    assert_walks(read_scene(table.assign(y=table.y + 30 * (table.index == row))), table.drop(row))


@pytest.mark.parametrize(("sep", "cut"), [(",", 4), (" ", 4), (",", 6), (" ", 6)])
def test_a_last_line_that_is_cut_short(saved, sep, cut):
    table = pd.concat([WALKS[:8].assign(y=1.0), WALKS[8:]])
    file = saved(table, sep=sep)
    file.write_text(file.read_text()[:-cut])
    assert_walks(read_scene(file), table[:-1])


def test_rare_sightings_under_wrong_ids_are_part_of_a_recording():
    table = pd.concat([WALKS.assign(id=WALKS.id + str(k), y=WALKS.y + k) for k in range(10, 30)])
    table = table.sort_values(["id", "time"], ignore_index=True)
    table.loc[4, "y"] = 40
    assert_walks(read_scene(table[:80]), table[:80].drop(4))
    assert_walks(scene := read_scene(table), table)
    assert_walks(scene.without_wild_points(), table.drop(4))
    table.loc[[20, 319], "y"] = 80, 25  # off the site, and the last row
    assert_walks(read_scene(table), table.drop([20, 319]))


def test_true_movement_is_never_left_out():
    time = np.arange(200) / 50
    jitter = np.random.default_rng(0).normal(0, 0.2, (200, 2))
    tracks = {
        "jitter": np.c_[time, time] + jitter,
        "a sudden run of leaps": np.c_[(time - 0.02).clip(0, 0.06) * 150, time],
        "standing at the origin": np.zeros((200, 2)),
        "a new person under an old id": np.c_[time + 9 * (time > 0.03), time + 1],
    }
    scene = Scene.from_rows(
        np.repeat([*tracks], 200), np.tile(time, 4), np.vstack([*tracks.values()])
    )
    assert len(read_scene(scene.to_frame()).without_wild_points()) == 800


def test_rows_that_repeat_a_time_nearby_are_merged(caplog):
    twice = pd.concat([WALKS.assign(x=WALKS.x - 0.04), WALKS.assign(x=WALKS.x + 0.04)])
    assert_walks(read_scene(twice))
    assert "merged 16 rows" in caplog.text


def test_a_folder_holds_packed_tracks_but_no_copies(saved, tmp_path):
    for name in ("a.csv", "a.csv.gz", "b.csv.gz", "photos.zip"):
        saved(WALKS, name)
    assert [file.name for file in track_files(tmp_path)] == ["a.csv", "b.csv.gz"]
