"""One small recording, saved in every way that people save it."""

import gzip
import io
import sqlite3
import zipfile
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from kinesica.base.errors import InputError
from kinesica.crowd.data.read import read_scene

CLEAN = "id,time,x,y\n7,0,0,1.5\n7,0.4,0.5,1.5\n7,0.8,1.0,1.75\n8,0.4,-2,0\n8,0.8,-2.5,0\n"
IDS, TIMES = ["7", "7", "7", "8", "8"], np.array([0, 0.4, 0.8, 0.4, 0.8])
POINTS = np.array([[0, 1.5], [0.5, 1.5], [1, 1.75], [-2, 0], [-2.5, 0]])
HEADER, *LINES = CLEAN.splitlines()
BODY = "\n".join(LINES) + "\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
FRAME = pd.DataFrame({"id": IDS, "time": TIMES, "x": POINTS[:, 0], "y": POINTS[:, 1]})
MOMENT = pd.Timestamp("2024-05-31 14:30:00")
STAMPS = MOMENT + pd.to_timedelta(FRAME["time"], unit="s")


def saved(names=None, **columns):
    return FRAME.assign(**columns).dropna(axis=1).rename(columns=names or {}).to_csv(index=False)


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (path := tmp_path / "tracks.csv").write_bytes(
            text if type(text) is bytes else text.encode()
        )
        return read_scene(path, **options)

    return read


def assert_clean(scene, start=0.0, points=POINTS):
    assert scene.to_frame()["id"].tolist() == IDS
    np.testing.assert_allclose(scene.time - start, TIMES, atol=1e-6)
    np.testing.assert_allclose(scene.position, points, rtol=0, atol=1e-6)
    assert scene.dt == 0.4


SAME = {
    "clean": CLEAN,
    "any order": FRAME[["y", "time", "x", "id"]].to_csv(index=False),
    "usual names": "Track ID,Timestamp,Pos_X,posY\n" + BODY,
    "capitals and units": "PED,T [s],X (m),Y/m\n" + BODY,
    "commented header": "# " + CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "decimal commas between tabs": EUROPEAN.replace(";", "\t"),
    "quoted decimal commas": "\n".join(f'"{row}"' for row in EUROPEAN.split()).replace(";", '","'),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "spaces and units": "id time (s) x (m) y (m)\n" + BODY.replace(",", " "),
    "padding": CLEAN.replace(",", " , "),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "empty rows": "\n,,,\n" + CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "title": 'Hall 3, 5" lens: id time x y of everyone\n\n' + CLEAN,
    "title with an open quote": '"Hall 3\n' + CLEAN,
    "Excel's hint": "sep=;\n" + EUROPEAN,
    "footer": CLEAN + "\nExported by Tracker 2\n",
    "totals": CLEAN + f"Total,{FRAME.time.sum()},{FRAME.x.sum()},{FRAME.y.sum()}\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "ids that were floats": saved(id=[7.0, 7.0, 7.0, 8.0, 8.0]).replace("7.0", "7", 1),
    "index column": FRAME.to_csv(),
    "other columns": saved(z=1.8, x_min=0, note="walks, slowly", frame=range(5)),
    "unsorted": "\n".join([HEADER, *LINES[::-1]]),
    "a row twice": CLEAN + LINES[1],
    "rows without a position": CLEAN + "7,1.2,,\n8,1.2,NA,NA\n9,0,nan,nan\n",
    "typographic minus": CLEAN.replace("-", "−"),
    "centimetres in the header": saved(
        {"x": "x_cm", "y": "y_cm"}, x=FRAME.x * 100, y=FRAME.y * 100
    ),
    "milliseconds in the header": saved({"time": "time (ms)"}, time=TIMES * 1000),
    "frame rate in a remark": "# fps: 25\n" + saved({"time": "frame"}, time=TIMES * 25),
    "a row of units": saved(time=TIMES * 1000, x=FRAME.x * 100, y=FRAME.y * 100).replace(
        "\n", "\n,ms,[cm],[cm]\n", 1
    ),
    "units with digits": saved(v=1).replace("\n", "\n1,s,m,m,m/s^2\n", 1),
    "question marks": CLEAN + "7,1.2,?,?\n",
    "names in angle brackets": "<id>,<time>,<x>,<y>\n" + BODY,
    "another mark in a name": saved(**{"in;out": 0}),
    "tabs only in the header": HEADER.replace(",", "\t") + "\n" + BODY.replace(",", " "),
    "an aligned header": HEADER.replace(",", "\t\t") + "\n" + BODY.replace(",", "\t"),
    "commas and tabs": CLEAN.replace(",", ",\t"),
    "Viswalk": "$VISION\n* No;SimSec;CoordCentX;CoordCentY\n*\n"
    "$PEDESTRIAN:NO;SIMSEC;COORDCENTX;COORDCENTY\n" + BODY.replace(",", ";"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows-1252, far down": (CLEAN + "\n" * 70_000 + "Entrée").encode("cp1252"),
    "UTF-32": CLEAN.encode("utf-32"),
    "zip of the current folder": zipped({"./a.csv": CLEAN, "./.DS_Store": "x"}),
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped({"day/": "", "day/a.csv": CLEAN, "__MACOSX/day/._a.csv": "x"}),
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_saved_forms_read_as_the_clean_one(read, text):
    assert_clean(read(text))


TOLD = {
    "frames": (saved({"time": "frame"}, time=TIMES * 25), {"fps": 25}),
    "frames called time": (saved(time=TIMES * 25), {"fps": 25}),
    "milliseconds, said twice": (saved({"time": "time (ms)"}, time=TIMES * 1000), {"fps": 1000}),
    "a wrong unit": (saved({"time": "time (ms)"}), {"fps": 1}),
    "scale": (saved(x=FRAME.x * 40, y=FRAME.y * 40), {"scale": 0.025}),
    "homography": (
        saved(x=FRAME.y * 8, y=FRAME.x * 8),
        {"homography": [[0, 1, 0], [1, 0, 0], [0, 0, 8]]},
    ),
    "own names": ("badge,uhr,x,y\n" + BODY, {"columns": {"id": "badge", "time": "Uhr"}}),
    "y is up": (saved(y=1.7, z=FRAME.y), {"columns": {"y": "z"}}),
    "no header": (BODY, {"columns": ["id", "time", "x", "y"]}),
    "no header, but a footer": (BODY + "time x\n", {"columns": ["id", "time", "x", "y"]}),
    "no header, but a last separator": (BODY.replace("\n", ",\n"), {"columns": [*FRAME]}),
    "no header, and odd minus signs": (BODY.replace("-", "–"), {"columns": [*FRAME]}),
    "numbers in a title": ("Hall 3, day 2 of 5\n\na,b,c,d\n" + BODY, {"columns": [*FRAME]}),
    "numbers in a title, and no header": ("Day 2 of 5, hall 3\n" + BODY, {"columns": [*FRAME]}),
    "all names replaced": ("a,b,c,d\n" + BODY, {"columns": ["id", "time", "x", "y"]}),
}


@pytest.mark.parametrize(("text", "options"), TOLD.values(), ids=TOLD)
def test_settings_supply_what_a_file_leaves_out(read, text, options):
    assert_clean(read(text, **options))


EPOCH = MOMENT.timestamp()
CLOCKS = {
    "epoch": (saved(time=EPOCH + TIMES), EPOCH),
    "epoch milliseconds": (saved(time=((EPOCH + TIMES) * 1000).round().astype(int)), EPOCH),
    "epoch nanoseconds": (saved(time=[stamp.value for stamp in STAMPS]), EPOCH),
    "ISO": (saved(time=[stamp.isoformat() for stamp in STAMPS]), EPOCH),
    "ISO with a zone": (saved(time=[f"{stamp}+02:00" for stamp in STAMPS]), EPOCH - 7200),
    "day first": (saved(time=STAMPS.dt.strftime("%d.%m.%Y %X,%f")), EPOCH),
    "month first": (saved(time=STAMPS.dt.strftime("%m/%d/%Y %X.%f")), EPOCH),
    "whole seconds without a fraction": (
        saved(time=STAMPS.dt.strftime("%d/%m/%Y %X.%f").str.removesuffix(".000000")),
        EPOCH,
    ),
    "ISO in UTC": (saved(time=[f"{stamp} UTC" for stamp in STAMPS]), EPOCH),
    "month by name": (saved(time=STAMPS.dt.strftime("%d %b %Y %X.%f")), EPOCH),
    "time of day": (saved(time=STAMPS.dt.time), 14.5 * 3600),
    "time of day, PM": (saved(time=STAMPS.dt.strftime("%I:%M:%S.%f %p")), 14.5 * 3600),
    "date and time": (saved(time=STAMPS.dt.time, date="2024-05-31"), EPOCH),
}


@pytest.mark.parametrize(("text", "start"), CLOCKS.values(), ids=CLOCKS)
def test_clocks(read, text, start):
    assert_clean(read(text), start)


def test_the_whole_file_tells_whether_the_day_or_the_month_is_first(read, monkeypatch):
    monkeypatch.setattr("kinesica.crowd.data.formats.timestamps._BLOCK", 1)
    for layout in "%d/%m/%Y %X", "%m/%d/%Y %X":
        days = pd.date_range("2024-05-11 09:00", periods=3)
        text = pd.DataFrame({"id": list("abc"), "t": days.strftime(layout), "x": 0, "y": 0})
        assert read(text.to_csv()).time.tolist() == [day.timestamp() for day in days]


@pytest.mark.parametrize("marks", [",.", ".,", " ,"])
def test_map_coordinates_keep_their_millimetres(read, marks):
    far = POINTS + np.array([463_210.001, 5_247_000.002])
    x, y = ([f"{v:,.3f}".translate(str.maketrans(",.", marks)) for v in axis] for axis in far.T)
    assert_clean(read(FRAME.assign(x=x, y=y).to_csv(sep=";", index=False)), points=far)


def test_three_digits_after_a_comma(read):
    rows = "id\tt\tx\ty\n1\t0\t{}\t{}\n1\t1\t{}\t{}\n".format
    assert read(rows("999", "5", "1,001", "5")).position.tolist() == [[999, 5], [1001, 5]]
    assert read(rows("1,250", "5,000", "2,125", "5,000")).position[:, 0].tolist() == [1.25, 2.125]


def test_degrees_become_local_metres(read):
    text = "id,time,lat,lon\na,0,60,10\na,1,60.00001,10\na,2,60.00001,10.00002\n"
    # At 60° north, a degree is 111,412 m of latitude and 55,800 m of longitude.
    steps = np.diff(read(text).position, axis=0)
    np.testing.assert_allclose(steps, [[0, 1.11412], [1.116, 0]], atol=1e-4)


@pytest.mark.parametrize(
    "ids",
    [
        ["007", "7", "NA", "1e3", "=1+1", "Zoë, the elder", "7.0"],
        ["007", "7", "1e3", "1000"],
        ["1.0", "1.1", "1.10"],
        ["9007199254740992", "9007199254740993", "1.0"],
        ["true", "TRUE", "false"],
    ],
    ids=["mixed", "whole", "decimal", "long", "boolean"],
)
def test_ids_stay_text(read, ids):
    text = pd.DataFrame({"id": ids, "time": range(len(ids)), "x": 0, "y": 0}).to_csv(index=False)
    assert read(text).ids.tolist() == ids


REFUSED = {
    "no frame rate": (saved({"time": "frame"}, time=TIMES * 25), "no frame rate; set fps="),
    "two places": (CLEAN + "7,0.4,9,9\n", r"'7' is at both \(0.5, 1.5\) and \(9, 9\) at 0.4 s"),
    "centimetres": (saved(x=FRAME.x * 100, y=FRAME.y * 100), "m/s.*scale="),
    "pixels": ("id,time,x_px,y_px\n" + BODY, "pixels; set scale="),
    "degrees": (saved(x=8 + FRAME.x / 1e5, y=47 + FRAME.y / 1e5), "degrees=True"),
    "days": (saved(time=45000 + TIMES / 86400), "times count days"),
    "milliseconds": (saved(time=TIMES * 1000), "every 400 s.*fps="),
    "frames": ("id,t,x,y\n" + "".join(f"1,{i},{i / 20},0\n" for i in range(99)), "0.05 m/s.*fps="),
    "two id columns": (saved(track_id=1), "both 'id' and 'track_id'"),
    "no id column": ("who,time,x,y\n" + BODY, "no column tells people apart.*map id"),
    "no header": (BODY, "no header.*columns="),
    "a word for a number": (CLEAN.replace("1.75", "1.7S"), "line 4: the y '1.7S' is not a number"),
    "no time": (CLEAN.replace("8,0.8", "8,"), "line 6: the time is missing"),
    "infinity": (CLEAN.replace("1.75", "inf"), "row 3 has a position"),
    "400 digits": (CLEAN.replace(",0,0,", f",0,{'9' * 400},").replace(",0.5,", ",1,"), "row 1"),
    "bare decimal commas": (CLEAN.replace(".", ","), "line 3 has more cells"),
    "mixed decimal marks": (EUROPEAN.replace("1,75", "1.75"), "line 4: the y '1.75'"),
    "a lost cell": (saved(z=2).replace(",", " ").replace("0.5 ", ""), "line 3 lacks a cell"),
    "ambiguous date": (saved(time=STAMPS.dt.strftime("%m/01/%Y %X.%f")), "line 2.*month first"),
    "a date that is ambiguous only at first": (
        "id,time,x,y\n1,01/01/2024 23:59:59,0,0\n1,02/01/2024 00:00:00,1,0\n",
        "line 3.*month first",
    ),
    "no date": ("id,time,x,y,date\n7,14:30:00,0,9,\n", "line 2: the date is missing"),
    "mixed zones": (saved(time=[f"{s}{z}" for s, z in zip(STAMPS, "Z Z Z", strict=True)]), "zone"),
    "midnight": ("id,time,x,y\n1,23:59:59.8,0,0\n1,00:00:00.2,0.5,0\n", "line 3.*date column"),
    "midnight, AM": ("id,t,x,y\n1,11:59:59 PM,0,0\n1,12:00:00 AM,1,0\n", "line 3.*date column"),
    "PM in some rows": ("id,t,x,y\n1,11:59:59,0,0\n1,01:00:00 PM,1,0\n", "line 3.*cannot be read"),
    "two separators": (CLEAN + "8;1.2;-3;0\n", "line 7.*another separator"),
    "y is up": (saved(y=1.7, z=FRAME.x), "y to 'z' or 'y' in columns="),
    "shares of an image": (
        "id,t,x,y\n" + "".join(f"{i % 5},{i // 5},0.{i},0.5\n" for i in range(10)),
        "one square metre",
    ),
    "mixed units": ("id,time,x_cm,y_m\n" + BODY, "one length unit"),
    "HDF5": (b"\x89HDF\r\n\x1a\n\0\0", "an HDF5 file, which is not read"),
    "XML": ('<?xml version="1.0"?>\n<frame number="0"/>', "an XML file, which is not read"),
    "JSON": (FRAME.to_json(orient="records"), "a JSON file, which is not read"),
    "JSON by columns": (FRAME.to_json(), "a JSON file"),
    "Excel": (zipped({"[Content_Types].xml": "", "xl/workbook.xml": ""}), "Excel"),
    "two files in a zip": (zipped({"a.csv": CLEAN, "b.csv": CLEAN}), "a zip of 2 files"),
    "half a gzip": (SAME["gzip"][:30], "unpacked"),
    "other bytes": (bytes(range(256)), "not text"),
    "empty": ("", "empty"),
    "header only": (HEADER, "no positions"),
}


@pytest.mark.parametrize(("text", "message"), REFUSED.values(), ids=REFUSED)
def test_doubtful_files_are_refused_with_the_cause(read, text, message):
    with pytest.raises(InputError, match=rf"tracks\.csv.*({message})"):
        read(text)


@pytest.mark.parametrize(
    "options",
    [
        {"fps": 0},
        {"fps": "fast"},
        {"scale": -1},
        {"scale": 1, "degrees": True},
        {"homography": np.zeros((3, 3))},
        {"homography": [1, 2]},
        {"format": "xls"},
        {"columns": "id"},
        {"columns": {"who": "id"}},
        {"columns": ["id", "x"]},
    ],
    ids=str,
)
def test_bad_settings_are_named(read, options):
    with pytest.raises(InputError, match=next(iter(options))):
        read(CLEAN, **options)


IDLE = {
    "classes in a table without any": (CLEAN, {"labels": ["pedestrian"]}),
    "a frame rate beside seconds": (CLEAN, {"fps": 25}),
    "a frame rate beside a unit": (SAME["milliseconds in the header"], {"fps": 25}),
    "a frame rate beside an epoch": (CLOCKS["epoch milliseconds"][0], {"fps": 25}),
    "a frame rate beside timestamps": (CLOCKS["ISO"][0], {"fps": 25}),
    "a date beside seconds": (saved(day="2024-05-31"), {"columns": {"date": "day"}}),
    "no columns": (CLEAN, {"columns": []}),
}


@pytest.mark.parametrize(("text", "options"), IDLE.values(), ids=IDLE)
def test_a_setting_that_would_have_no_effect_is_refused(read, text, options):
    with pytest.raises(InputError, match=f"^{next(iter(options))} "):
        read(text, **options)


def test_a_frame_rate_may_repeat_what_the_clock_shows(read):
    assert_clean(read(CLOCKS["epoch milliseconds"][0], fps=1000), EPOCH)
    assert_clean(read(CLEAN, fps=1))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_accents_survive(read, encoding):
    text = CLEAN.replace("\n7", "\nJosé").replace("\n8", "\nMüller")
    assert read(text.encode(encoding)).ids.tolist() == ["José", "Müller"]


def test_utf8_is_never_taken_for_another_encoding(read):
    assert read("id,time,x,y\nμs,0,0,1\n").ids.tolist() == ["μs"]


def test_parquet(read, monkeypatch):
    pytest.importorskip("pyarrow")
    content = FRAME.rename(columns={"id": "badge"}).assign(time=STAMPS).to_parquet()
    assert_clean(read(content, columns={"id": "badge"}), EPOCH)
    with pytest.raises(InputError, match="damaged Parquet"):
        read(content[:-20])
    monkeypatch.setattr(pd, "read_parquet", lambda file: __import__("no_engine"))
    with pytest.raises(InputError, match="pip install pyarrow"):
        read(content)


def test_jupedsim(tmp_path):
    table = pd.DataFrame({"frame": TIMES * 25, "id": IDS, "pos_x": FRAME.x, "pos_y": FRAME.y})
    with closing(sqlite3.connect(path := tmp_path / "run #1?.sqlite")) as database:
        pd.DataFrame({"key": ["version", "fps"], "value": ["2", "25.0"]}).to_sql(
            "metadata", database
        )
        with pytest.raises(InputError, match=r"not JuPedSim's.*trajectory_data"):
            read_scene(path)
        table.to_sql("trajectory_data", database)
    before = path.read_bytes()
    assert_clean(read_scene(path))
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


def test_a_pandas_frame_has_no_format():
    with pytest.raises(InputError, match="format has no effect"):
        read_scene(FRAME, format="obsmat")


def test_pandas_frames():
    assert_clean(read_scene(FRAME))
    assert_clean(read_scene(FRAME.astype({"id": float}).set_index(["id", "time"])))
    assert_clean(read_scene(FRAME.astype(object).iloc[::-1]))
    assert_clean(read_scene(FRAME.convert_dtypes()))
    assert_clean(read_scene(FRAME.assign(time=STAMPS.dt.tz_localize("UTC"))), EPOCH)
    assert_clean(read_scene(FRAME.assign(time=STAMPS - MOMENT)))
    assert_clean(read_scene(read_scene(FRAME).to_frame()))
